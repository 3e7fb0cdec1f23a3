import math
from itertools import combinations

import numpy as np
import pytest
from helpers import same_partition
from scipy import ndimage

import vidgraph as vg
from vidgraph.cues.entropy_rate import entropy_rate_superpixels


def plain_greedy(rgb, count):
    """Score every edge afresh at every step."""
    height, width = rgb.shape[:2]
    apart = {e: math.dist(*e) for e in combinations(np.ndindex(height, width), 2)}
    edges = [e for e in apart if apart[e] < 2]
    difference = {e: apart[e] * np.abs(rgb[e[0]] * 1.0 - rgb[e[1]]).sum() for e in edges}
    weight = {e: np.exp(-(difference[e] ** 2) / 450) for e in edges}
    total = 2 * sum(weight.values())
    weight = {e: w / total for e, w in weight.items()}
    loop = {p: sum(weight[e] for e in edges if p in e) for p in np.ndindex(height, width)}
    cluster = np.arange(height * width).reshape(height, width)

    def f(x):
        return x * np.log2(x) if x > 0 else 0

    def entropy(e):
        return sum(f(loop[p]) - f(loop[p] - weight[e]) - f(weight[e]) for p in e)

    def balance(e):
        a, b = ((cluster == cluster[p]).mean() for p in e)
        return 1 - f(a + b) + f(a) + f(b)

    factor = 0.5 * count * max(map(entropy, edges)) / max(map(balance, edges))
    for _ in range(height * width - count):
        joining = [e for e in edges if cluster[e[0]] != cluster[e[1]]]
        p, q = best = max(joining, key=lambda e: entropy(e) + factor * balance(e))
        loop[p], loop[q] = loop[p] - weight[best], loop[q] - weight[best]
        cluster[cluster == cluster[q]] = cluster[p]
    return cluster


@pytest.mark.parametrize(("seed", "count"), [(0, 2), (1, 5), (2, 12), (3, 30)])
def test_equals_the_plain_greedy_algorithm(seed, count):
    rgb = np.random.default_rng(seed).integers(100, 125, (7, 10, 3), np.uint8)
    rgb[2:, 4:] += 9
    assert same_partition(entropy_rate_superpixels(rgb, count), plain_greedy(rgb, count))


@pytest.mark.parametrize("size", [(1, 1), (1, 2), (1, 40), (13, 3), (24, 31)])
@pytest.mark.parametrize("count", [1, 7, 5000])
def test_gives_the_count_in_connected_pieces(size, count):
    checkers = np.indices((*size, 3))[:2].sum(axis=0) % 2 * 255
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3))
    for rgb in (checkers, noise, 0 * noise):
        ids = entropy_rate_superpixels(np.uint8(rgb), count)
        assert ids.max() + 1 == min(count, ids.size)
        assert all(ndimage.label(ids == i, np.ones((3, 3)))[1] == 1 for i in np.unique(ids))


def test_a_thin_diagonal_line_stays_whole():
    rgb = np.uint8(255 * np.dstack([np.eye(12)] * 3))
    ids = entropy_rate_superpixels(rgb, 2)
    assert same_partition(ids, np.eye(12, dtype=int))


def test_builds_a_graph_that_keeps_the_objects(frames, truth):
    graph = vg.build_graph(frames[:2], 100, superpixels="ers")
    assert graph.n_nodes == 200
    nodes = graph.paint(np.arange(200))
    assert (vg.best_grouping(nodes, truth[:2]) == truth[:2]).mean() > 0.96
