"""Scene cuts found, and false ones, on clips joined in pairs and dressed as people save them.

python benchmarks/cuts.py DATA_DIR [PAIRS]

The detector's constants were chosen on every second clip of davis-train; the rest are held out.
"""

import sys
from itertools import pairwise, permutations
from pathlib import Path

import cv2
import numpy as np

import vidgraph as vg
from vidgraph.builder import WORKING_PIXELS, working_size
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.support.spreadsheets import markdown
from vidgraph.video.pixels import resize

rng = np.random.default_rng(0)


def as_bytes(frame):
    return frame.round().clip(0, 255).astype(np.uint8)


def between_bars(pair, fill):
    """Show each frame's middle between side bars (a phone's 9:16, or 4:3), or in a letterbox."""
    height, width = pair[0].shape[:2]
    rows, columns = [(0, 0.34), (0, 0.125), (0.13, 0), (0.2, 0.2)][rng.integers(4)]
    y, x = round(rows * height), round(columns * width)
    window = np.s_[y : height - y, x : width - x]
    grey, dressed = rng.integers(60, 256), []
    for t, frame in enumerate(pair):
        canvas = np.full_like(frame, grey if fill == "grey" else 0)
        if fill == "blurred":
            canvas = cv2.GaussianBlur(resize(frame[window][40:-40], (height, width)), (0, 0), 10)
        canvas[window] = frame[window]
        if fill == "logo":
            cv2.putText(canvas, "TV", (4, 24), 0, 0.9, (255, 220, 0), 2)
            cv2.putText(canvas, f"12:0{t}", (width - 52, height - 8), 0, 0.55, (255,) * 3)
        dressed.append(canvas)
    return dressed


def dark(pair):
    gain, noise = rng.uniform(0.1, 0.3), rng.uniform(2, 8)
    return [as_bytes(gain * f + noise * rng.standard_normal(f.shape, np.float32)) for f in pair]


def relit(pair, gain=1.0, offset=0.0, gamma=1.0):
    """Change the light of the second frame, or as often of the first."""
    changed = as_bytes(255 * (pair[1] / np.float32(255)) ** gamma * gain + offset)
    return [pair[0], changed][:: rng.choice([1, -1])]


DRESSES = {
    "plain": list,
    "black bars": lambda pair: between_bars(pair, "black"),
    "grey bars": lambda pair: between_bars(pair, "grey"),
    "bars with a logo": lambda pair: between_bars(pair, "logo"),
    "blurred bars": lambda pair: between_bars(pair, "blurred"),
    "dark and noisy": dark,
}
JUMPS = {
    "dimming": lambda pair: relit(pair, rng.uniform(0.25, 0.8)),
    "flash": lambda pair: relit(pair, rng.uniform(1.2, 2.2), rng.uniform(0, 60)),
    "white balance": lambda pair: relit(pair, rng.uniform(0.65, 1.35, 3)),
    "gamma": lambda pair: relit(pair, gamma=2 ** rng.uniform(-1, 1)),
}


def frames_of(path):
    video = vg.read_video(path)
    size = working_size(video.size, WORKING_PIXELS)
    return (resize(frame, size) for frame in video.rgb())


def share(pairs, dress):
    return 100 * float(np.mean([is_scene_cut(*dress(pair)) for pair in pairs]))


def main(data, n_pairs=210):
    paths, rows = sorted((data / "davis-train").glob("*.mp4")), []
    for half, chosen in {"chosen on": paths[::2], "held out": paths[1::2]}.items():
        clips = [list(frames_of(path)) for path in chosen]
        cuts = [[c[rng.integers(len(c))] for c in two] for two in permutations(clips, 2)]
        steps = [pair for clip in clips for pair in pairwise(clip)]
        cuts, steps = ([p[i] for i in rng.permutation(len(p))[:n_pairs]] for p in (cuts, steps))
        for name, dress in (DRESSES | JUMPS).items():
            found = {"cuts found (%)": share(cuts, dress), "false cuts (%)": share(steps, dress)}
            rows.append({"clips": half, "footage": name} | found)
    print(markdown(rows))
    whole = {
        "davis-train": paths,
        "davis": sorted((data / "davis/JPEGImages/480p").iterdir()),
        "chen": sorted((data / "chen/frames").iterdir()),
        "long": sorted((data / "long").glob("*.mp4")),
    }
    for name, clips in whole.items():
        cuts = [is_scene_cut(*pair) for clip in clips for pair in pairwise(frames_of(clip))]
        print(f"{name}: {sum(cuts)} false cuts in {len(cuts):,} pairs of frames")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
