"""Run a preset on the eight mirror images of Chen, to tell real effects from chance.

python benchmarks/mirrors.py DATA_DIR PRESET [-m LABEL ...]

A clip that is flipped left to right, upside down or in time is as hard as before, but ties and near
ties fall differently. So the spread over the copies is the scatter of a score.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.experiments.presets import PRESETS
from vidgraph.support.spreadsheets import markdown

SCORES = ("acc", "ue", "br", "bp")


def mirrored(clip, steps):
    """Return a fully annotated clip, reversed along the axes (t, y, x) whose step is -1."""
    view = tuple(slice(None, None, step) for step in steps)
    frames, truth = (np.asarray(volume)[view].copy() for volume in (clip.video, clip.truth))
    return replace(clip, video=vg.read_video(frames), truths=[truth])


def cell(scores):
    return " / ".join(f"{score:.2f}" for score in scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("preset", choices=[name for name in PRESETS if name.startswith("le2016")])
    parser.add_argument("-m", "--method", action="append", help="by default all of the preset's")
    arguments = parser.parse_args()
    preset = PRESETS[arguments.preset]
    methods = {label: preset["methods"][label] for label in arguments.method or preset["methods"]}
    clips = list(vg.read_dataset("chen", arguments.data / "chen"))
    summaries = [
        vg.benchmark([mirrored(c, steps) for c in clips], **preset | {"methods": methods}).summary
        for steps in product((1, -1), repeat=3)
    ]
    rows = []
    for copies in zip(*summaries, strict=True):
        scores = np.array([[copy[name] for name in SCORES] for copy in copies])
        rows.append(
            {name: copies[0][name] for name in ("method", "level")}
            | {"segments": np.mean([copy["segments"] for copy in copies])}
            | {"as given": cell(scores[0]), "mean": cell(scores.mean(axis=0))}
            | {"deviation": cell(scores.std(axis=0, ddof=1)), "each ACC": cell(scores[:, 0])}
        )
    print(markdown(rows))


if __name__ == "__main__":
    main()
