"""Any clusterer in scikit-learn's style, run on the nodes of a graph."""

import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import renumber
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.learning import node_matrix
from vidgraph.results.segmentation import Segmentation
from vidgraph.support import limits
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.errors import InputError

DEFAULT_FEATURES = ("lab", "flow")


@dataclass(frozen=True)
class Clustering:
    """Cluster the nodes with any estimator that has ``fit_predict``.

    Each column of the features is standardised to mean 0 and variance 1, then weighted. The
    estimator's own parameters say how it is given the graph:

    - ``connectivity``, if left at None, becomes the graph's adjacency matrix.
    - With ``metric="precomputed"`` it gets a sparse matrix with a distance d on each edge.
    - With ``affinity="precomputed"`` it gets one of ``exp(-d**2 / mean(d**2))``.

    Without `features`, those two are the graph's own ``distance`` and ``affinity``. An
    estimator that needs all pairs gets a dense matrix: of the features' distances or, without
    `features`, of the shortest paths. In a Pipeline, the first step says what it is given, and
    the last gets the connectivity and the count.

    Parameters
    ----------
    estimator : object
        A copy is fitted, and every ``random_state`` of None in it becomes 0. If it has
        ``n_clusters``, the result can be `cut`. Negative labels, which mean noise, become the
        background.
    features : sequence of str, or mapping of str to float, optional
        Node attributes, perhaps each with a weight. By default ``lab`` and ``flow``.

    Examples
    --------
    >>> import vidgraph as vg
    >>> from sklearn.cluster import KMeans
    >>> graph = vg.build_graph(vg.sample_clip(2, (24, 32)), 20)
    >>> result = vg.segment(graph, Clustering(KMeans(5), features=["lab", "flow"]))
    >>> result.n_segments, result.details["cluster_centers_"].shape
    (5, (5, 5))
    """

    estimator: Any
    features: Sequence[str] | Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit_predict"):
            raise InputError(
                f"estimator must be an object with fit_predict, such as KMeans(5), "
                f"got {self.estimator!r}"
            )
        check_count("the number of features", len(self._weights()))
        for name, weight in self._weights().items():
            check_number(f"the weight of {name!r}", weight)

    def _weights(self) -> Mapping[str, float]:
        names = DEFAULT_FEATURES if self.features is None else self.features
        if isinstance(names, Mapping):
            return names
        if not all(isinstance(name, str) for name in names):
            raise InputError("features are names; add your values with graph.set_node_values first")
        return dict.fromkeys([names] if isinstance(names, str) else names, 1.0)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`; ``details`` holds the fitted arrays and numbers."""
        return self._fit(graph, getattr(_steps(self.estimator)[-1], "n_clusters", None))

    def _fit(self, graph: VideoGraph, n_clusters: Any) -> Segmentation:
        estimator, samples = copy.deepcopy(self.estimator), self._samples(graph)
        if graph.n_nodes == 1:  # Most estimators refuse a single sample.
            return Segmentation(graph, [1])
        inner = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
        for part in (estimator, *inner):
            if getattr(part, "random_state", 0) is None:
                part.random_state = 0
        clusterer, recut = _steps(estimator)[-1], None
        if getattr(clusterer, "connectivity", False) is None:
            clusterer.connectivity = graph.to_scipy(None)
        if isinstance(n_clusters, int | np.integer):
            clusterer.n_clusters = min(n_clusters, graph.n_nodes)
            recut = functools.partial(self._fit, graph)
        try:
            labels = np.asarray(estimator.fit_predict(samples))
        except ValueError as error:
            raise InputError(
                f"{type(estimator).__name__} refuses its {samples.shape} matrix, which has a row "
                f"for each node: {error}"
            ) from error
        details = {
            name: value
            for name, value in getattr(clusterer, "__dict__", {}).items()
            if name.endswith("_") and name[0] != "_" and isinstance(value, np.ndarray | float | int)
        }
        if labels.dtype.kind not in "if" or not (noise := labels < 0).any():
            return Segmentation(graph, labels, details=details, recut=recut)
        ids = np.zeros(labels.shape, int)
        ids[~noise] = renumber(labels[~noise]) + 1
        return Segmentation(graph, ids, background=0, details=details, recut=recut)

    def _samples(self, graph: VideoGraph) -> Any:
        """Return what ``fit_predict`` takes: a row for each node, or a matrix of pairs."""
        reader = _steps(self.estimator)[0]
        role = _precomputed_role(reader)
        all_pairs = role is not None and _needs_all_pairs(reader)
        if all_pairs:
            remedy = "use fewer superpixels, or an estimator that reads features"
            limits.check_limit("nodes, all paired", graph.n_nodes, limits.ALL_PAIRS_NODES, remedy)
        if role and self.features is None:
            matrix = graph.to_scipy(role)
            if not all_pairs:
                return matrix
            return matrix.toarray() if role == "affinity" else _path_lengths(matrix)
        rows = np.hstack(
            [_standard(node_matrix(graph, [name])) * w for name, w in self._weights().items()]
        )
        if role is None:
            return rows
        values = cdist(rows, rows) if all_pairs else graph.node_distance(rows)
        if role == "affinity" and values.size:
            values = np.exp(-(values**2) / (np.mean(values**2) or 1))
        return values if all_pairs else adjacency(graph.n_nodes, graph.edges, values)


def _steps(estimator: Any) -> list[Any]:
    """Return the estimators of a Pipeline in order, or any other estimator alone."""
    if not isinstance(getattr(estimator, "steps", None), list):
        return [estimator]
    active = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in active for inner in _steps(step)]


def _precomputed_role(estimator: Any) -> str | None:
    """Return the role of the matrix of pairs that `estimator` reads, or None for features."""
    affinity, metric = (str(getattr(estimator, name, "")) for name in ("affinity", "metric"))
    if affinity == "precomputed":
        return "affinity"
    wants_distance = metric == "precomputed" or affinity == "precomputed_nearest_neighbors"
    return "distance" if wants_distance else None


def _needs_all_pairs(estimator: Any) -> bool:
    """Tell if it refuses sparse input, or looks up more nearest neighbours than a node may have."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    return (
        not estimator.__sklearn_tags__().input_tags.sparse
        or hasattr(estimator, "min_cluster_size")  # HDBSCAN and OPTICS
        or (hasattr(estimator, "n_neighbors") and _precomputed_role(estimator) == "distance")
    )


def _path_lengths(lengths: Any) -> np.ndarray:
    """Return all shortest paths. Nodes with no path between them lie farther apart than any."""
    paths = csgraph.dijkstra(lengths)
    unreachable = np.isinf(paths)
    paths[unreachable] = 2 * paths.max(where=~unreachable, initial=0) or 1
    return np.minimum(paths, paths.T)  # The two directions round differently.


def _standard(columns: np.ndarray) -> np.ndarray:
    """Standardise columns. One that varies by rounding alone is left flat."""
    mean, spread = columns.mean(axis=0), columns.std(axis=0)
    return (columns - mean) / np.where(spread > 1e-9 * np.abs(mean), spread, np.inf)
