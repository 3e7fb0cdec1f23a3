"""File patterns in place of folders, and masks that find their frames by name."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vidgraph as vg
from vidgraph.video.cue_files import read_contours, read_superpixels
from vidgraph.video.pairing import masks_for

N = 6


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    (tmp_path / "run [1]").mkdir()
    monkeypatch.chdir(tmp_path / "run [1]")


def write(name, numbers=range(N), first=0):
    """Write pictures whose square has the value 10 + the frame's number."""
    for t in numbers:
        picture = np.pad(np.full((8, 8), 10 + t, np.uint8), 8)
        path = Path(name.format(t + first))
        path.parent.mkdir(exist_ok=True)
        np.save(path, picture) if path.suffix == ".npy" else Image.fromarray(picture).save(path)


def shown(frames):
    return [int(frame.max()) - 10 for frame in frames]


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_pattern_picks_one_sequence_from_a_folder(suffix):
    write(f"t{{}}.{suffix}", range(12))
    write(f"t{{}}_cp_masks.{suffix}", range(12))
    with pytest.raises(vg.InputError, match="pick one with a pattern"):
        vg.read_video(".")
    assert shown(vg.read_video(Path(f"t?.{suffix}").absolute())) == list(range(10))
    assert shown(vg.read_labels("*_masks.*")) == list(range(12))


def test_patterns_that_name_no_one_sequence():
    write("a/t{}.png"), write("b/t{}.png"), write("t[{}].png", [1]), write("t{}.png", [1], 0)
    for pattern, message in [("*/t?.png", "in a and b"), ("a/x*.png", "no image matches")]:
        with pytest.raises(vg.InputError, match=message):
            vg.read_video(pattern)
    assert vg.read_video("t[1].png").frame_names == ["t[1]"]


@pytest.mark.parametrize(
    ("frames", "masks"),
    [
        ("t{:03}.png", "m/t{:03}.png"),
        ("t{}_c1.png", "m/t{}_c1_cp4_masks.tif"),
        ("t{}_c1.png", "m/mask{}_v2.npy"),
    ],
)
@pytest.mark.parametrize("reading", [{}, {"stop": 5}, {"start": 1, "stride": 2}])
def test_masks_find_their_frames(frames, masks, reading):
    write(frames), write(masks, [0, 1, 3, 4, 5])
    video = vg.read_video("t*.png", **reading)
    if 2 in video.frame_numbers:
        with pytest.raises(vg.InputError, match=f"frame {video.frame_names[2]} .* has no mask"):
            vg.track(video, "m")
        write(masks, [2])
    for read in (masks_for(video, "m/*"), read_superpixels(Path("m"), video)):
        assert shown(read) == list(video.frame_numbers)


def test_a_tag_does_not_hide_that_the_first_mask_is_missing():
    write("t{}.png"), write("t{}_masks.png", range(1, N))
    with pytest.raises(vg.InputError, match="has no mask|count from"):
        masks_for(vg.read_video("t?.png", stop=N - 1), "*_masks.png")


def test_masks_may_be_counted_afresh_after_a_stride():
    write("t{}.png"), write("m/mask{}.png", range(3), 1)
    assert shown(masks_for(vg.read_video(".", stride=2), "m")) == [0, 1, 2]


def test_boolean_files_stay_boolean():
    write("t{}.png", [0])
    Image.fromarray(vg.read_labels("t0.png")[0] > 0).save("m.png")
    assert next(masks_for(vg.read_video("t0.png"), "m.png")).dtype == bool


def test_commands_take_patterns_and_spare_their_files(cli):
    write("t{}.tif"), write("t{}_masks.tif"), write("t{}_edges.png")
    cues = "--superpixels", "*_masks.tif", "--contours", "*_edges.png"
    assert cli("segment", "t?.tif", *cues, "--start", 2, "-o", "labels.tif")[::2] == (0, [])
    assert cli("evaluate", "labels.tif", "*_masks.tif")[::2] == (0, [])
    assert cli("track", "t?.tif", "*_masks.tif", "-o", "tracks.h5")[::2] == (0, [])
    assert cli("cut", "tracks.h5", "-o", "tracks.mp4")[::2] == (0, [])
    assert shown(255.01 * read_contours(Path("*_edges.png"), vg.read_video("t?.tif")[4:])) == [4, 5]
    for output in ("t1.tif", "t9.tif", "t1_masks.tif", "new_masks.tif", "./"):
        assert "input" in cli("track", "t?.tif", "*_masks.tif", "-o", output)[2][0]


@pytest.mark.parametrize("last", ["png", "bmp"])
@pytest.mark.parametrize("source", ["clip", "clip/t*"])
def test_youtube_vis_names_the_frames_files(source, last):
    write("clip/t{}.png", range(3)), write(f"clip/t{{}}.{last}", [3])
    vg.write_result(vg.segment(vg.read_video(source, start=1), n_segments=2), "r.h5")
    vg.write_result(vg.load_result("r.h5"), "r.json")
    names = json.loads(Path("r.json").read_text())["videos"][0]["file_names"]
    assert names == ["clip/t1.png", "clip/t2.png", f"clip/t3.{last}"]
