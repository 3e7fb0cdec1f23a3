"""Train the score by which `propagate` follows an object, on generated clips and half of DAVIS.

python training/train_objects.py BSDS500_DIR DAVIS_DIR vidgraph/objects/object_score.npz
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from moving_photographs import FIRST_OBJECT, load_photographs, make_clip
from perceptron import fit

import vidgraph as vg
from vidgraph.objects.evidence import N_FEATURES
from vidgraph.objects.following import follow_objects
from vidgraph.objects.prompts import UNMARKED
from vidgraph.objects.propagation import N_SUPERPIXELS
from vidgraph.support.parallel import spread

TRAINING_CLIPS = ("bmx-trees", "dance-twirl", "drift-straight", "kite-surf")
N_GENERATED = 50


def real_examples(davis):
    """Yield (graph, share of each node in the object, the marked frame)."""
    for clip in vg.read_dataset("davis", davis, clips=TRAINING_CLIPS, scale=0.5):
        graph = vg.build_graph(clip.video, N_SUPERPIXELS)
        for key in (0, graph.n_frames // 2, graph.n_frames - 1):
            yield graph, graph.pool(clip.truth > 0), key


def generated_examples(bsds):
    photos = load_photographs(bsds)

    def make(seed):
        rng = np.random.default_rng([1, seed])
        frames, truths = make_clip(rng, photos, seed, 20)
        ids, counts = np.unique(truths[0, 0], return_counts=True)
        # Mostly an object that moves by itself, and sometimes a part of the scene.
        odds = (counts > 300) * (counts < 15000) * np.where(ids >= FIRST_OBJECT, 1, 0.04) + 1e-9
        graph = vg.build_graph(frames, N_SUPERPIXELS // 2)
        return graph, graph.pool(truths[0] == rng.choice(ids, p=odds / odds.sum())), 0

    return [e for e in spread(make, range(N_GENERATED)) if (e[1][e[0].frame == 0] > 0.5).any()]


def collect(layers, seed, job):
    """Follow one object with the current score, and sample nodes by their area."""
    index, (graph, inside, key) = job
    rng, samples = np.random.default_rng([seed, index]), []

    def observe(nodes, features):
        area = graph.node_values("area")[nodes]
        chance = area / (area @ inside[nodes] + 100)  # Small objects count as much as large.
        chosen = np.repeat(np.arange(len(area)), rng.poisson(25 * chance))
        samples.append(np.column_stack([features.T, inside[nodes]]).astype(np.float32)[chosen])

    follow_objects(graph, np.where(graph.frame == key, inside > 0.5, UNMARKED), layers, observe)
    return np.vstack(samples)


def train(examples, rounds=4):
    """Alternate following and fitting, so that the score learns to recover from its own slips."""
    # The first round trusts the flow alone.
    layers = [np.zeros(shape, np.float32) for shape in ((4, N_FEATURES + 1), (4, 5), (1, 5))]
    layers[0][[0, 1], [0, 1]] = layers[1][[0, 1], [0, 1]] = 1
    layers[2][0] = 6, -6, 0, 0, -1
    samples = []
    for seed in range(rounds):
        samples += spread(partial(collect, layers, seed), enumerate(examples))
        layers = fit(np.vstack(samples), 3000, hidden=(16, 8), noise=0.2)
    return layers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("bsds", "davis", "output"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    examples = [*real_examples(arguments.davis), *generated_examples(arguments.bsds)]
    np.savez(arguments.output, *train(examples))


if __name__ == "__main__":
    main()
