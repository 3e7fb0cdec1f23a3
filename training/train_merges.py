"""Train the default method's merge score on generated clips.

python training/train_merges.py BSDS500_DIR vidgraph/features/merge_score.npz
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from moving_photographs import load_photographs, make_clip
from perceptron import fit

import vidgraph as vg
from vidgraph.algorithms.agglomeration import merge_stages
from vidgraph.algorithms.grouping import count_pairs, sum_rows
from vidgraph.features.merge_score import wrong_merge_chance
from vidgraph.features.region_pairs import N_FEATURES, pair_features, region_means, regions_of
from vidgraph.support.parallel import spread

PAIRS_PER_STAGE = 150


def example(frames, truths):
    """Return a clip's regions, and for each annotator how many voxels each has of each id."""
    graph = vg.build_graph(frames, quality=1)  # It scores better than at the default, even there.
    votes = []
    for truth in truths:
        node, region, count = count_pairs(graph.pixels.node_map, truth)
        column = np.unique(region, return_inverse=True)[1]
        votes.append(np.zeros((graph.n_nodes, column.max() + 1), np.float32))
        votes[-1][node, column] = count
    return regions_of(graph), votes


def generated_examples(bsds, repeats):
    photos = load_photographs(bsds)

    def make(seed):
        rng = np.random.default_rng(seed)
        return example(*make_clip(rng, photos, seed % len(photos), int(rng.choice([8, 16, 24]))))

    return spread(make, range(repeats * len(photos)))


def collect(layers, seed, job):
    """Merge one clip by the current score, and sample the pairs that are met on the way."""
    index, (regions, votes) = job
    rng = np.random.default_rng([seed, index])
    score = partial(wrong_merge_chance, layers=layers)
    samples, now = [], regions
    for stage in merge_stages(regions, score, size_power=0.5, pace=0.5, stop=12):
        chosen = rng.permutation(len(now.pairs))[:PAIRS_PER_STAGE]
        u, v = now.pairs[chosen].T
        differ = np.mean([tally[u].argmax(1) != tally[v].argmax(1) for tally in votes], axis=0)
        features = pair_features(
            now.pairs[chosen], region_means(now.node_sums), now.edge_sums[chosen]
        )
        samples.append(np.column_stack([features.T, differ]).astype(np.float32))
        now = now.merged(stage.labels)
        votes = [sum_rows(stage.labels, tally, len(now)) for tally in votes]
    return np.vstack(samples)


def train(examples, rounds=3, steps=3000):
    """Alternate merging and fitting, so that the score learns from the regions that it makes."""
    # The first round merges by colour and contour alone.
    layers = [np.zeros(shape, np.float32) for shape in ((4, N_FEATURES + 1), (4, 5), (1, 5))]
    layers[0][0, [0, 18, 19]] = 5, 0.5, 0.5
    layers[1][0, 0], layers[2][0, [0, -1]] = 1, (1, -6)
    samples = []
    for seed in range(rounds):
        samples = samples[-1:] + [
            np.vstack(spread(partial(collect, layers, seed), enumerate(examples)))
        ]
        layers = fit(np.vstack(samples), steps)
    return layers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    np.savez(arguments.output, *train(generated_examples(arguments.bsds, repeats=3)))


if __name__ == "__main__":
    main()
