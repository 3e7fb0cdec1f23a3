"""How well and how fast `vg.track` links masks: of real cells, and of generated cells and walkers.

The real sequences are `.npz` files with `images`, `masks` under their track ids, and (track,
parent) rows as `parents`. Every frame's ids are shuffled and some masks removed. A link joins an
instance to the last instance of its track or, failing that, of an ancestor. Errors are wrong plus
missing links. A division is right when the mother and all daughters are.
"""

import resource
import time
from collections import Counter

import numpy as np

import vidgraph as vg
from benchmarks.generated import as_detected, grow, walkers
from vidgraph.samples.cells import Culture

CULTURES = {
    "slow": Culture(100, speed=0.15),
    "crowded": Culture(100, cover=0.6),
    "fast": Culture(100, radius=5, cover=0.08, speed=1.2),
    "jolted stage": Culture(100, radius=5, drift=1.5),
    "swimming": Culture(100, radius=4, cover=0.04, speed=2.5, persistence=0.95, cycle=100),
}


def predecessors(frames, tracks, parents):
    """Return each instance's link back, as the earlier instance's row, or -1."""
    before, latest = np.full(len(frames), -1), {}
    for t in np.unique(frames):
        rows = np.flatnonzero(frames == t)
        for row in rows:
            ancestor = tracks[row]
            while ancestor not in latest and parents.get(ancestor):
                ancestor = parents[ancestor]
            before[row] = latest.get(ancestor, -1)
        latest.update(zip(tracks[rows], rows, strict=True))
    return before


def score(tracks, masks, truth, parents):
    """Count links, errors and divisions."""
    graph = tracks.graph
    true_ids = np.zeros(graph.n_nodes, int)
    for t in np.unique(graph.frame):
        true_of = np.zeros(int(masks[t].max()) + 1, int)
        true_of[masks[t]] = truth[t]
        true_ids[graph.nodes_in(t)] = true_of[graph.node_values("original_id")[graph.nodes_in(t)]]
    found = predecessors(graph.frame, tracks.labels, tracks.parents)
    wanted = predecessors(graph.frame, true_ids, parents)
    wrong = np.append(found[found != wanted], wanted[found != wanted])
    ours, true = (np.flatnonzero(np.bincount(each[each >= 0]) > 1) for each in (found, wanted))
    return Counter(
        links=int((wanted >= 0).sum()),
        errors=int((wrong >= 0).sum()),
        divisions=len(true),
        claimed=len(ours),
        right=len(np.setdiff1d(ours, wrong)),
    )


def track_and_score(images, truth, parents, missed=0.02):
    masks = as_detected(truth, missed)
    return score(vg.track(images, masks, divisions=bool(parents)), masks, truth, parents)


def row(name, counts):
    both = counts["divisions"] + counts["claimed"]
    return {
        "sequence": name,
        "links": counts["links"],
        "errors in 1,000": 1000 * counts["errors"] / counts["links"],
        "divisions": counts["divisions"],
        "division F1": 2 * counts["right"] / both if both else "",
    }


def tracking(run):
    """Errors in the links and divisions of `track`."""
    scores = {}
    for path in run.files("cells/*.npz"):
        with np.load(path) as data:
            images, truth, parents = data["images"], data["masks"], dict(data["parents"].tolist())
        for stride in (1, 3):
            kept = slice(0, run.frames(), stride)
            name = f"{path.stem}, stride {stride}"
            scores[name] = track_and_score(images[kept], truth[kept], parents)
    scores["all real"] = sum(scores.values(), Counter())
    for seed, (name, culture) in enumerate(run.some(CULTURES.items()), 100):
        scores[f"cells, {name}"] = track_and_score(*grow(culture, run.frames(40), seed))
    scores["walkers, slow"] = track_and_score(*walkers(20, run.frames(80), 0.25, 100), missed=0.05)
    scores["walkers, fast"] = track_and_score(*walkers(40, run.frames(50), 0.9, 101), missed=0.05)
    yield [row(name, counts) for name, counts in scores.items()]


def time_culture(n_cells, n_frames):
    vg.track(*vg.sample_cells()[:2])  # It may compile.
    images, truth, parents = grow(Culture(n_cells, radius=6, cover=0.25, cycle=200), n_frames, 0)
    masks = as_detected(truth, 0.02)
    wall, cpu = time.perf_counter(), time.process_time()
    tracks = vg.track(images, masks)
    cost = {"seconds": time.perf_counter() - wall, "CPU seconds": time.process_time() - cpu}
    cost["peak GiB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # From KiB.
    return row(f"{n_cells:,} cells in {images.shape}", score(tracks, masks, truth, parents)) | cost


def tracking_time(run):
    """`track` on 100 frames of up to 10,000 cells, at one density. Timed.

    The peak is that of the process so far, and includes the arrays, so run this part alone.
    """
    counts = (20, 50) if run.trial else (1000, 10000)
    yield [time_culture(n_cells, run.frames(100)) for n_cells in counts]


PARTS = (tracking, tracking_time)
