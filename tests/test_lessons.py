"""The lessons run on a student's own video. Building the manual runs them on their own clip."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import write_movie
from matplotlib import pyplot

import vidgraph as vg

LESSONS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_one_line_switches_to_your_own_video(lesson, frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.close("all"))
    write_movie("mine.mp4", frames[:4, :, :64])
    switch = r"(?m)= vg.hard_clip.*# Or[^:]*: (.*)$"
    code, count = re.subn(switch, r"= \1", lesson.read_text("utf-8"))
    assert count == 1
    exec(code, names := {"__name__": "__main__"})
    assert names["video"].size == (80, 64)


def test_the_hard_clip_is_hard():
    clip, truth = np.asarray(vg.hard_clip()).astype(float), vg.hard_truth()
    assert (vg.hard_truth(3) == truth[:3]).all()
    assert [6 in frame for frame in truth] == [t != 7 for t in range(12)]
    sunlit = (truth == 2) & (np.arange(240) > 140)
    assert np.abs(clip[truth == 5].mean(axis=0) - clip[sunlit].mean(axis=0)).max() < 8
    assert clip[0, 125:135, 40:50].mean() < 0.6 * clip[sunlit].mean()
