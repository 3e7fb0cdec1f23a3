"""Scene cuts found, and false ones, on clips joined in pairs and dressed as people save them."""

from itertools import pairwise, permutations

import cv2
import numpy as np

import vidgraph as vg
from vidgraph.builder import WORKING_PIXELS, working_size
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.video.pixels import resize

N_PAIRS = 210  # Every ordered pair of 15 clips.
PLAIN_CLIPS = ("davis-train/*.mp4", "davis/JPEGImages/480p/*", "chen/frames/*", "long/*.mp4")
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


def frames_of(path, run):
    video = vg.read_video(path)[: run.frames()]
    size = working_size(video.size, WORKING_PIXELS)
    return (resize(frame, size) for frame in video.rgb())


def share(pairs, dress):
    return 100 * float(np.mean([is_scene_cut(*dress(pair)) for pair in pairs]))


def cuts(run):
    """Scene cuts found, and false ones, under bars, noise and jumps in light.

    The detector's constants were chosen on every second clip of davis-train; the rest are held out.
    """
    paths, rows = run.files("davis-train/*.mp4"), []
    for half, chosen in {"chosen on": paths[::2], "held out": paths[1::2]}.items():
        clips = [list(frames_of(path, run)) for path in run.some(chosen)]
        joins = [[c[rng.integers(len(c))] for c in two] for two in permutations(clips, 2)]
        steps = [pair for clip in clips for pair in pairwise(clip)]
        joins, steps = ([p[i] for i in rng.permutation(len(p))[:N_PAIRS]] for p in (joins, steps))
        for name, dress in (DRESSES | JUMPS).items():
            found = {"cuts found (%)": share(joins, dress), "false cuts (%)": share(steps, dress)}
            rows.append({"clips": half, "footage": name} | found)
    yield rows
    rows = []
    for pattern in PLAIN_CLIPS:
        clips = (frames_of(path, run) for path in run.some(run.files(pattern)))
        found = [is_scene_cut(*pair) for clip in clips for pair in pairwise(clip)]
        rows.append({"clips": pattern.split("/")[0], "pairs": len(found), "false cuts": sum(found)})
    yield rows


PARTS = (cuts,)
