"""The family tree of tracks."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from vidgraph.linking.tracks import Tracks
from vidgraph.results.overlay import color_index, palette
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new

_MOST_NAMED = 60  # More ids than this would overlap.


def lineage(tracks: Tracks | nx.DiGraph, ax: Axes | None = None) -> Axes:
    """Draw each track as a bar along time, in its overlay colour, between its daughters.

    Parameters
    ----------
    tracks : Tracks or networkx.DiGraph
        A result of `track`, or any part of its `Tracks.lineage`.
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> lineage(vg.track(*vg.sample_cells()[:2])).get_xlabel()
    'frame'
    """
    forest = tracks.lineage() if isinstance(tracks, Tracks) else tracks
    if not isinstance(forest, nx.DiGraph):
        raise InputError(f"a lineage is drawn from the result of track, got {tracks!r}")
    row: dict[int, float] = {}
    n_leaves = 0
    for root in sorted(track for track, n_mothers in forest.in_degree if not n_mothers):
        for track in nx.dfs_postorder_nodes(forest, root):
            daughters = [row[daughter] for daughter in forest.successors(track)]
            row[track] = float(np.mean(daughters)) if daughters else n_leaves
            n_leaves += not daughters
    first, last = (nx.get_node_attributes(forest, name) for name in ("first_frame", "last_frame"))
    ax = axes_or_new(ax)
    for mother, child in forest.edges:
        ax.plot([last[mother], first[child]], [row[mother], row[child]], c="0.6", lw=1, zorder=1)
    starts, ends = (np.array([frames[track] for track in row]) for frames in (first, last))
    colors = palette()[color_index(np.array(list(row), int))] / 255
    # The margins keep a track of one frame in sight.
    ax.hlines(list(row.values()), starts - 0.2, ends + 0.2, colors, linewidth=3)
    for track in row if n_leaves <= _MOST_NAMED else ():
        middle = ((first[track] + last[track]) / 2, row[track])
        ax.annotate(str(track), middle, (0, 3), textcoords="offset points", ha="center", size=7)
    ax.set(xlabel="frame", yticks=[], ylim=(n_leaves, -1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
