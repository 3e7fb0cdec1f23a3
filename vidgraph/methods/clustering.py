"""Any clusterer in scikit-learn's style, run on the nodes of a graph."""

import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import renumber
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.learning import node_matrix
from vidgraph.results.segmentation import Segmentation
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

    Without `features`, those two are the graph's own ``distance`` and ``affinity``.

    Parameters
    ----------
    estimator : object
        A copy is fitted, and a ``random_state`` of None becomes 0. If it has ``n_clusters``, the
        result can be `cut`. Negative labels, which mean noise, become the background.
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
        return self._fit(graph, getattr(self.estimator, "n_clusters", None))

    def _fit(self, graph: VideoGraph, n_clusters: Any) -> Segmentation:
        estimator, samples = copy.deepcopy(self.estimator), self._samples(graph)
        if graph.n_nodes == 1:  # Most estimators refuse a single sample.
            return Segmentation(graph, [1])
        if getattr(estimator, "random_state", 0) is None:
            estimator.random_state = 0
        if getattr(estimator, "connectivity", False) is None:
            estimator.connectivity = graph.to_scipy(None)
        recut = None
        if isinstance(n_clusters, int | np.integer):
            estimator.n_clusters = min(n_clusters, graph.n_nodes)
            recut = functools.partial(self._fit, graph)
        labels = np.asarray(estimator.fit_predict(samples))
        details = {
            name: value
            for name, value in getattr(estimator, "__dict__", {}).items()
            if name.endswith("_") and name[0] != "_" and isinstance(value, np.ndarray | float | int)
        }
        if labels.dtype.kind not in "if" or not (noise := labels < 0).any():
            return Segmentation(graph, labels, details=details, recut=recut)
        ids = np.zeros(labels.shape, int)
        ids[~noise] = renumber(labels[~noise]) + 1
        return Segmentation(graph, ids, background=0, details=details, recut=recut)

    def _samples(self, graph: VideoGraph) -> Any:
        """Return what ``fit_predict`` takes: a row for each node, or a matrix of the edges."""
        wants = {
            role: str(getattr(self.estimator, parameter, "")) == "precomputed"
            for role, parameter in (("affinity", "affinity"), ("distance", "metric"))
        }
        role = next(filter(wants.get, wants), None)
        if role and self.features is None:
            return graph.to_scipy(role)
        weighted = [_standard(node_matrix(graph, [k])) * w for k, w in self._weights().items()]
        if role is None:
            return np.hstack(weighted)
        values = graph.node_distance(np.hstack(weighted))
        if role == "affinity" and values.size:
            values = np.exp(-(values**2) / (np.mean(values**2) or 1))
        return adjacency(graph.n_nodes, graph.edges, values)


def _standard(columns: np.ndarray) -> np.ndarray:
    """Standardise columns. One that varies by rounding alone is left flat."""
    mean, spread = columns.mean(axis=0), columns.std(axis=0)
    return (columns - mean) / np.where(spread > 1e-9 * np.abs(mean), spread, np.inf)
