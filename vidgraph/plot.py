"""Plots that take and return matplotlib axes."""

from vidgraph.viz.curves import precision_recall, score_by_count
from vidgraph.viz.diagrams import (
    cut_network,
    dendrogram,
    eigengap,
    energy,
    expansion_move,
    geodesic_histogram,
    laplacian,
    weibull,
)
from vidgraph.viz.frames import (
    distance_field,
    eigenvectors,
    graph,
    histogram_bin,
    histogram_similarity,
    segments,
    side_by_side,
    time_slice,
    values,
)

__all__ = [
    "cut_network",
    "dendrogram",
    "distance_field",
    "eigengap",
    "eigenvectors",
    "energy",
    "expansion_move",
    "geodesic_histogram",
    "graph",
    "histogram_bin",
    "histogram_similarity",
    "laplacian",
    "precision_recall",
    "score_by_count",
    "segments",
    "side_by_side",
    "time_slice",
    "values",
    "weibull",
]
