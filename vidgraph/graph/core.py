"""`VideoGraph`: a `Structure` with its ways in and out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.graph import derived, exchange, graphml, pooling, storage, tables
from vidgraph.graph.attributes import EdgeSet, checked_values
from vidgraph.graph.structure import Structure
from vidgraph.support import limits
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.files import PathLike

if TYPE_CHECKING:
    import igraph
    import networkx
    from scipy.sparse import csr_array


class VideoGraph(Structure):
    """Superpixels as nodes, joined within frames (spatial edges) and across them (temporal).

    Make one with `build_graph`, `load_graph` or `VideoGraph.from_edges`. Arrays are handed out
    read-only, and the base edges never change.

    Attributes
    ----------
    base : EdgeSet
        The spatial and temporal edges, and any that `with_edges` added.
    parent : VideoGraph or None
        The graph that this one was derived from.
    from_parent : (parent.n_nodes,) ndarray of int32, or None
        This graph's node for each of the parent's, or -1 if it was left out.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1], distance=[0.5, 2.0])
    >>> chain
    <VideoGraph: 3 nodes in 2 frames, 1 spatial and 1 temporal edges>
    """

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

        Examples
        --------
        >>> import networkx
        >>> VideoGraph.from_networkx(networkx.path_graph(3)).edges.tolist()
        [[0, 1], [1, 2]]
        """
        return exchange.from_networkx(cls, graph, roles or {})

    @classmethod
    def from_igraph(cls, graph: igraph.Graph, roles: Mapping[str, str] | None = None) -> VideoGraph:
        """Convert an igraph graph; see `from_networkx`.

        Examples
        --------
        >>> import igraph
        >>> VideoGraph.from_igraph(igraph.Graph.Ring(4)).n_edges
        4
        """
        return exchange.from_igraph(cls, graph, roles or {})

    def node_distance(self, values: str | ArrayLike, metric: str = "euclidean") -> np.ndarray:
        """Turn node values into a distance on each base edge.

        Parameters
        ----------
        values : str or (n_nodes, ...) array_like
            A node attribute's name, or the values.
        metric : {"euclidean", "manhattan", "cosine", "chi2", "emd"}
            "cosine" is 1 less the cosine of the angle: from 0 to 2, and 1 beside a zero vector.

        Returns
        -------
        distances : (n_edges,) ndarray of float

        Examples
        --------
        >>> VideoGraph.from_edges([(0, 1), (1, 2)]).node_distance([0, 3, 4]).tolist()
        [3.0, 1.0]
        """
        return pair_distances(self._per_node(values), self.edges, metric)

    def node_at(self, frame: int, y: float, x: float) -> int:
        """Return the node at a pixel of the video, or -1 if that pixel is left out.

        Parameters
        ----------
        frame : int
        y, x : float
            In the video's pixels, from the top left.

        Examples
        --------
        >>> import vidgraph as vg
        >>> graph = vg.build_graph(vg.sample_clip(2, (24, 32)), 10)
        >>> graph.node_at(0, y=0, x=0) in graph.nodes_in(0)
        True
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

        Examples
        --------
        >>> import vidgraph as vg
        >>> graph = vg.build_graph(vg.sample_clip(2, (24, 32)), 10)
        >>> graph.paint("lab", frame=0).shape
        (24, 32, 3)
        """
        return pooling.paint(self, self._per_node(values), frame, fill)

    def pool(self, array: ArrayLike, onto: str = "nodes") -> np.ndarray:
        """Average a per-pixel array over each node, or along each shared boundary.

        Parameters
        ----------
        array : (T, h, w) or (T, h, w, D) array_like
            At the video's size, or on any coarser grid over the whole frame, such as a network's
            patches. A pixel then takes the cell that its centre lies in.
        onto : {"nodes", "boundaries"}

        Returns
        -------
        means : (n, ...) ndarray of float
            One row per node, or per row of ``edges_of("spatial")``.

        Examples
        --------
        >>> import vidgraph as vg
        >>> graph = vg.build_graph(vg.sample_clip(2, (24, 32)), 10)
        >>> bool((graph.pool(np.ones(graph.shape)) == 1).all())
        True
        """
        return pooling.pool(self, np.asarray(array), onto)

    def subgraph(
        self, frames: int | range | None = None, kind: str | None = None, *, nodes: Any = None
    ) -> VideoGraph:
        """Keep some frames, some nodes, one kind of edge, or any mix of those.

        Nodes keep their order, and are numbered from 0 again; ``parent_node`` holds the old
        numbers. Pixels of the other nodes are left out, so a result paints 0 there.

        Parameters
        ----------
        frames : int or range, optional
            They are numbered from 0 again. Some frames of a video are a clip of their own, which
            holds nothing of the others and so has no `parent`.
        kind : {"spatial", "temporal", "added", "touching"}, optional
        nodes : (n_nodes,) array_like of bool, or collection of int, optional

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1], distance=[0.5, 2.0])
        >>> chain.subgraph(0).edge_values("distance").tolist()
        [0.5]
        >>> chain.subgraph(nodes=[1, 2]).from_parent.tolist()
        [-1, 0, 1]
        """
        return derived.subgraph(self, frames, kind, nodes)

    def with_edges(self, edges: EdgeSet | ArrayLike, /, **attributes: ArrayLike) -> VideoGraph:
        """Return a graph with more base edges, of the kind "added", which every method reads.

        They follow the old edges, and pairs that exist are left as they are. On a built graph
        they get ``color``, ``distance`` and ``affinity`` from their two nodes; on a hand-made
        one, the mean ``distance`` and ``affinity``. Other attributes are undefined on them.

        Parameters
        ----------
        edges : EdgeSet or (n, 2) array_like of int
            An `EdgeSet` brings its attributes.
        **attributes : (n,) array_like
            Values on `edges`, for attributes old or new.

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.5, 2.0])
        >>> ring = chain.with_edges([(0, 2)], distance=[0.1])
        >>> ring.edges_of("added").tolist(), ring.edge_values("distance").tolist()
        ([[0, 2]], [0.5, 2.0, 0.1])
        """
        return derived.with_edges(self, edges, attributes)

    def without_edges(self, dropped: EdgeSet | ArrayLike) -> VideoGraph:
        """Return a graph with the same nodes, and without some base edges.

        Parameters
        ----------
        dropped : (n_edges,) array_like of bool, edge numbers, or (n, 2) pairs of nodes

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.5, 2.0])
        >>> chain.without_edges(chain.edge_values("distance") > 1).edges.tolist()
        [[0, 1]]
        """
        return derived.without_edges(self, dropped)

    def node_table(self) -> dict[str, np.ndarray]:
        """Return columns for ``pandas.DataFrame``; a vector ``lab`` becomes ``lab_0`` and so on.

        Examples
        --------
        >>> list(VideoGraph.from_edges([(0, 1)]).node_table())
        ['node', 'frame']
        """
        return tables.node_table(self)

    def edge_table(self) -> dict[str, np.ndarray]:
        """Return columns for ``pandas.DataFrame``; NaN marks edges that lack an attribute.

        Examples
        --------
        >>> list(VideoGraph.from_edges([(0, 1)], distance=[0.5]).edge_table())
        ['source', 'target', 'kind', 'distance']
        """
        return tables.edge_table(self)

    def to_scipy(
        self,
        attribute: str | None = "affinity",
        kind: str | None = None,
        *,
        edge_set: str | None = None,
    ) -> csr_array:
        """Return the symmetric sparse matrix of an attribute, or of ones; zeros stay stored.

        Parameters
        ----------
        attribute : str or None
            Of the base edges, or of a named edge set.
        kind : {"spatial", "temporal", "added", "touching"}, optional
        edge_set : str, optional
            Use this named edge set, where `attribute` alone does not say which.

        Returns
        -------
        matrix : (n_nodes, n_nodes) csr_array

        Examples
        --------
        >>> VideoGraph.from_edges([(0, 1)], affinity=[0.5]).to_scipy().toarray().tolist()
        [[0.0, 0.5], [0.5, 0.0]]
        """
        edges = self.edges_with(attribute, edge_set)
        values = None if attribute is None else edges.values(attribute, kind)
        return adjacency(self.n_nodes, edges.pairs(kind), values)

    def to_networkx(self, directed: bool = False, *, weight: str | None = None) -> networkx.Graph:
        """Return a networkx graph with the columns of the tables as attributes.

        Parameters
        ----------
        directed : bool
            Edges between frames run forward in time, and those within a frame run both ways.
        weight : str, optional
            An edge attribute to export as ``weight`` too. Many of networkx's algorithms read that
            name, and take 1 where it is missing. Communities want an affinity, and paths a
            distance.

        Examples
        --------
        >>> VideoGraph.from_edges([(0, 1)], distance=[0.5]).to_networkx().edges[0, 1]
        {'kind': 'spatial', 'distance': 0.5}
        """
        return exchange.to_networkx(self, directed, weight)

    def to_igraph(self, directed: bool = False, *, weight: str | None = None) -> igraph.Graph:
        """Return an igraph graph.

        Parameters
        ----------
        directed, weight
            As for `to_networkx`. igraph reads no attribute unasked: pass it ``weights="weight"``.

        Examples
        --------
        >>> VideoGraph.from_edges([(0, 1)], distance=[0.5]).to_igraph().es["distance"]
        [0.5]
        """
        return exchange.to_igraph(self, directed, weight)

    def to_graphml(self, path: PathLike, directed: bool = False) -> None:
        """Write GraphML, in which Gephi finds ``x``, ``y`` and the affinity as ``weight``.

        Parameters
        ----------
        path : path
        directed : bool
            As for `to_networkx`.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     VideoGraph.from_edges([(0, 1)]).to_graphml(f"{folder}/pair.graphml")
        """
        graphml.write_graphml(self, path, directed)

    def save(self, path: PathLike) -> None:
        """Write the graph, with its pixels and its parents, to one HDF5 file for `load_graph`.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     VideoGraph.from_edges([(0, 1)]).save(f"{folder}/pair.h5")
        """
        storage.save(self, path)

    def _per_node(self, values: str | ArrayLike) -> np.ndarray:
        if isinstance(values, str):
            return self.node_values(values)
        return checked_values("values", values, self.n_nodes, "nodes", copy=None)

    def __repr__(self) -> str:
        spatial, temporal, added = np.bincount(self.base.kinds, minlength=3).tolist()
        edges = f"{spatial:,} spatial and {temporal:,} temporal"
        if added:
            edges = f"{spatial:,} spatial, {temporal:,} temporal and {added:,} added"
        return f"<VideoGraph: {self.n_nodes:,} nodes in {self.n_frames} frames, {edges} edges>"

    def _repr_html_(self) -> str:
        return tables.html_summary(repr(self), tables.attribute_table(self))


def load_graph(path: PathLike) -> VideoGraph:
    """Read a graph that `VideoGraph.save` wrote, or the region graph of a ``.h5`` result.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     VideoGraph.from_edges([(0, 1)]).save(f"{folder}/pair.h5")
    ...     load_graph(f"{folder}/pair.h5").n_edges
    1
    """
    return storage.load(VideoGraph, path)
