"""Work on the graph: derived graphs, attributes of one's own, and strokes."""

import functools
import time

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

import vidgraph as vg
from benchmarks.common import THIS_VERSION, class_iou, means, seconds, timer_in, with_margin
from vidgraph.seeding.spreading import METHODS, STEP_LENGTH

NOISE = 0.3  # The standard deviation added to 1 on a true boundary, and to 0 elsewhere.
LEVELS = (None, 25)  # None is the method's own count.

DINO_SAMPLES = {"chen": {"stop": 21}, "davis": {"stop": 12, "scale": 0.5}}
DINO_EVERY = 3  # The network sees the middle frame of each three.
DINO_VARIANTS = {"none": {}} | {
    f"{name}, {weight}": {name: weight} for weight in (0.3, 1) for name in ("DINOv2", "shuffled")
}
DINO_COLUMNS = [("things", "segments"), ("things", "iou"), (25, "iou"), (25, "acc"), (100, "acc")]

SPREADINGS = {method: {"method": method} for method in METHODS} | {
    "geodesic, with no jumps": {"weight": "length of a step"},
    "random-walk, on exp(-8 p)": {"method": "random-walk", "weight": "gentle affinity"},
    "potts, with no data term": {"method": "potts", "weight": "steep affinity"},
}


def derivation_times(n_frames):
    """Return a sample graph's node count, and the CPU milliseconds of each call on it."""
    graph = vg.build_graph(vg.sample_clip(n_frames))
    result = vg.segment(graph, n_segments=graph.n_nodes // 100)
    pairs = vg.nearest_edges(graph, "lab")
    coarse = vg.segment(result.region_graph(), "leiden")
    inside = graph.node_values("x") < graph.shape[2] / 2
    dropped = graph.edge_values("distance") > np.median(graph.edge_values("distance"))
    calls = {
        "subgraph(nodes=)": lambda: graph.subgraph(nodes=inside),
        "without_edges": lambda: graph.without_edges(dropped),
        "with_edges": lambda: graph.with_edges(pairs),
        "region_graph": result.region_graph,
        "on": lambda: coarse.on(graph),
        "nearest_edges": lambda: vg.nearest_edges(graph, "lab"),
    }
    times = {name: 1000 * seconds(call, 5, time.process_time) for name, call in calls.items()}
    return {"nodes": graph.n_nodes} | times


def derived(run):
    """CPU milliseconds of each derived graph, on a parent and on one ten times its size."""
    small, large = map(derivation_times, (2, 4) if run.trial else (20, 200))
    growth = {name: large[name] / small[name] for name in small}
    yield [small, large, growth | {"nodes": "growth"}]


def added_edges(run):
    """Each method's IoU and count on Chen, with edges to the 5 nearest nodes in a feature."""
    found = {}
    for clip in run.clips("chen"):
        plain = vg.build_graph(clip.video)
        graphs = {by: plain.with_edges(vg.nearest_edges(plain, by)) for by in ("lab", "semantic")}
        for feature, graph in ({"none": plain} | graphs).items():
            for method in ("agglomerative", "multicut", "leiden"):
                scores = vg.evaluate(vg.segment(graph, method), clip.truth)
                row = {name: scores[name] for name in ("iou", "segments")}
                found.setdefault((method, feature), []).append(row)
    yield [
        {"method": method, "neighbours": feature} | means(rows)
        for (method, feature), rows in sorted(found.items())
    ]


def graph_with_attributes(clip):
    graph, rng = vg.build_graph(clip.video), np.random.default_rng(0)
    nodes = graph.paint(np.arange(graph.n_nodes))
    region = np.zeros(graph.n_nodes)
    region[nodes] = vg.best_grouping(nodes, clip.truth)
    noisy = np.abs(rng.normal(graph.node_distance(region) > 0, NOISE))
    graph.set_edge_values("boundaries", noisy)
    graph.set_edge_values("shuffled", rng.permutation(noisy))
    graph.set_edge_values("constant", np.ones(graph.n_edges))
    return graph


def attribute_scores(clip, graph, method):
    """Yield a row for each attribute and level."""
    plain = vg.segment(graph, method)
    flat = vg.segment(graph, method, attributes={"constant": 1})
    assert np.array_equal(flat.labels, plain.labels), f"a constant changes {method} on {clip.name}"
    for name in ("none", "boundaries", "shuffled"):
        result = plain if name == "none" else vg.segment(graph, method, attributes={name: 1})
        for count in LEVELS:
            row = {"clip": clip.name, "method": name, "level": count}
            yield row | vg.evaluate(result.cut(count) if count else result, clip.truth)


def attributes(run):
    """What a noisy copy of the true boundaries gains in each method, on Chen.

    A constant must change no label, and the boundaries must raise the best-segment IoU. The same
    values, shuffled over the edges, are the control.
    """
    rows = {method: [] for method in vg.list_methods()}
    for clip in run.clips("chen"):
        graph = graph_with_attributes(clip)
        for method in rows:
            rows[method] += attribute_scores(clip, graph, method)
    table = []
    for method, report in zip(rows, map(vg.Report, rows.values()), strict=True):
        for i, count in enumerate(LEVELS):
            plain = report.summary[i]
            gaps = {name: report.difference(name, "none")[i] for name in ("boundaries", "shuffled")}
            row = {"method": method, "count": count or f"own: {plain['segments']:.0f}"}
            row["IoU"] = plain["iou"]
            table.append(row | {name: with_margin(gap) for name, gap in gaps.items()})
            helps = gaps["boundaries"]["difference"] > 0
            run.require(helps, f"the true boundaries help {method} at {row['count']}")
    yield table


@functools.cache
def network():
    from transformers import AutoModel

    return AutoModel.from_pretrained("facebook/dinov2-small").requires_grad_(False)


def patches(rgb):
    import torch

    image = torch.tensor((rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    image = torch.nn.functional.interpolate(
        image.permute(2, 0, 1)[None], (18 * 14, 32 * 14), mode="bilinear", antialias=True
    )
    return network()(image).last_hidden_state[0, 1:].reshape(18, 32, -1).numpy()


def dino_scores(clip, cache):
    """Yield a row of scores for each variant and level."""
    keys = list(clip.video.rgb())[DINO_EVERY // 2 :: DINO_EVERY]
    if not cache.exists() or len(np.load(cache)) < len(keys):
        np.save(cache, np.array([patches(rgb) for rgb in keys], np.float16))
    graph = vg.build_graph(clip.video)
    features = np.load(cache)[: len(keys)].repeat(DINO_EVERY, axis=0)
    distance = graph.node_distance(graph.pool(features), "cosine")
    graph.set_edge_values("DINOv2", distance)
    graph.set_edge_values("shuffled", np.random.default_rng(0).permutation(distance))
    for label, weights in DINO_VARIANTS.items():
        result = vg.segment(graph, attributes=weights)
        for level in ("things", 25, 100):
            row = {"clip": clip.name, "method": label, "level": level}
            yield row | vg.evaluate(result.cut(level), clip.truth)


def dino_cell(report, label, level, metric):
    """Return the plain method's mean, or a variant's difference from it with its 95% margin."""
    digits = 1 if metric in ("acc", "segments") else 3
    if label == "none" or metric == "segments":
        [row] = [r for r in report.summary if (r["method"], r["level"]) == (label, level)]
        return f"{row[metric]:.{digits}f}"
    [gap] = [r for r in report.difference(label, "none", metric) if r["level"] == level]
    return with_margin(gap, digits)


def dinov2(run):
    """The manual's DINOv2 recipe, beside a shuffled control. Needs torch and transformers."""
    table = []
    for name, options in DINO_SAMPLES.items():
        rows = []
        for clip in run.clips(name, **options):
            rows += dino_scores(clip, run.out / f"{name}-{clip.name}.npy")
        report = vg.Report(rows)
        for label in DINO_VARIANTS:
            row = {"set": name, "attribute": label}
            for level, metric in DINO_COLUMNS:
                row[f"{metric} at {level}"] = dino_cell(report, label, level, metric)
            table.append(row)
    yield table


def clips_of_classes(run):
    """Yield (set, frames, truth). Where a set has a background, that is a class too."""
    for clip in run.clips("chen"):
        yield "Chen", np.asarray(clip.video), clip.truth
    for clip in run.clips("davis", stop=50, scale=0.5):
        yield "DAVIS", np.asarray(clip.video), 1 + (clip.truth > 0)
    for path in run.files("cells/*.npz"):
        with np.load(path) as cells:
            for start in (0, 30):
                span = slice(start, start + run.frames(20))
                yield "Cells", cells["images"][span], 1 + cells["masks"][span].astype(int)


def draw_strokes(truth):
    """Return the skeleton of each true region, after 3 pixels are taken off its rim."""
    strokes = np.zeros_like(truth)
    for region in np.setdiff1d(truth, [0]):
        core = ndimage.binary_erosion(truth == region, iterations=3)
        strokes[skeletonize(core)] = region
    return strokes


def strokes(run):
    """The IoU of `spread_labels`, from strokes on each clip's middle frame."""
    scores = {label: {} for label in SPREADINGS}
    for name, frames, truth in clips_of_classes(run):
        graph, middle = vg.build_graph(frames), len(truth) // 2
        drawn, known = draw_strokes(truth[middle]), truth > 0
        chance = vg.border_chance(graph)
        graph.set_edge_values("length of a step", chance**2 + STEP_LENGTH)
        graph.set_edge_values("gentle affinity", np.exp(-8 * chance), role="affinity")
        graph.set_edge_values("steep affinity", 1 / (chance**2 + STEP_LENGTH), role="affinity")
        for label, options in SPREADINGS.items():
            labels = vg.spread_labels(graph, {middle: drawn}, **options).volume()
            iou = class_iou(labels[known], truth[known], np.setdiff1d(drawn, [0]))
            scores[label].setdefault(name, []).append(iou)
    yield [
        {"method": label} | {name: np.mean(ious) for name, ious in sets.items()}
        for label, sets in scores.items()
    ]
    run.require(np.mean(scores["geodesic"]["Chen"]) >= 0.76, "strokes give an IoU of 0.76 on Chen")


def strokes_time(run):
    """`spread_labels` on Chen, beside building the graph, in --earlier if given. Timed.

    The time includes `border_chance`.
    """
    vg.spread_labels(vg.build_graph(vg.sample_clip(2)), {0: 1, 9: 2})  # It may compile.
    rows = []
    with timer_in(run.earlier or THIS_VERSION, "vg.build_graph(frames)") as building:
        for clip in run.clips("chen"):
            frames, middle = np.asarray(clip.video), len(clip.video) // 2
            graph, drawn = vg.build_graph(frames), draw_strokes(clip.truth[middle])
            spreading = seconds(functools.partial(vg.spread_labels, graph, {middle: drawn}))
            rows.append({"spreading (s)": spreading, "building (s)": building(frames)[0]})
    mean = means(rows)
    share = mean["spreading (s)"] / mean["building (s)"]
    yield [mean | {"share": share}]
    if run.earlier:
        run.require(share < 0.2, "strokes take under a fifth of the earlier version's building")


PARTS = (derived, added_edges, attributes, dinov2, strokes, strokes_time)
