import networkx as nx
import numpy as np
import pytest
from helpers import as_networkx, weighted_graphs
from hypothesis import given

import vidgraph as vg
from vidgraph.algorithms import paths
from vidgraph.algorithms.edges import spanning_tree


def oracle(network, metric):
    if metric == "geodesic":
        lengths = dict(nx.all_pairs_dijkstra_path_length(network))
        return np.array([[lengths[u].get(v, np.inf) for v in network] for u in network])
    table = np.where(np.eye(len(network)), 0, np.inf)
    for limit in sorted({w for *_, w in network.edges(data="weight")}, reverse=True):
        light = nx.Graph((u, v) for u, v, w in network.edges(data="weight") if w <= limit)
        for group in map(list, nx.connected_components(light)):
            table[np.ix_(group, group)] = limit
    np.fill_diagonal(table, 0)
    return table


@pytest.mark.parametrize("metric", paths.METRICS)
@given(weighted_graphs(max_nodes=20))
def test_distances_and_paths_equal_networkx(metric, case):
    n, edges, weights = case
    graph, network = vg.VideoGraph.from_edges(edges, n_nodes=n, cost=weights), as_networkx(*case)
    expected, options = oracle(network, metric), {"weight": "cost", "metric": metric}
    np.testing.assert_allclose(vg.frame_distances(graph, 0, **options), expected)
    np.testing.assert_allclose(vg.distances_from(graph, 0, **options), expected[0])
    np.testing.assert_allclose(
        vg.distances_from(graph, [0, n - 1], **options), expected[[0, -1]].min(0)
    )
    for target in np.flatnonzero(np.isfinite(expected[0])):
        path = vg.shortest_path(graph, 0, target, **options).tolist()
        steps = [network.edges[pair]["weight"] for pair in nx.utils.pairwise(path)]
        assert (path[0], path[-1]) == (0, target)
        assert (sum if metric == "geodesic" else max)([0, *steps]) == expected[0, target]


@given(weighted_graphs())
def test_spanning_tree_keeps_zero_edges(case):
    tree, expected = spanning_tree(*case), nx.minimum_spanning_tree(as_networkx(*case))
    assert len(tree) == expected.number_of_edges()
    assert case[2][tree].sum() == expected.size("weight")


def test_frame_distances_of_a_built_graph(graph):
    network = graph.subgraph(3).to_networkx()
    expected = nx.floyd_warshall_numpy(network, weight="boundary")
    np.testing.assert_allclose(vg.frame_distances(graph, 3, weight="boundary"), expected)


def test_errors_name_the_cause():
    graph = vg.VideoGraph.from_edges([(0, 1)], n_nodes=3, distance=[1])
    with pytest.raises(vg.InputError, match="no path"):
        vg.shortest_path(graph, 0, 2)
    with pytest.raises(vg.InputError, match="source.*got 7"):
        vg.distances_from(graph, 7)
    with pytest.raises(vg.LimitError, match="fewer superpixels"):
        paths.all_pairs(100_000, [], [])
