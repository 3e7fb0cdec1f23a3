"""A graph's topology and attributes, as plain arrays."""

from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.graph import keyed
from vidgraph.graph.attributes import (
    MEASURED_ON_NODES,
    EdgeAttribute,
    EdgeSet,
    check_finite,
    checked_values,
)
from vidgraph.graph.drawing import Drawing, NodeMap, Regrouped
from vidgraph.graph.footage import Footage
from vidgraph.graph.pixels import Pixels
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only

Value = TypeVar("Value")


class Structure:
    """What a `VideoGraph` holds. Pooling, tables, exports and files are written against this."""

    def __init__(self, frame: ArrayLike, edges: ArrayLike, pixels: Pixels | None = None) -> None:
        frames = np.asarray(frame)
        if frames.ndim != 1 or not frames.size or frames.dtype.kind not in "iu" or frames.min() < 0:
            raise InputError("a graph needs at least one node, each with a frame number from 0")
        self._nodes = {"frame": read_only(frames.astype(np.int32))}
        self._pixels = pixels
        self._edge_sets: dict[str, EdgeSet] = {}
        self._cache: dict[Hashable, Any] = {}
        self._cache_edition = 0
        self.base = EdgeSet(edges, self.frame)
        self.parent: Self | None = None
        self.from_parent: np.ndarray | None = None
        self.own_drawing: Drawing | None = None  # Where neither pixels nor a parent give it.
        # Pairs that touch but whose edge was taken out, which a method must not find again.
        self.dropped = np.empty((0, 2), np.int32)

    def descend_from(self, parent: Self, from_parent: np.ndarray) -> None:
        """Record that node i of `parent` lies in node ``from_parent[i]``, or in none if -1."""
        self.parent, self.from_parent = parent, read_only(from_parent.astype(np.int32))

    def lineage(self) -> Iterator[Self]:
        """Yield this graph, its parent, and so on."""
        graph: Self | None = self
        while graph is not None:
            yield graph
            graph = graph.parent

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.frame)

    @property
    def n_edges(self) -> int:
        """The number of base edges."""
        return len(self.base)

    @property
    def n_frames(self) -> int:
        """The number of frames."""
        return int(self.frame.max()) + 1 if self._pixels is None else len(self._pixels)

    @property
    def frame(self) -> np.ndarray:
        """(n_nodes,) each node's frame, from 0."""
        return self._nodes["frame"]

    @property
    def edges(self) -> np.ndarray:
        """(n_edges, 2) ends of the base edges."""
        return self.base.pairs()

    @property
    def has_pixels(self) -> bool:
        """Whether each node is a superpixel of a video, which a region graph's nodes are not."""
        return self._pixels is not None

    @property
    def pixels(self) -> Pixels:
        """The frames, node map, contours and flows of a built graph."""
        if self._pixels is None and self.drawing is not None:
            raise InputError("this needs superpixels and their pixels; these nodes are segments")
        if self._pixels is None:
            raise InputError("this needs a graph built from a video; this one has no pixels")
        return self._pixels

    @property
    def built(self) -> Self | None:
        """This graph if it has pixels, or else its nearest ancestor that has, or None."""
        return next((graph for graph in self.lineage() if graph.has_pixels), None)

    @property
    def drawing(self) -> Drawing | None:
        """Which node each pixel lies in; None on a hand-made graph."""
        if self._pixels is not None:
            return NodeMap(self._pixels)
        if self.own_drawing is not None or self.parent is None or self.from_parent is None:
            return self.own_drawing
        above = self.parent.drawing
        return None if above is None else Regrouped(above, self.from_parent)

    @property
    def footage(self) -> Footage:
        """The size, timing and names of the video's frames."""
        return self.pixels if (drawing := self.drawing) is None else drawing.footage

    @property
    def source_path(self) -> Path | None:
        """The file or folder that the graph was built or loaded from, if any."""
        return None if self.drawing is None else self.footage.path

    @property
    def shape(self) -> tuple[int, ...]:
        """(T, H, W) of the video."""
        return (len(self.footage), *self.footage.size)

    @property
    def node_attributes(self) -> dict[str, np.ndarray]:
        """The node attributes by name."""
        return dict(self._nodes)

    @property
    def edge_attributes(self) -> dict[str, EdgeAttribute]:
        """The base edges' attributes by name, each with its role and kind."""
        return self.base.attributes

    @property
    def edge_sets(self) -> dict[str, EdgeSet]:
        """Other neighbourhoods by name. They are outside `n_edges` and the exports."""
        return dict(self._edge_sets)

    def node_values(self, name: str) -> np.ndarray:
        """Return a node attribute, with one row per node.

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1], distance=[0.5, 2.0])
        >>> chain.node_values("frame").tolist()
        [0, 0, 1]
        """
        check_choice("node attribute", name, self._nodes)
        return self._nodes[name]

    def set_node_values(self, name: str, values: Any, *, fill: float | None = None) -> None:
        """Add or replace a node attribute, with one row of numbers per node.

        Parameters
        ----------
        name : str
        values : (n_nodes, ...) array_like, or mapping from node to value
            networkx returns such mappings. Under the name of a standard attribute, which the
            methods read, the values must be finite.
        fill : float, optional
            For the nodes that a mapping lacks, which are otherwise an error.

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> pair = VideoGraph.from_edges([(0, 1)])
        >>> pair.set_node_values("grey", [10, 30])
        >>> list(pair.node_attributes)
        ['frame', 'grey']
        >>> pair.set_node_values("hops", {1: 0}, fill=-1)
        >>> pair.node_values("hops").tolist()
        [-1, 0]
        """
        if name == "frame":
            raise InputError("'frame' cannot be replaced: it decides which edges are temporal")
        if keyed.is_keyed(values):
            values = keyed.node_rows(name, values, self.n_nodes, fill)
        array = checked_values(name, values, self.n_nodes, "nodes")
        if name in MEASURED_ON_NODES:
            check_finite(name, array, "node")
        if name in self._nodes:
            self._cache.clear()
        self._nodes[name] = array

    def edges_of(self, kind: str | None) -> np.ndarray:
        """Return the (n, 2) ends of the "spatial", "temporal", "added" or "touching" edges.

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1], distance=[0.5, 2.0])
        >>> chain.edges_of("temporal").tolist()
        [[1, 2]]
        """
        return self.base.pairs(kind)

    def edge_values(self, name: str, kind: str | None = None) -> np.ndarray:
        """Return an edge attribute on `edges`, or on ``edges_of(kind)``.

        Asking for it on edges where it is not defined is an error.

        Parameters
        ----------
        name : str
        kind : {"spatial", "temporal", "added", "touching"}, optional

        Returns
        -------
        values : (n, ...) ndarray
            One row for each edge of `kind`.

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1], distance=[0.5, 2.0])
        >>> chain.edge_values("distance", "spatial").tolist()
        [0.5]
        """
        return self.base.values(name, kind)

    def set_edge_values(
        self,
        name: str,
        values: Any,
        *,
        role: str | None = None,
        kind: str | None = None,
    ) -> None:
        """Add or replace an edge attribute.

        Parameters
        ----------
        name : str
        values : array_like, or mapping from a pair of nodes to a value
            One row for each of `edges`, or of ``edges_of(kind)``.
        role : {"distance", "affinity", "signed", "other"}, optional
            By default a replaced attribute keeps its role, and a new one is a distance unless it
            is named ``affinity``. Distances and affinities are single numbers, finite and not
            negative. A signed value is finite: positive attracts, and negative repels.
        kind : {"spatial", "temporal", "added", "touching"}, optional

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
        >>> chain.set_edge_values("vote", [2.0, -1.0], role="signed")
        >>> chain.edge_values("vote").tolist()
        [2.0, -1.0]
        """
        if keyed.is_keyed(values):
            values = keyed.edge_rows(name, values, self.edges_of(kind))
        self.base.set(name, values, role, kind)

    def edges_with(self, attribute: str | None, edge_set: str | None = None) -> EdgeSet:
        """Return the named `edge_set`, or else the edges that hold `attribute`, the base first.

        Parameters
        ----------
        attribute : str or None
        edge_set : str, optional

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
        >>> chain.add_edge_set("two hops", [(0, 2)]).set("gap", [4.0])
        >>> chain.edges_with("gap")
        <EdgeSet: 1 edges; gap>
        """
        if edge_set is not None:
            check_choice("edge set", edge_set, self._edge_sets)
            return self._edge_sets[edge_set]
        if attribute is None or attribute in self.edge_attributes:
            return self.base
        everywhere = [self.base, *self._edge_sets.values()]
        names = dict.fromkeys(name for edges in everywhere for name in edges.attributes)
        check_choice("edge attribute", attribute, names)
        homes = [name for name, edges in self._edge_sets.items() if attribute in edges.attributes]
        if len(homes) > 1:
            raise InputError(f"{attribute!r} is in the edge sets {homes}; choose with edge_set=")
        return self._edge_sets[homes[0]]

    def add_edge_set(self, name: str, edges: EdgeSet | ArrayLike) -> EdgeSet:
        """Store another neighbourhood, given as an `EdgeSet` or as (n, 2) pairs, and return it.

        Parameters
        ----------
        name : str
        edges : EdgeSet or (n, 2) array_like of int

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
        >>> chain.add_edge_set("two hops", [(0, 2)])
        <EdgeSet: 1 edges; no attributes>
        """
        given = edges if isinstance(edges, EdgeSet) else EdgeSet(edges, self.frame)
        own = EdgeSet(given.pairs(), self.frame, given.mask("added"))
        for key, attribute in given.attributes.items():
            own.set(key, attribute.values, attribute.role, attribute.kind)
        self._edge_sets[str(name)] = own
        return own

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return ``compute()``, remembered under `key` until an attribute is replaced.

        Parameters
        ----------
        key : hashable
            It names the feature and its options.
        compute : callable

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> pair = VideoGraph.from_edges([(0, 1)])
        >>> pair.cached("answer", lambda: 1), pair.cached("answer", lambda: 2)
        (1, 1)
        """
        if self._cache_edition != self.base.edition:
            self._cache, self._cache_edition = {}, self.base.edition
        if key not in self._cache:
            value = compute()
            self._cache[key] = read_only(value) if isinstance(value, np.ndarray) else value
        return self._cache[key]

    def nodes_in(self, frame: int) -> np.ndarray:
        """Return the nodes of one frame, in rising order.

        Examples
        --------
        >>> from vidgraph import VideoGraph
        >>> VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1]).nodes_in(0).tolist()
        [0, 1]
        """
        check_count("frame", frame, 0, self.n_frames - 1)

        def split() -> list[np.ndarray]:
            ends = np.bincount(self.frame, minlength=self.n_frames).cumsum()
            return np.split(read_only(self.frame.argsort(kind="stable")), ends[:-1])

        return self.cached("nodes by frame", split)[frame]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}  # It can be large, and is made again on request.


Graph = TypeVar("Graph", bound=Structure)
