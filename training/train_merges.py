"""Train the merge score on generated and real clips.

python training/train_merges.py DATA_DIR vidgraph/features/merge_score.npz

DATA_DIR holds bsds500/, photos/ and davis-train/.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from moving_photographs import load_photographs, load_regions, make_clip
from numpy.lib.recfunctions import structured_to_unstructured
from perceptron import fit
from scipy.special import expit

import vidgraph as vg
from vidgraph.algorithms.agglomeration import merge_stages
from vidgraph.algorithms.grouping import count_pairs, count_rows, sum_rows
from vidgraph.algorithms.perceptron import read_perceptron
from vidgraph.features.merge_score import wrong_merge_chance
from vidgraph.features.region_pairs import FEATURES, pair_features, summarise
from vidgraph.features.region_sums import regions_of
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import resize_labels

PAIRS_PER_STAGE = 200
REAL_PAIRS_PER_STAGE = 1000  # Most of them have no label.
N_GENERATED, STEPS = 200, 1500
REAL_FRAMES, LABELLED_EVERY = 22, 7


def example(graph, truths):
    """Return a clip's regions and, for each truth, each node's voxels by id; 0 is unknown."""
    votes = []
    for truth in truths:
        node, region, count = count_pairs(graph.pixels.node_map, truth - 1)
        column = np.unique(region, return_inverse=True)[1]
        votes.append(np.zeros((graph.n_nodes, column.max(initial=0) + 2), np.float32))
        votes[-1][node, column + 1] = count
        votes[-1][:, 0] = count_rows(graph.pixels.node_map, graph.n_nodes) - votes[-1].sum(axis=1)
    return regions_of(graph), votes


def generated_examples(photographs):
    def make(seed):
        rng = np.random.default_rng(seed)
        n_frames = int(rng.choice([8, 16, 24]))
        frames, truths = make_clip(rng, photographs, seed % len(photographs), n_frames)
        # Poorer contours than the default's teach the score to do without them.
        return *example(vg.build_graph(frames, quality=1), truths), False

    return spread(make, range(N_GENERATED))


def real_examples(data):
    """The object's mask is known in every frame, and the scene's regions in one of seven."""

    def make(job):
        path, start = job
        graph = vg.build_graph(vg.read_video(path, start=start, stop=start + REAL_FRAMES))
        (masks,) = np.load(path.with_suffix(".npz")).values()
        inside = masks[start : start + REAL_FRAMES] > 0
        truths = [inside.astype(np.int32) + 1]
        for t in range(0, len(inside), LABELLED_EVERY):
            wholes = load_regions(data / "photos", f"davis-{path.stem}-{start + t:05d}")[1]
            truths.append(np.zeros(inside.shape, np.int32))
            truths[-1][t] = np.where(inside[t], 256, resize_labels(wholes, inside.shape[1:]))
        regions, votes = example(graph, truths)
        for t, tally in zip(range(0, len(inside), LABELLED_EVERY), votes[1:], strict=True):
            tally[graph.frame != t] = 0  # The other frames must not outvote it as unknown.
        return regions, votes, True

    paths = sorted((data / "davis-train").glob("*.mp4"))
    return spread(make, [(p, s) for p in paths for s in (0, 35) if s + 10 < len(vg.read_video(p))])


def disagreement(votes, pairs, real):
    """Return the share of the truths that part each pair, among those that know both regions."""
    u, v = np.array([tally.argmax(axis=1)[pairs.T] for tally in votes]).swapaxes(0, 1)
    known = (u > 0) & (v > 0)
    if real:  # The mask's background is many things, so it cannot tell that two regions are one.
        known[0] &= (u[0] > 1) | (v[0] > 1)
    with np.errstate(invalid="ignore"):
        return (known & (u != v)).sum(axis=0) / known.sum(axis=0)


def collect(score, job):
    """Merge one clip by the current score, and sample the pairs that are met on the way."""
    index, (now, votes, real) = job
    rng, samples = np.random.default_rng([0, index]), []
    for stage in merge_stages(now, score, size_power=0.5, pace=0.5, stop=8):
        chosen = rng.permutation(len(now.pairs))[
            : REAL_PAIRS_PER_STAGE if real else PAIRS_PER_STAGE
        ]
        features = pair_features(now.pairs[chosen], summarise(now.nodes), now.edges[chosen])
        rows = [structured_to_unstructured(features), disagreement(votes, now.pairs[chosen], real)]
        samples.append(np.column_stack(rows).astype(np.float32))
        now = now.merged(stage.labels)
        votes = [sum_rows(stage.labels, tally, len(now), np.float32) for tally in votes]
    found = np.vstack(samples)
    return found[~np.isnan(found[:, -1])]


def train(generated, real, start):
    """Go on from the model `start`, which is half of each target.

    It generalises better to real scenes than a model fitted afresh to these labels.
    """
    score = partial(wrong_merge_chance, model=start)
    parts = [spread(partial(collect, score), enumerate(clips)) for clips in (generated, real)]
    samples = np.vstack([*parts[0], *parts[1]])
    before = expit(start.log_odds(dict(zip(FEATURES, samples.T, strict=False))))
    samples[:, -1] = (samples[:, -1] + before) / 2
    return fit(FEATURES, samples, STEPS, noise=0.03, start=start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    generated = generated_examples(load_photographs(arguments.data / "bsds500"))
    start = read_perceptron(Path(__file__).with_name("merge_score_start.npz"))
    train(generated, real_examples(arguments.data), start).save(arguments.output)


if __name__ == "__main__":
    main()
