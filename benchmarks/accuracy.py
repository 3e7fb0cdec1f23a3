"""The default method and its cues: how right and how steady they are, and beside which peers."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from skimage.color import rgb2lab

import vidgraph as vg
from benchmarks.common import SETS, means
from vidgraph.algorithms.grouping import count_pairs
from vidgraph.builder import default_quality
from vidgraph.cues.contours import learned_contours
from vidgraph.evaluation.contours import contour_counts, suppress_non_maxima
from vidgraph.evaluation.precision_recall import Curve
from vidgraph.support.parallel import spread
from vidgraph.video.encoding import encode_video
from vidgraph.viz.frames import contact_sheet

ROOMS = {"car.mp4": {"start": 10, "stop": 90}, "pause.gif": {}, "store.gif": {}}
STILL = 4  # grey levels
THING_SCORES = ("segments", "acc", "ue", "iou", "volume_f")
PEER_SCORES = ("segments", "acc", "ue", "br", "bp", "iou", "volume_f")
PEER_COUNTS = {"chen": (10, 20, 50, 100, 500), "davis": (20, 100), "segtrack": (1000,)}
SUPERPIXELS = {
    "default": {},
    "gradient contours": {"contours": "gradient"},
    "ers": {"superpixels": "ers"},
    "slic": {"superpixels": "slic"},
}


def agreement(one, other):
    """Return the IoU of a segment with its best match in the other run, as a mean over voxels."""
    a, b, shared = count_pairs(one, other)
    sizes = np.bincount(one.ravel()), np.bincount(other.ravel())
    iou, total = shared / (sizes[0][a] + sizes[1][b] - shared), 0
    for ids, size in zip((a, b), sizes, strict=True):
        best = np.zeros(len(size))
        np.maximum.at(best, ids, iou)
        total += best @ size
    return total / (2 * one.size)


def reencoded(frames):
    with tempfile.TemporaryDirectory() as folder:
        with open(path := Path(folder, "clip.mp4"), "wb") as file:
            encode_video(file, frames, 25)
        return np.asarray(vg.read_video(path))[:, : frames.shape[1], : frames.shape[2]]


def draw_sheet(result, name, run):
    contact_sheet({name: result}, n_frames=5).savefig(run.out / f"{name}.png")


def things(run):
    """The default level and 100 segments: scores, and agreement when mirrored or encoded.

    Scores are means over each clip and its mirror image.
    """
    table = []
    for name, options in SETS.items():
        rows = {"things": [], 100: []}
        for clip in run.clips(name, **options):
            frames = np.asarray(clip.video)
            results = [vg.segment(x) for x in (frames, frames[:, :, ::-1], reencoded(frames))]
            draw_sheet(results[0], clip.name, run)
            for level in rows:
                plain, mirrored, coded = (each.cut(level).volume() for each in results)
                mirrored = mirrored[:, :, ::-1]
                same = {"mirrored": agreement(plain, mirrored), "encoded": agreement(plain, coded)}
                for labels in (plain, mirrored):
                    found = vg.evaluate(labels, clip.truth)
                    rows[level].append({key: found.get(key, np.nan) for key in THING_SCORES} | same)
        for level, found in rows.items():
            cells = {key: f"{mean:.3f}" for key, mean in means(found).items()}
            table.append({"set": name, "level": level} | cells)
    yield table


def flicker(labels, frames):
    """Return the percentage of the pixels that look the same in the next frame whose id changes."""
    grey = ndimage.uniform_filter(frames.mean(axis=3, dtype=np.float32), (1, 5, 5))
    return 100 * (labels[1:] != labels[:-1])[np.abs(np.diff(grey, axis=0)) < STILL].mean()


def rooms(run):
    """How often a still pixel changes its id, under a fixed camera."""
    table = []
    for name, options in run.some(ROOMS.items()):
        frames = np.asarray(vg.read_video(run.data / "rooms" / name, **options)[: run.frames()])
        result = vg.segment(frames)
        draw_sheet(result, name, run)
        row = {"clip": name, "things": result.n_segments}
        row["flicker, %"] = flicker(result.volume(), frames)
        table.append(row | {"at 100": flicker(result.cut(100).volume(), frames)})
    yield table


def fitted_score(run):
    """A merge score fitted on the first half of HeLa, and scored on the second.

    The background is one more region.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    stored = np.load(run.data / "cells" / "hela-01.npz")
    first, second = map(vg.build_graph, np.split(stored["images"][: run.frames(), ..., None], 2))
    taught, truth = np.split(stored["masks"][: run.frames()].astype(int) + 1, 2)
    few = {t: taught[t] for t in ((0, 1, 2) if run.trial else (5, 20, 35))}
    fits = {
        "shipped": lambda: None,
        "fitted": lambda: vg.fit_merge_score([first], [taught]),
        "on 3 frames": lambda: vg.fit_merge_score([first], [few]),
        "boosted trees": lambda: vg.fit_merge_score(
            [first], [taught], HistGradientBoostingClassifier(random_state=0)
        ),
    }
    table = []
    for name, fit in fits.items():
        start, score = time.perf_counter(), fit()
        row = {"score": name, "seconds": time.perf_counter() - start}
        result = vg.segment(second, score=score)
        counts = (result.n_segments, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200)
        iou = {count: vg.evaluate(result.cut(count), truth)["iou"] for count in counts}
        best = max(iou, key=iou.get)
        row |= {"things": result.n_segments, "IoU": iou[result.n_segments]}
        table.append(row | {"best count": best, "its IoU": iou[best]})
    yield table


def watershed(voxels, weight):
    """Return higra's volume at 100 segments, and a function for other counts."""
    import higra as hg

    grid = hg.get_6_adjacency_graph(voxels.shape[:3])
    weights = hg.weight_graph(grid, voxels, getattr(hg.WeightFunction, weight))
    tree, heights = hg.watershed_hierarchy_by_volume(grid, weights)
    explorer = hg.HorizontalCutExplorer(tree, heights)

    def cut(count):
        return explorer.horizontal_cut_from_num_regions(count).labelisation_leaves(tree)

    return cut(100), cut


def higra_on_colour(frames):
    return watershed(rgb2lab(frames), "L2")


def higra_on_our_contours(frames):
    maps = spread(lambda frame: learned_contours(frame, default_quality(frame.shape))[0], frames)
    return watershed(np.array(maps), "mean")


def static_grid(frames):
    y, x = (10 * np.arange(side) // side for side in frames.shape[1:3])
    return np.broadcast_to(1 + 10 * y[:, None] + x, frames.shape[:3]), None


def ours(method, frames, **parameters):
    result = vg.segment(frames, method, **parameters)
    return result.volume(), lambda count: result.cut(count).volume()


def contenders(counts):
    """Return, by label, a function of the frames and the counts to score it at; None is its own."""
    return {
        "higra": (higra_on_colour, counts),
        "default": (partial(ours, "agglomerative", n_segments=100), counts),
        "things": (partial(ours, "agglomerative"), [None]),
        "multicut": (partial(ours, "multicut"), [None]),
        "a 10x10 grid": (static_grid, [None]),
    }


def race(clips, entries):
    """Score and time each entry, warm, from a uint8 array to a label volume.

    A speed is higra's time divided by the entry's.
    """
    for segment, _ in entries.values():
        segment(np.asarray(vg.sample_clip(6)))  # It may compile.
    seconds, scores = {label: [] for label in entries}, {}
    for clip in clips:
        frames = np.asarray(clip.video)
        for label, (segment, counts) in entries.items():
            start = time.perf_counter()
            volume, cut = segment(frames)
            seconds[label].append(time.perf_counter() - start)
            for count in counts:
                found = vg.evaluate(cut(count) if count else volume, clip.truth)
                scores.setdefault((label, count), []).append(
                    {k: found.get(k, np.nan) for k in PEER_SCORES}
                )
            del cut
    return [
        {"method": label}
        | means(found)
        | {"seconds": np.mean(seconds[label]), "speed": sum(seconds["higra"]) / sum(seconds[label])}
        for (label, _), found in scores.items()
    ]


def peers(run):
    """The default method and multicut beside higra and a grid. Timed."""
    for name, counts in PEER_COUNTS.items():
        rows = race(run.clips(name, **SETS.get(name, {})), contenders(counts))
        yield [{"set": name} | row for row in rows]


def all_methods(run):
    """Every method on Chen, and the chart accuracy.png. Timed."""
    entries = contenders(PEER_COUNTS["chen"])
    entries["higra on our contours"] = (higra_on_our_contours, [None])
    for label, method, parameters in (
        ("quality=1", "agglomerative", {"quality": 1}),
        ('contours="learned"', "agglomerative", {"contours": "learned"}),
        *((name, name, {}) for name in ("spectral", "gbh", "msp-mrf", "leiden")),
    ):
        entries[label] = (partial(ours, method, n_segments=100, **parameters), [None])
    entries["leiden, own count"] = (partial(ours, "leiden"), [None])
    entries["pgp"] = (partial(ours, "pgp", geodesic=True), [None, 100])
    rows = race(run.clips("chen"), entries)
    yield rows
    draw(rows, run.out / "accuracy.png")


def draw(rows, path):
    """Plot accuracy against time, for the methods that ran at about 100 segments."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        is_variant = any(word in row["method"] for word in ("own", "grid", "="))
        if abs(row["segments"] - 100) < 10 and not is_variant:
            place, is_peer = (row["seconds"], row["acc"]), "higra" in row["method"]
            axes.plot(*place, "s" if is_peer else "o", color="C1" if is_peer else "C0")
            axes.annotate(
                row["method"], place, (0, 6), textcoords="offset points", ha="center", size=8
            )
    axes.set(xscale="log", xlabel="Seconds a clip", ylabel="Accuracy (ACC), in percent")
    axes.set_title("Chen at about 100 segments, on two cores")
    axes.set_xticks([0.2, 0.5, 1, 2, 5, 10], ["0.2", "0.5", "1", "2", "5", "10"])
    axes.minorticks_off()
    axes.margins(x=0.15, y=0.12)
    figure.savefig(path, dpi=110)


def windows(run):
    """Chen in windows of 20 frames against whole clips, with their mirror images."""
    scores, window = {25: [], 50: [], 100: []}, 4 if run.trial else 20
    for clip in run.clips("chen"):
        for axes in ((), (2,)):
            video, truth = np.flip(np.asarray(clip.video), axes).copy(), np.flip(clip.truth, axes)
            whole = vg.segment(video)
            with tempfile.TemporaryDirectory() as folder:
                vg.segment_long(video, path := Path(folder, "r.h5"), window=window, n_segments=25)
                for count, rows in scores.items():
                    parts = vg.evaluate(vg.load_result(path).cut(count).volume(), truth)
                    one = vg.evaluate(whole.cut(count), truth)
                    rows.append(
                        {name: parts[name] for name in ("segments", "acc", "ue")}
                        | {f"{name}, whole": one[name] for name in ("acc", "ue")}
                    )
    yield [{"asked": count} | means(rows) for count, rows in scores.items()]


def match_contours(image, truths):
    crests = suppress_non_maxima(vg.detect_boundaries(image, "learned"))
    return contour_counts(crests, truths, np.arange(0.1, 0.95, 0.05))


def contours(run):
    """The contour network on BSDS500's validation images."""
    clips = list(run.clips("bsds500"))
    images = [clip.video[0] for clip in clips]
    truths = [[lines[0] for lines in clip.boundaries] for clip in clips]
    # A forked process would inherit the locks of earlier parts' threads, so each starts afresh.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        curve = Curve.from_counts(list(pool.map(match_contours, images, truths)))
    yield [{"images": len(clips), "ODS": curve.ods, "OIS": curve.oss, "AP": curve.ap}]


def superpixels(run):
    """Each kind of superpixel on microscopy: a cell's IoU with a perfect grouping of them.

    It takes 10 frames from the middle of each sequence.
    """
    table = {name: {"superpixels": name} for name in SUPERPIXELS}
    for path in run.files("cells/*.npz"):
        with np.load(path) as cells:
            middle = len(cells["masks"]) // 2
            frames, truth = (cells[name][middle:][: run.frames(10)] for name in ("images", "masks"))
        for name, options in SUPERPIXELS.items():
            graph = vg.build_graph(frames, **options)
            perfect = vg.best_grouping(graph.paint(np.arange(graph.n_nodes)), truth + 1)
            table[name][path.stem] = vg.evaluate(perfect, truth)["iou"]
    yield list(table.values())


PARTS = (things, rooms, fitted_score, peers, all_methods, windows, contours, superpixels)
