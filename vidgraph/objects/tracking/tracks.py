"""`Tracks`: a result whose segments are tracks, with a lineage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vidgraph.objects.tracking.challenge import write_challenge_folder
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.files import PathLike

if TYPE_CHECKING:
    import networkx


class Tracks(Segmentation):
    """What `track` returns: a `Segmentation` in which each id is one track, and 0 the background.

    A node of its `graph` is one instance in one frame. A division ends the mother's track and
    begins one for each daughter.

    Examples
    --------
    >>> import vidgraph as vg
    >>> tracks = vg.track(*vg.sample_cells()[:2])
    >>> tracks.volume().shape == tracks.shape
    True
    """

    @property
    def parents(self) -> dict[int, int]:
        """The mother of each track that began in a division, as ``{track: parent track}``."""
        return dict(self.details.get("parents", {}))

    def segment_table(self) -> dict[str, np.ndarray]:
        """Return `Segmentation.segment_table`, and each track's ``parent``, or 0.

        Examples
        --------
        >>> import vidgraph as vg
        >>> tracks = vg.track(*vg.sample_cells()[:2])
        >>> np.count_nonzero(tracks.segment_table()["parent"]) == len(tracks.parents)
        np.True_
        """
        table, parents = super().segment_table(), self.parents
        return table | {"parent": np.array([parents.get(i, 0) for i in self.ids.tolist()], int)}

    def lineage(self) -> networkx.DiGraph:
        """Return the forest of tracks, with an edge from each mother to each of her daughters.

        Node i is track i, with its row of `segment_table` as attributes. ``vg.plot.lineage``
        draws it.

        Examples
        --------
        >>> import vidgraph as vg
        >>> lineage = vg.track(*vg.sample_cells()[:2]).lineage()
        >>> {degree for _, degree in lineage.out_degree} == {0, 2}
        True
        """
        import networkx

        columns = {name: column.tolist() for name, column in self.segment_table().items()}
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        forest = networkx.DiGraph()
        forest.add_nodes_from((row.pop("segment"), row) for row in rows)
        forest.add_edges_from((mother, daughter) for daughter, mother in self.parents.items())
        return forest

    def to_ctc(self, folder: PathLike) -> None:
        """Write the Cell Tracking Challenge's folder: ``mask000.tif`` on, and ``res_track.txt``.

        That format has no gaps. After each, a track goes on under a new id, as the only child of
        the part before.

        Examples
        --------
        >>> import os, tempfile, vidgraph as vg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     vg.track(*vg.sample_cells()[:2]).to_ctc(f"{folder}/01_RES")
        ...     "res_track.txt" in os.listdir(f"{folder}/01_RES")
        True
        """
        write_challenge_folder(self, self.parents, folder)

    def __repr__(self) -> str:
        return (
            f"<Tracks: {self.n_segments:,} tracks of {len(self.labels):,} instances, "
            f"{len(set(self.parents.values())):,} divisions>"
        )
