"""Plots that take and return matplotlib axes."""

from vidgraph.viz.curves import precision_recall, score_by_count
from vidgraph.viz.diagrams import dendrogram, eigengap, energy, laplacian, weibull
from vidgraph.viz.frames import eigenvectors, segments, side_by_side, time_slice, values
from vidgraph.viz.geodesics import (
    distance_field,
    geodesic_histogram,
    histogram_bin,
    histogram_similarity,
)
from vidgraph.viz.lineage import lineage
from vidgraph.viz.networks import cut_network, expansion_move, graph, temporal_edges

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
    "lineage",
    "precision_recall",
    "score_by_count",
    "segments",
    "side_by_side",
    "temporal_edges",
    "time_slice",
    "values",
    "weibull",
]
