"""Each paper's quantities against slow, plain oracles, on a clip that is not square."""

from collections import defaultdict
from itertools import combinations, product

import cv2
import networkx as nx
import numpy as np
import pytest
from helpers import same_partition
from scipy import ndimage
from scipy.stats import wasserstein_distance

import vidgraph as vg
from vidgraph.cues.words import visual_words
from vidgraph.experiments.benchmark import Sweep
from vidgraph.methods.msp_mrf import steps as mrf
from vidgraph.methods.pgp.cues import CUES
from vidgraph.methods.pgp.edges import flow_edges, touching, window_edges
from vidgraph.methods.pgp.steps import nearest_edges
from vidgraph.methods.spectral.cues import galasso_affinity
from vidgraph.segmenters.terms import Term
from vidgraph.video.pixels import lab_units, to_grey, to_lab

T, H, W = 4, 32, 56


@pytest.fixture(scope="module")
def graph():
    return vg.build_graph(np.asarray(vg.sample_clip(T, (64, 96)))[:, 20:52, 10:66], 30, flow="dis")


def per_node(graph, image_at):
    """List the values of each node's pixels."""
    images, ids = np.array([image_at(t) for t in range(T)]), graph.pixels.node_map
    return [images[ids == node] for node in range(graph.n_nodes)]


def binned(values, low, high, n):
    return np.clip(np.floor((values * 1.0 - low) * n / (high - low)), 0, n - 1)


def emd(a, b):
    a, b = a.reshape(len(a), -1), b.reshape(len(b), -1)
    return sum(map(wasserstein_distance, a.T, b.T))


def as_dict(pairs, values):
    return dict(zip(map(tuple, np.sort(pairs).tolist()), values.tolist(), strict=True))


def tracks_through(graph):
    tracks = [set() for _ in range(graph.n_nodes)]
    for track, t, y, x in vg.trajectories(graph).tolist():
        tracks[graph.pixels.node_map[t, round(y), round(x)]].add(track)
    return tracks


def across_borders(graph):
    """Yield two nodes, the frame, and the two pixels, for each step across a border."""
    ids = graph.pixels.node_map
    for (t, y, x), (dy, dx) in product(np.ndindex(ids.shape), [(0, 1), (1, 0)]):
        if y + dy < H and x + dx < W and ids[t, y, x] != ids[t, y + dy, x + dx]:
            yield tuple(sorted((ids[t, y, x], ids[t, y + dy, x + dx]))), t, (y, x), (y + dy, x + dx)


def test_pgp_cues(graph):
    rgb = graph.pixels.rgb

    def gradient(t):
        grey = np.pad(to_grey(rgb(t)) * 1.0, 1, "reflect")
        return (grey[1:-1, 2:] - grey[1:-1, :-2] + 1j * (grey[2:, 1:-1] - grey[:-2, 1:-1])) / 2

    def hue(t):
        r, g, b = np.moveaxis(rgb(t) * 1.0, -1, 0)
        angle = np.arctan2(3**0.5 * (g - b), 2 * r - g - b)
        return np.round(38 * np.dstack([np.cos(angle), np.sin(angle)]))

    def colorfulness(t):
        saturation = np.ptp(rgb(t), axis=2) / np.maximum(rgb(t).max(axis=2), 1)
        return saturation * (1 - np.abs(lab[t][..., 0] / 2.55 - 50) / 50)

    lab = np.array([cv2.cvtColor(rgb(t), cv2.COLOR_LRGB2Lab) for t in range(T)], float)
    chroma = np.floor(19 * (lab[..., 1:] - lab[..., 1:].min()) / np.ptp(lab[..., 1:]) + 0.4999)
    flow, slope = per_node(graph, graph.pixels.motion), per_node(graph, gradient)
    mean_flow = np.array([each.mean(axis=0) for each in flow])
    colour, strength = per_node(graph, colorfulness), [np.abs(each) for each in slope]
    speed = [np.full(len(each), np.hypot(*each.mean(axis=0))) for each in flow]

    def pooled(values, relative=False):
        top = max(each.mean() for each in values) if relative else 1
        return np.array([np.append(values[u], values[v]).mean() / top for u, v in pairs])

    pairs = graph.edges[::4]
    textured = [abs(each).mean() > 10 and (np.angle(each) != 0).mean() > 0.3 for each in slope]
    expected = {  # votes, divisor, where it is defined, weight
        "intensity": (per_node(graph, lambda t: to_grey(rgb(t))), 256, None, 1 - pooled(colour)),
        "hue": (per_node(graph, hue), 77, None, pooled(colour) / 2),
        "ab": (per_node(graph, chroma.__getitem__), 20, None, pooled(colour) / 2),
        "orientation": (
            [np.floor(np.angle(each[np.angle(each) != 0], deg=True)) % 180 for each in slope],
            90,
            lambda u, v: textured[u] and textured[v],
            pooled(strength, relative=True),
        ),
        "motion": (
            [binned(each, mean_flow.min(), mean_flow.max(), 50) for each in flow],
            50,
            lambda u, v: graph.frame[u] == graph.frame[v],
            pooled(speed, relative=True),
        ),
    }
    for name, (votes, divisor, defined, weight) in expected.items():
        distance = [
            emd(votes[u], votes[v]) / divisor if not defined or defined(u, v) else np.nan
            for u, v in pairs
        ]
        assert np.isfinite(distance).sum() > 10, name
        cue = CUES[name](graph, pairs)
        np.testing.assert_allclose(cue.distance, distance, atol=0.005, err_msg=name)
        np.testing.assert_allclose(cue.weight, weight, atol=0.002, err_msg=name)


def test_pgp_temporal_neighbours(graph):
    ids, half_diagonal = graph.pixels.node_map, np.hypot(H, W) / 2
    at = per_node(graph, lambda t: np.dstack(np.indices((H, W))))
    flow = per_node(graph, graph.pixels.motion)
    left = {
        (u, v): np.hypot(*(at[v].mean(0) - at[u].mean(0) - flow[u].mean(0)[::-1])) / half_diagonal
        for u, v in graph.edges_of("temporal").tolist()
    }
    middle, windowed = [(each.min(0) + each.max(0)) / 2 for each in at], {}
    for u in np.flatnonzero(graph.frame < T - 1).tolist():
        later, (y, x) = ids[graph.frame[u] + 1], (middle[u] + 0.5).astype(int)
        window = later[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        for v in np.append(window, later[tuple(at[u].T)]).tolist():
            windowed[u, v] = np.hypot(*(middle[v] - middle[u])) / half_diagonal
    spatial = as_dict(graph.edges_of("spatial"), np.ones(len(graph.edges_of("spatial"))))
    for edges, temporal in ((flow_edges(graph), left), (window_edges(graph), windowed)):
        assert as_dict(edges.pairs, edges.location) == pytest.approx(spatial | temporal, abs=1e-5)


def test_pgp_blobs_are_8_connected(graph):
    ids, square = graph.pixels.node_map, np.ones((3, 3), bool)
    near = {
        (u, v)
        for u, t in enumerate(graph.frame.tolist())
        for v in ids[t][ndimage.binary_dilation(ids[t] == u, square)].tolist()
        if u < v
    }
    assert set(map(tuple, touching(graph).tolist())) == near


def test_pgp_starts_its_fit_from_each_nodes_nearest_edges(graph):
    rng = np.random.default_rng(0)
    distance = np.where(rng.random(graph.n_edges) < 0.1, np.nan, rng.random(graph.n_edges))
    pruned, own = np.flatnonzero(rng.random(graph.n_edges) < 0.8), defaultdict(list)
    for e in sorted(pruned[np.isfinite(distance[pruned])], key=distance.__getitem__):
        own[graph.edges[e].min(), graph.base.mask("temporal")[e]].append(e)
    expected = [e for (_, temporal), rows in own.items() for e in rows[: 1 if temporal else 2]]
    assert sorted(nearest_edges(graph.frame, graph.edges, distance, pruned)) == sorted(expected)


def test_pgp_cuts_a_minimum_spanning_tree_by_its_scores(graph):
    result = vg.segment(graph, "pgp", split=False, n_subvolumes=1)
    cues = {name: CUES[name](graph, graph.edges) for name in result.details["fits"]}
    factors = [cue.distance + 1e-16 for name, cue in cues.items() if name != "orientation"]
    weight = np.prod(factors, axis=0) * flow_edges(graph).location
    pruned = nx.Graph()
    for e, (u, v) in enumerate(graph.edges):
        temporal = graph.base.mask("temporal")
        rivals = [temporal & (graph.edges[:, end] == node) for end, node in enumerate((u, v))]
        if not temporal[e] or any(weight[e] == weight[same].min() for same in rivals):
            pruned.add_edge(u, v, weight=weight[e], row=e)
    tree = [edge["row"] for *_, edge in nx.minimum_spanning_edges(pruned)]
    assert set(result.details["spanning_tree"]) == set(tree)

    score = 0
    for name, cue in cues.items():
        [fit], d = result.details["fits"][name], cue.distance
        above = np.minimum(1, (d - fit.threshold) / (fit.largest - fit.threshold))
        score += cue.weight * np.nan_to_num(
            np.where(d < fit.threshold, d / fit.threshold - 1, above)
        )
    np.testing.assert_allclose(result.details["score"], score, atol=1e-9)
    kept = nx.empty_graph(graph.n_nodes)
    kept.add_edges_from(graph.edges[e] for e in tree if score[e] < 0)
    assert same_partition(result.labels, [min(nx.node_connected_component(kept, n)) for n in kept])


@pytest.mark.parametrize("published", [(), ("neighbours", "tracks", "medians")])
def test_galasso_affinities(graph, published):
    pixels, tracks = graph.pixels, tracks_through(graph)
    contour, jump = defaultdict(list), defaultdict(list)
    for pair, t, p, q in across_borders(graph):
        contour[pair] += [pixels.contours[t][p], pixels.contours[t][q]]
        jump[pair].append(np.hypot(*(pixels.motion(t)[p] - pixels.motion(t)[q])))
    space = nx.Graph(list(contour))
    near = {(u, v) for u in space for v in nx.ego_graph(space, u, 2)}
    for pair in graph.edges_of("temporal").tolist():
        for u, partner in (pair, pair[::-1]):
            near |= {(u, v) for v in nx.ego_graph(space, partner, 2 if published else 1)}
    near = {tuple(sorted(pair)) for pair in near if pair[0] != pair[1]}
    middle = np.median if published else np.mean
    lab = [middle(each, 0) for each in per_node(graph, lambda t: to_lab(pixels.rgb(t)))]
    lab, flow = lab_units(np.array(lab)), [middle(f, 0) for f in per_node(graph, pixels.motion)]
    expected = {
        "aba": {pair: 1 - np.mean(values) for pair, values in contour.items()},
        "abm": {pair: np.exp(-(np.mean(values) ** 2)) for pair, values in jump.items()},
        "sta": {(u, v): np.exp(-0.005 * ((lab[u] - lab[v]) ** 2).sum()) for u, v in near},
        "stm": {(u, v): np.exp(-((flow[u] - flow[v]) ** 2).sum()) for u, v in near},
        "ltt": {
            (u, v): 2 * len(tracks[u] & tracks[v]) / (len(tracks[u]) + len(tracks[v]))
            for u, v in combinations(range(graph.n_nodes), 2)
            if tracks[u] & tracks[v] and (published or graph.frame[v] - graph.frame[u] != 3)
        },
    }
    for name, values in expected.items():
        term = galasso_affinity(graph, name, published)
        assert as_dict(term.pairs, term.affinity) == pytest.approx(values, abs=1e-4), name


def test_overlaps_under_the_flow(graph):
    ids, forward = graph.pixels.node_map, graph.pixels.forward.astype(float)
    area, nearest, splatted = np.bincount(ids.ravel()), defaultdict(float), {}
    for u, t in enumerate(graph.frame.tolist()):
        points = mask = np.argwhere(ids[t] == u)
        for s in range(t, min(t + 2, T - 1)):
            moved = [np.floor(p + forward[s][tuple(p)][::-1] + 0.5).astype(int) for p in points]
            points = [p for p in moved if 0 <= p[0] < H and 0 <= p[1] < W]
            for v in (ids[s + 1][tuple(p)] for p in points):
                nearest[u, v] = min(1, nearest[u, v] + 2 / (area[u] + area[v]))
            soft = np.zeros((H, W))
            for p in mask:
                y, x = np.clip(p + forward[s][tuple(p)][::-1], 0, [H - 1, W - 1])
                soft += np.outer(
                    *((1 - abs(np.arange(n) - c)).clip(0) for n, c in ((H, y), (W, x)))
                )
            for v in np.unique(ids[s + 1][soft > 0]):
                inside = soft[ids[s + 1] == v]
                splatted[u, v] = min(
                    1, (inside.sum() + (inside > 0).sum()) / (area[v] + soft.sum())
                )
            mask = np.argwhere(soft > 0.5)
    for published, expected in (((), nearest), (["splatting"], splatted)):
        term = galasso_affinity(graph, "stt", published)
        assert as_dict(term.pairs, term.affinity) == pytest.approx(dict(expected), abs=1e-4)


def test_spectral_odds_and_the_spectrum_of_a_reduced_graph(graph):
    details = vg.segment(graph, "spectral", as_published="odds", max_nodes=20).details
    alike, unlike = defaultdict(lambda: 1), defaultdict(lambda: 1)
    for name, edges in vg.galasso_affinities(graph).items():
        for pair, a in as_dict(edges.pairs(), edges.values(name).clip(1e-7, 1 - 1e-7)).items():
            alike[pair], unlike[pair] = alike[pair] * a, unlike[pair] * (1 - a)
    expected = {pair: a / (a + unlike[pair]) for pair, a in alike.items()}
    assert as_dict(details["pairs"], details["affinity"]) == pytest.approx(expected, abs=1e-6)

    affinity = np.eye(graph.n_nodes)
    for (u, v), w in expected.items():
        affinity[u, v] = affinity[v, u] = w
    member = np.eye(20)[vg.segment(graph, n_segments=20).labels - 1]
    reduced = member.T @ affinity @ member
    walk = np.sort(np.linalg.eigvals(reduced / reduced.sum(axis=1, keepdims=True)).real)[::-1]
    np.testing.assert_allclose(details["eigenvalues"], 1 - walk[1:], atol=1e-5)


def test_mrf_potentials(graph):
    pixels, tracks = graph.pixels, tracks_through(graph)
    edges = vg.mrf_potentials(graph)
    spatial, temporal = edges.pairs("spatial").tolist(), edges.pairs("temporal").tolist()
    assert spatial == [list(p) for t in range(T) for p in combinations(graph.nodes_in(t), 2)]

    minimax = np.where(np.eye(graph.n_nodes), 0, np.inf)  # Algorithm 1
    u, v = graph.edges_of("spatial").T
    minimax[u, v] = minimax[v, u] = graph.edge_values("boundary", "spatial")
    for k in range(graph.n_nodes):
        minimax = np.minimum(minimax, np.maximum.outer(minimax[:, k], minimax[k]))

    low, high = np.array([0, 78, 78]), np.array([255, 178, 178])
    lab = per_node(graph, lambda t: binned(to_lab(pixels.rgb(t)), low, high, 50))
    means = graph.node_values("flow")
    flow = per_node(graph, lambda t: binned(pixels.motion(t), means.min(), means.max(), 50))

    grid, words = visual_words([to_grey(pixels.rgb(t)) for t in range(T)])
    bags, n_borrowing = [], 0
    for node, at in enumerate(per_node(graph, lambda t: np.dstack(np.indices((H, W))))):
        t = graph.frame[node]
        own = pixels.node_map[t][tuple(grid.T)] == node
        n_borrowing += not own.any()
        chosen = words[t][own if own.any() else np.abs(grid - at.mean(0)).sum(1).argmin()]
        bags.append(np.bincount(chosen.ravel(), minlength=2500) / chosen.size)
    assert n_borrowing > 5

    distances = {
        "boundary": lambda u, v: minimax[u, v],
        "color": lambda u, v: emd(lab[u], lab[v]),
        "flow": lambda u, v: emd(flow[u], flow[v]),
        "texture": lambda u, v: ((bags[u] - bags[v]) ** 2 / (bags[u] + bags[v] + 1e-30)).sum() / 2,
    }
    for name, distance in distances.items():
        found = np.array([distance(*pair) for pair in spatial + temporal * (name == "color")])
        expected = np.exp(-found / found[: len(spatial)].mean())
        np.testing.assert_allclose(edges.attribute(name).values, expected, atol=0.01, err_msg=name)
    jaccard = [len(tracks[u] & tracks[v]) / max(len(tracks[u] | tracks[v]), 1) for u, v in temporal]
    np.testing.assert_allclose(edges.values("trajectory", "temporal"), jaccard)


@pytest.mark.parametrize("threshold", [0.4, 0.55, 0.7])
def test_mrf_energy_is_equation_1_and_as_low_as_full_expansion_gets(graph, threshold):
    t, y, x = np.indices((T, H, W))
    data = (y + t) // 9 * 10 + x // 11
    edges = vg.mrf_potentials(graph)
    spatial = sum(edges.values(k, "spatial") for k in ("boundary", "color", "flow", "texture")) / 4
    temporal = sum(edges.values(k, "temporal") for k in ("trajectory", "color")) / 2
    psi = np.append(spatial, temporal)
    pairs, psi = edges.pairs()[psi >= threshold], psi[psi >= threshold]
    h = np.array([np.bincount(v, minlength=40) / len(v) for v in per_node(graph, data.__getitem__)])

    found = mrf.infer(mrf.label_likelihood(graph.pixels.node_map, data), Term(pairs, psi))
    labels = np.unique(data)[found.labels]
    energy = (1 - h[np.arange(len(h)), labels]).sum() + psi[np.diff(labels[pairs])[:, 0] != 0].sum()
    assert found.energies[-1] == pytest.approx(energy)
    assert energy <= 1.01 * vg.minimize_potts(1 - h, pairs, psi).energies[-1]
    details = vg.segment(graph, "msp-mrf", data=data, threshold=threshold).details
    assert (details["n_edges"], details["energies"][-1]) == (len(psi), pytest.approx(energy))


@pytest.mark.parametrize("use_flow", [False, True])
def test_gbh_upper_levels(graph, use_flow):
    constant, min_size = 8, 40
    result = vg.segment(graph, "gbh", use_flow=use_flow, constant=constant, min_size=min_size)
    low, high = np.array([0, 78, 78]), np.array([255, 178, 178])
    bins = np.array([binned(to_lab(graph.pixels.rgb(t)), low, high, 20) for t in range(T)], int)
    area, speed = graph.node_values("area"), np.hypot(*graph.node_values("flow").T)
    votes = (graph.node_values("flow_histogram") * speed[:, None] + 0.1) * area[:, None]

    def chi2(h, g):
        h, g = h / h.sum(), g / g.sum()
        return ((h - g) ** 2 / (h + g + 1e-30)).sum() / 2

    def weight(a, b):
        in_a, in_b = (bins[region[graph.pixels.node_map] == r].T for r in (a, b))
        color = sum(map(chi2, *([np.bincount(c, minlength=20) for c in r] for r in (in_a, in_b))))
        total = mass = 0
        for t in {
            graph.frame[u] for u, v in graph.edges_of("spatial") if {*region[[u, v]]} == {a, b}
        }:
            p, q = ((region == r) & (graph.frame == t) for r in (a, b))
            smaller = min(area[p].sum(), area[q].sum())
            total, mass = total + smaller * chi2(votes[p].sum(0), votes[q].sum(0)), mass + smaller
        return 3 * (1 - (1 - color / 3) * (1 - use_flow * total / (mass or 1)))

    region, counts = np.arange(graph.n_nodes), result.details["level_counts"]
    assert len(set(counts[:7])) > 5
    for level in range(1, 7):
        min_size *= 1.2
        borders = {tuple(sorted(pair)) for pair in region[graph.edges].tolist() if len({*pair}) > 1}
        borders, internal = sorted((weight(a, b), a, b) for a, b in borders), defaultdict(float)
        for absorbing, (w, u, v) in product((False, True), borders):
            a, b = region[u], region[v]  # A region is named after one of its nodes.
            size = {r: area[region == r].sum() for r in (a, b)}
            by_rule = all(w <= internal[r] + constant / size[r] for r in (a, b))
            if a != b and (min(size.values()) < min_size if absorbing else by_rule):
                region[region == b], internal[a] = a, w
        constant *= 1.4
        assert same_partition(result.cut(height=level).labels, region), level


def test_a_benchmark_sweeps_a_parameter_at_the_height_asked():
    size = (24, 40)
    clip = vg.Clip("sample", vg.sample_clip(2, size), [vg.sample_truth(2, size)], np.arange(2))
    sweep, graphs = Sweep(vg.Leiden(), "resolution", (0.1, 5)), []
    rows = vg.benchmark([clip], {"leiden": sweep}, height=36, hook=graphs.append).rows
    assert graphs[0].shape == (2, 36, 60)
    assert {row["level"]: row["segments"] for row in rows} == {
        f"resolution={r}": vg.segment(graphs[0], "leiden", resolution=r).n_segments
        for r in (0.1, 5)
    }
