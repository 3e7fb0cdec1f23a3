"""`VideoGraph`: topology and attributes as plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.graph import exchange, graphml, pooling, storage, tables
from vidgraph.graph.attributes import EdgeAttribute, EdgeSet, checked_values
from vidgraph.graph.pixels import Pixels
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.support.jit import read_only

if TYPE_CHECKING:
    import igraph
    import networkx
    from scipy.sparse import csr_array

Value = TypeVar("Value")


class VideoGraph:
    """Superpixels as nodes, joined within frames (spatial edges) and across them (temporal).

    Make one with `build_graph`, `load_graph` or `VideoGraph.from_edges`. Arrays are handed out
    read-only, and the base edges never change.

    Attributes
    ----------
    base : EdgeSet
        The spatial and temporal edges.
    """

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

    @classmethod
    def from_edges(
        cls,
        edges: ArrayLike,
        *,
        n_nodes: int | None = None,
        frame: ArrayLike | None = None,
        **attributes: ArrayLike,
    ) -> VideoGraph:
        """Make a graph by hand, with no video.

        Parameters
        ----------
        edges : (n_edges, 2) array_like of int
        n_nodes : int, optional
            By default, as many as `frame` or `edges` imply.
        frame : (n_nodes,) array_like of int, optional
            By default every node is in frame 0.
        **attributes : (n_edges,) array_like
            Edge attributes. ``affinity`` is an affinity; all others are distances.

        Examples
        --------
        >>> VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.0, 0.9]).n_nodes
        3
        """
        if n_nodes is None:
            n_nodes = int(np.max(edges, initial=0)) + 1 if frame is None else int(np.size(frame))
        check_count("n_nodes", n_nodes)
        limits.check_limit("nodes", n_nodes, limits.NODES, "number the nodes from 0")
        frame = np.zeros(n_nodes, int) if frame is None else frame
        graph = cls(checked_values("frame", frame, n_nodes, "nodes"), edges)
        for name, values in attributes.items():
            graph.set_edge_values(name, values)
        return graph

    @classmethod
    def from_networkx(
        cls, graph: networkx.Graph, roles: Mapping[str, str] | None = None
    ) -> VideoGraph:
        """Convert a networkx graph whose nodes are 0 to n - 1, with its numeric attributes.

        Parameters
        ----------
        graph : networkx.Graph
        roles : mapping of str to str, optional
            Which edge attributes are a "distance" or an "affinity"; a graph that vidgraph
            exported remembers.

        Returns
        -------
        VideoGraph
            With no pixels.
        """
        return exchange.from_networkx(cls, graph, roles or {})

    @classmethod
    def from_igraph(cls, graph: igraph.Graph, roles: Mapping[str, str] | None = None) -> VideoGraph:
        """Convert an igraph graph; see `from_networkx`."""
        return exchange.from_igraph(cls, graph, roles or {})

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
        """Whether the graph was built from a video."""
        return self._pixels is not None

    @property
    def pixels(self) -> Pixels:
        """The frames, node map, contours and flows of a built graph."""
        if self._pixels is None:
            raise InputError("this needs a graph built from a video; this one has no pixels")
        return self._pixels

    @property
    def source_path(self) -> Path | None:
        """The file or folder that the graph was built or loaded from, if any."""
        return None if self._pixels is None else self._pixels.path

    @property
    def shape(self) -> tuple[int, ...]:
        """(T, H, W) of the video."""
        return (self.n_frames, *self.pixels.size)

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
        """Return a node attribute, with one row per node."""
        check_choice("node attribute", name, self._nodes)
        return self._nodes[name]

    def set_node_values(self, name: str, values: ArrayLike) -> None:
        """Add or replace a node attribute, with one row of numbers per node.

        Parameters
        ----------
        name : str
        values : (n_nodes, ...) array_like
        """
        if name == "frame":
            raise InputError("'frame' cannot be replaced: it decides which edges are temporal")
        if name in self._nodes:
            self._cache.clear()
        self._nodes[name] = checked_values(name, values, self.n_nodes, "nodes")

    def edges_of(self, kind: str | None) -> np.ndarray:
        """Return the (n, 2) ends of the "spatial" or the "temporal" edges."""
        return self.base.pairs(kind)

    def edge_values(self, name: str, kind: str | None = None) -> np.ndarray:
        """Return an edge attribute on `edges`, or on ``edges_of(kind)``.

        Asking for it on edges where it is not defined is an error.

        Parameters
        ----------
        name : str
        kind : {"spatial", "temporal"}, optional

        Returns
        -------
        values : (n, ...) ndarray
            One row for each edge of `kind`.
        """
        return self.base.values(name, kind)

    def set_edge_values(
        self, name: str, values: ArrayLike, *, role: str | None = None, kind: str | None = None
    ) -> None:
        """Add or replace an edge attribute.

        Parameters
        ----------
        name : str
        values : array_like
            One row for each of `edges`, or of ``edges_of(kind)``.
        role : {"distance", "affinity", "other"}, optional
            By default a replaced attribute keeps its role, and a new one is a distance unless it
            is named ``affinity``. Distances and affinities are single numbers, finite and not
            negative.
        kind : {"spatial", "temporal"}, optional
        """
        self.base.set(name, values, role, kind)

    def add_edge_set(self, name: str, edges: EdgeSet | ArrayLike) -> EdgeSet:
        """Store another neighbourhood, given as an `EdgeSet` or as (n, 2) pairs, and return it.

        Parameters
        ----------
        name : str
        edges : EdgeSet or (n, 2) array_like of int
        """
        given = edges if isinstance(edges, EdgeSet) else EdgeSet(edges, self.frame)
        own = EdgeSet(given.pairs(), self.frame)
        for key, attribute in given.attributes.items():
            own.set(key, attribute.values, attribute.role, attribute.kind)
        self._edge_sets[str(name)] = own
        return own

    def node_distance(self, values: str | ArrayLike, metric: str = "euclidean") -> np.ndarray:
        """Turn node values into a distance on each base edge.

        Parameters
        ----------
        values : str or (n_nodes, ...) array_like
            A node attribute's name, or the values.
        metric : {"euclidean", "manhattan", "chi2", "emd"}

        Returns
        -------
        distances : (n_edges,) ndarray of float
        """
        return pair_distances(self._per_node(values), self.edges, metric)

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return ``compute()``, remembered under `key` until an attribute is replaced.

        Parameters
        ----------
        key : hashable
            It names the feature and its options.
        compute : callable
        """
        if self._cache_edition != self.base.edition:
            self._cache, self._cache_edition = {}, self.base.edition
        if key not in self._cache:
            value = compute()
            self._cache[key] = read_only(value) if isinstance(value, np.ndarray) else value
        return self._cache[key]

    def nodes_in(self, frame: int) -> np.ndarray:
        """Return the nodes of one frame, in rising order."""
        check_count("frame", frame, 0, self.n_frames - 1)

        def split() -> list[np.ndarray]:
            ends = np.bincount(self.frame, minlength=self.n_frames).cumsum()
            return np.split(read_only(self.frame.argsort(kind="stable")), ends[:-1])

        return self.cached("nodes by frame", split)[frame]

    def node_at(self, frame: int, y: float, x: float) -> int:
        """Return the node at a pixel of the video, or -1 if that pixel is left out.

        Parameters
        ----------
        frame : int
        y, x : float
            In the video's pixels, from the top left.
        """
        check_number("y", y, 0, self.shape[1] - 1)
        check_number("x", x, 0, self.shape[2] - 1)
        nodes = self.cached("node numbers", lambda: np.arange(self.n_nodes))
        return int(self.paint(nodes, frame, fill=-1)[round(y), round(x)])

    def paint(self, values: str | ArrayLike, frame: int | None = None, fill: Any = 0) -> np.ndarray:
        """Paint node values on the frames.

        Parameters
        ----------
        values : str or (n_nodes, ...) array_like
        frame : int, optional
            Paint this frame alone.
        fill : scalar
            The value of pixels that are in no node.

        Returns
        -------
        painted : (T, H, W, ...) ndarray, or (H, W, ...) for one frame
        """
        return pooling.paint(self, self._per_node(values), frame, fill)

    def pool(self, array: ArrayLike, onto: str = "nodes") -> np.ndarray:
        """Average a per-pixel array over each node, or along each shared boundary.

        Parameters
        ----------
        array : (T, H, W) or (T, H, W, D) array_like
        onto : {"nodes", "boundaries"}

        Returns
        -------
        means : (n, ...) ndarray of float
            One row per node, or per row of ``edges_of("spatial")``.
        """
        return pooling.pool(self, np.asarray(array), onto)

    def subgraph(self, frames: int | range | None = None, kind: str | None = None) -> VideoGraph:
        """Keep one frame or a ``range`` of them, one kind of edge, or both.

        Nodes and frames are numbered from 0 again; ``parent_node`` holds the old node numbers.

        Parameters
        ----------
        frames : int or range, optional
        kind : {"spatial", "temporal"}, optional
        """
        if not isinstance(frames, range):
            if frames is not None:
                check_count("frames", frames, 0, self.n_frames - 1)
            frames = range(self.n_frames) if frames is None else range(frames, frames + 1)
        if frames.step != 1 or not 0 <= frames.start < frames.stop <= self.n_frames:
            raise InputError(f"frames must be consecutive, within range({self.n_frames})")
        kept = np.flatnonzero((self.frame >= frames.start) & (self.frame < frames.stop))
        new_id = np.full(self.n_nodes, -1, np.int32)
        new_id[kept] = np.arange(len(kept))
        pixels = self._pixels and self._pixels.select(frames.start, frames.stop, new_id)
        part = VideoGraph(self.frame[kept] - frames.start, [], pixels)
        part.base = self.base.select(self.base.mask(kind), new_id, part.frame)
        for name, edges in self._edge_sets.items():
            part._edge_sets[name] = edges.select(edges.mask(kind), new_id, part.frame)
        for name, values in self._nodes.items():
            if name != "frame":
                part.set_node_values(name, values[kept])
        part.set_node_values("parent_node", kept)
        return part

    def node_table(self) -> dict[str, np.ndarray]:
        """Return columns for ``pandas.DataFrame``; a vector ``lab`` becomes ``lab_0`` and so on."""
        return tables.node_table(self)

    def edge_table(self) -> dict[str, np.ndarray]:
        """Return columns for ``pandas.DataFrame``; NaN marks edges that lack an attribute."""
        return tables.edge_table(self)

    def to_scipy(self, attribute: str | None = "affinity", kind: str | None = None) -> csr_array:
        """Return the symmetric sparse matrix of an attribute, or of ones; zeros stay stored.

        Parameters
        ----------
        attribute : str or None
        kind : {"spatial", "temporal"}, optional

        Returns
        -------
        matrix : (n_nodes, n_nodes) csr_array
        """
        values = None if attribute is None else self.edge_values(attribute, kind)
        return adjacency(self.n_nodes, self.edges_of(kind), values)

    def to_networkx(self, directed: bool = False) -> networkx.Graph:
        """Return a networkx graph with the columns of the tables as attributes.

        With `directed`, temporal edges run forward in time and spatial edges run both ways.
        """
        return exchange.to_networkx(self, directed)

    def to_igraph(self, directed: bool = False) -> igraph.Graph:
        """Return an igraph graph; see `to_networkx`."""
        return exchange.to_igraph(self, directed)

    def to_graphml(self, path: PathLike, directed: bool = False) -> None:
        """Write GraphML, in which Gephi finds ``x``, ``y`` and the affinity as ``weight``.

        Parameters
        ----------
        path : path
        directed : bool
            As for `to_networkx`.
        """
        graphml.write_graphml(self, path, directed)

    def save(self, path: PathLike) -> None:
        """Write the graph, pixels included, to one HDF5 file that `load_graph` reads."""
        storage.save(self, path)

    def _per_node(self, values: str | ArrayLike) -> np.ndarray:
        if isinstance(values, str):
            return self.node_values(values)
        return checked_values("values", values, self.n_nodes, "nodes", copy=None)

    def __repr__(self) -> str:
        return (
            f"<VideoGraph: {self.n_nodes:,} nodes in {self.n_frames} frames, "
            f"{self.base.mask('spatial').sum():,} spatial and "
            f"{self.base.mask('temporal').sum():,} temporal edges>"
        )

    def _repr_html_(self) -> str:
        return tables.html_summary(repr(self), tables.attribute_table(self))


def load_graph(path: PathLike) -> VideoGraph:
    """Read a graph that `VideoGraph.save` wrote."""
    return storage.load(VideoGraph, path)
