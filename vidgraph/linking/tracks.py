"""`Tracks`: the one result for things that keep an id through time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import vidgraph
from vidgraph.features.standard import is_region_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.drawing import PackedDrawing
from vidgraph.graph.runs import pack, relabel
from vidgraph.linking import exports
from vidgraph.results import edits
from vidgraph.results.labelling import LARGEST_ID
from vidgraph.results.positions import BOX
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic
from vidgraph.support.spreadsheets import rows_of, write_csv
from vidgraph.video.clip import VideoLike

if TYPE_CHECKING:
    import networkx


class Tracks(Segmentation):
    """What `track`, `find_objects` and `propagate` return: an id for each thing, and 0 elsewhere.

    A division ends the mother's track and begins one for each daughter.

    Examples
    --------
    >>> import vidgraph as vg
    >>> tracks = vg.track(*vg.sample_cells()[:2])
    >>> tracks.volume().shape == tracks.shape
    True
    """

    shows_ids = True
    job: Any = None  # How `propagate` read a long video. It is neither saved nor pickled.

    @property
    def parents(self) -> dict[int, int]:
        """The mother of each track that began in a division, as ``{track: parent track}``."""
        return dict(self.details.get("parents", {}))

    @property
    def scores(self) -> dict[int, float]:
        """By id, the mean chance that its pixels are a mover's; 1 for a marked or given object."""
        known = self.details.get("scores", {})
        return {i: known.get(i, 1.0) for i in self.ids.tolist()}

    def position_table(self, video: VideoLike | None = None) -> dict[str, np.ndarray]:
        """Return `Segmentation.position_table`, with each row's ``speed`` and ``score``.

        The speed is that since the track's row before, in pixels a frame, and NaN in its first.
        Where the source states its scale and interval, there is also, say, ``speed_um_per_s``.

        Examples
        --------
        >>> import vidgraph as vg
        >>> masks = np.zeros((2, 32, 32), int)
        >>> masks[0, 4:12, 4:12] = masks[1, 4:12, 7:15] = 1
        >>> vg.track(np.uint8(masks) * 200, masks).position_table()["speed"].tolist()
        [nan, 3.0]
        """
        table, unit = super().position_table(video), self.leaves.footage.calibration.unit
        goes_on = np.diff(table["segment"], prepend=0) == 0

        def speed(*names: str) -> np.ndarray:
            dy, dx, dt = (np.diff(table[name], prepend=0) for name in names)
            return np.hypot(dy, dx) / np.where(goes_on, dt, np.nan)

        more = {"speed": speed("y", "x", "frame")}
        if f"y_{unit}" in table and self.leaves.footage.calibration.interval:
            more[f"speed_{unit}_per_s"] = speed(f"y_{unit}", f"x_{unit}", "time")
        more["score"] = np.array([*self.scores.values()])[self.ids.searchsorted(table["segment"])]
        return table | more | table  # The user's own attribute of such a name stays.

    def box_table(self) -> dict[str, np.ndarray]:
        """Return the boxes of `position_table`, frame by frame.

        The columns are ``segment``, ``frame``, ``source_frame``, ``time``, ``top``, ``left``,
        ``bottom``, ``right``, ``area``, ``score`` and ``speed``. The object's ``area`` pixels lie
        in ``mask[top:bottom, left:right]``.

        Examples
        --------
        >>> import vidgraph as vg
        >>> mask = np.zeros((20, 30), int)
        >>> mask[5:15, 10:25] = 7
        >>> boxes = vg.propagate(np.zeros((1, 20, 30), np.uint8), {0: mask}).box_table()
        >>> [boxes[name].item() for name in ("segment", "top", "left", "bottom", "right")]
        [7, 5, 10, 15, 25]
        """
        table = self.position_table()
        sides = dict(zip(BOX, ("top", "left", "bottom", "right"), strict=True))
        names = ("segment", "frame", "source_frame", "time", *BOX, "area", "score", "speed")
        order = table["frame"].argsort(kind="stable")
        return {sides.get(name, name): table[name][order] for name in names}

    def write_box_table(self, path: PathLike) -> None:
        """Write `box_table` as CSV.

        Examples
        --------
        >>> import tempfile, vidgraph as vg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     vg.track(*vg.sample_cells(2)[:2]).write_box_table(f"{folder}/boxes.csv")
        """
        table = self.box_table()
        with atomic(path, *exports.inputs_of(self)) as scratch:
            write_csv(scratch, rows_of(table), list(table))

    def segment_table(self) -> dict[str, np.ndarray]:
        """Return `Segmentation.segment_table`, with the ``score`` and the place in the lineage.

        ``parent`` is 0, and so is ``generation``, for a track that began in no division. One that
        both began and ended in one has ``cycle_frames``, from its first frame to its daughters',
        and ``cycle_time`` in seconds. They are NaN otherwise.

        Examples
        --------
        >>> import vidgraph as vg
        >>> tracks = vg.track(*vg.sample_cells()[:2])
        >>> np.count_nonzero(tracks.segment_table()["generation"]) == len(tracks.parents)
        np.True_
        """
        table, parents, footage = super().segment_table(), self.parents, self.leaves.footage
        parent, born = (
            np.array([parents.get(i, 0) for i in self.ids.tolist()], int),
            table["first_frame"],
        )
        generation, divided = np.zeros(len(born), int), born.copy()
        for row in np.flatnonzero(parent)[born[parent > 0].argsort()]:
            mother = self.ids.searchsorted(parent[row])
            generation[row] = generation[mother] + 1
            divided[mother] = born[row] if divided[mother] == born[mother] else divided[mother]
        whole = np.where((parent > 0) & (divided > born), 1, np.nan)
        seconds = footage.times[divided] - footage.times[born]
        return table | {
            "parent": parent,
            "generation": generation,
            "cycle_frames": whole * (divided - born),
            "cycle_time": whole * (seconds if footage.calibration.interval else np.nan),
            "score": table.get("score", np.array([*self.scores.values()])),
        }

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

        forest = networkx.DiGraph()
        rows = map(dict, rows_of(self.segment_table()))
        forest.add_nodes_from((row.pop("segment"), row) for row in rows)
        forest.add_edges_from((mother, daughter) for daughter, mother in self.parents.items())
        return forest

    def correct(self, masks: Mapping[int, Any] | None = None, **prompts: Any) -> Tracks:
        """After `propagate`, do so again with further prompts.

        This reuses the graph. A video that was read in windows is read again.

        Parameters
        ----------
        masks : mapping from frame to (H, W) array of int or path, optional
        **prompts
            ``scribbles``, ``points``, ``boxes`` and ``background_id``, as for `propagate`.

        Examples
        --------
        >>> import vidgraph as vg
        >>> cup = vg.propagate(vg.sample_clip(3), points=[(0, 109, 67, 1)])
        >>> cup.correct(points=[(0, 58, 150, 2)]).ids.tolist()
        [1, 2]
        """
        return vidgraph.propagate(self, masks, **prompts)

    def merge(self, *ids: int) -> Tracks:
        """Return a result in which two or more tracks are one, under the first's id.

        A division stays in the lineage only while the mother ends before two daughters begin.

        Examples
        --------
        >>> import vidgraph as vg
        >>> tracks = vg.track(*vg.sample_cells(3)[:2])
        >>> tracks.n_segments - tracks.merge(1, 2).n_segments
        1
        """
        return self._with_heirs(self, edits.merged(self, ids), dict.fromkeys(ids, ids[:1]))

    def split(self, segment: int, frame: int | None = None) -> Tracks:
        """Return a result in which a track is two. The new id is one more than the largest.

        Parameters
        ----------
        segment : int
        frame : int, optional
            From this frame on, the track has the new id, which also takes its daughters. Without
            it, the track is cut where it holds together least, as by `Segmentation.split`.

        Examples
        --------
        >>> import vidgraph as vg
        >>> tracks = vg.track(*vg.sample_cells(3)[:2])
        >>> table = tracks.split(1, frame=2).segment_table()
        >>> table["last_frame"][0].item(), table["first_frame"][-1].item()
        (1, 2)
        """
        new = int(max(self.ids.max(initial=0), self.labels.max())) + 1
        if frame is None:
            return self._with_heirs(self, edits.split(self, segment), {segment: (segment, new)})
        if segment not in self.ids:
            raise InputError(f"there is no track {segment!r}")
        first, last = self._spans()[segment]
        check_count(f"the frame at which track {segment} is parted", frame, first + 1, last)
        check_count("the new id", new, 1, LARGEST_ID)
        source = self._by_instance() if is_region_graph(self.graph) else self
        later = (source.labels == segment) & (source.graph.frame >= frame)
        runs = source.refined_runs and [
            np.where(each == [segment, 0], new, each) if t >= frame else each
            for t, each in enumerate(source.refined_runs)
        ]
        edit = np.where(later, new, source.labels), runs
        return self._with_heirs(source, edit, {segment: (segment, new)})

    def _spans(self) -> dict[int, tuple[int, int]]:
        table = super().segment_table()
        return {row["segment"]: (row["first_frame"], row["last_frame"]) for row in rows_of(table)}

    def _by_instance(self) -> Segmentation:
        """Return the same masks with a node for each id in each frame; stored leaves span many."""
        table, means = super().position_table(), self.region_graph().node_attributes
        ids, frame = table["segment"], table["frame"]
        steps = np.flatnonzero(np.diff(ids) == 0)
        graph = VideoGraph.from_edges(
            np.c_[steps, steps + 1], frame=frame, distance=np.diff(frame)[steps]
        )
        for name in ("source_frame", "area", "y", "x"):
            graph.set_node_values(name, table[name])
        for name in {"lab", "channels"} & means.keys():
            graph.set_node_values(name, means[name][self.ids.searchsorted(ids)])
        packed = []
        for t, runs in enumerate(self.runs()):
            nodes = np.append(-1, graph.nodes_in(t) if t < graph.n_frames else []).astype(np.int32)
            rank = np.unique(np.append(0, runs[:, 0]), return_inverse=True)[1][1:]
            packed.append(pack(relabel(np.column_stack([rank, runs[:, 1]]), nodes)))
        graph.own_drawing = PackedDrawing(self.leaves.footage, packed)
        return Segmentation(graph, ids, background=0)

    def _with_heirs(
        self, source: Segmentation, edit: edits.Edit, heirs: Mapping[int, tuple[int, ...]]
    ) -> Tracks:
        """Return an edit of `source`. `heirs` names the ids that take the place of an old one."""
        edited = Tracks(source.leaves, edit[0], background=0, runs=edit[1])
        edited.method, edited.inputs, spans = self.method, list(self.inputs), edited._spans()

        def heir(i: int, end: int) -> int:
            """Return the track that now holds the start (0) or the end (1) of track `i`."""
            shown = [each for each in heirs.get(i, (i,)) if each in spans]
            return (min, max)[end](shown, key=lambda each: spans[each][end])

        pairs = {(heir(child, 0), heir(mother, 1)) for child, mother in self.parents.items()}
        parents = dict(sorted((c, m) for c, m in pairs if spans[m][1] < spans[c][0]))
        n_daughters = Counter(parents.values())
        edited.details["parents"] = {c: m for c, m in parents.items() if n_daughters[m] > 1}
        sums = np.zeros((len(edited.ids), 2))
        for row in rows_of(self.segment_table()):
            own = np.isin(edited.ids, heirs.get(row["segment"], row["segment"]))
            sums[own] += row["volume"] * row["score"], row["volume"]
        edited.details["scores"] = dict(zip(spans, np.divide(*sums.T).tolist(), strict=True))
        return edited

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
        exports.write_challenge_folder(self, self.parents, folder)

    def to_coco(self, path: PathLike) -> None:
        """Write COCO's JSON, with an image for each frame, as CVAT imports it.

        Each annotation is a run-length mask, with its track as the attribute ``track_id``.

        Examples
        --------
        >>> import tempfile, vidgraph as vg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     vg.track(*vg.sample_cells(2)[:2]).to_coco(f"{folder}/instances.json")
        """
        exports.write_coco(self, self.scores, path)

    def to_geff(self, folder: PathLike) -> None:
        """Write the Graph Exchange File Format, by the library of the ``geff`` extra.

        A node is a row of `position_table`. Edges run along tracks, and from mothers to daughters.

        Examples
        --------
        >>> import vidgraph as vg
        >>> vg.track(*vg.sample_cells(2)[:2]).to_geff("cells.geff")  # doctest: +SKIP
        """
        exports.write_geff(self, self.parents, folder)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"job": None}

    def __repr__(self) -> str:
        n_divisions = len(set(self.parents.values()))
        counts = (
            f"{self.n_segments:,} tracks in {self.shape[0]:,} frames, {n_divisions:,} divisions"
        )
        return f"<Tracks: {counts}>"
