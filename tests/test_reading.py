import pickle
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import write_frames, write_movie
from PIL import Image, ImageDraw, ImageFilter

import vidgraph as vg


def close(video, frames, tolerance=6):
    found = np.asarray(video)
    return found.shape == frames.shape and np.abs(found.astype(float) - frames).mean() < tolerance


def test_one_scene_in_every_encoding(frames):
    grey = frames[:3, ..., 1]
    rgb = grey[..., None].repeat(3, 3)
    expected = vg.segment(grey, n_segments=12).volume()
    rgba = np.concatenate([rgb, np.full_like(rgb[..., :1], 255)], 3)
    twelve_bits = np.round(grey * (4095 / 255)).astype(np.uint16)
    for form in (
        rgb,
        rgba,
        twelve_bits,
        twelve_bits.astype(">u2"),
        grey / 255,
        np.float32(grey),
        grey.astype(int),
    ):
        assert (vg.segment(form, n_segments=12).volume() == expected).all()


def test_scale_is_fixed_per_clip_and_ignores_hot_pixels():
    video = np.tile(np.linspace(2000, 2200, 200).astype(np.uint16), (2, 200, 1))
    video[1] += 200
    video[0, 0, 0] = 65535
    first, second = vg.read_video(video).rgb()
    assert (first[1:].min(), second.max()) == (0, 255)
    assert first[1:].max() == second.min()


@pytest.mark.parametrize(
    ("matrix", "turns", "mirrored"),
    [
        ((0, 1, -1, 0), -1, False),
        ((-1, 0, 0, -1), 2, False),
        ((0, -1, 1, 0), 1, False),
        ((-1, 0, 0, 1), 0, True),
        ((0, 1, 1, 0), -1, True),
    ],
)
def test_rotation_tags(tmp_path, frames, matrix, turns, mirrored):
    path = write_movie(tmp_path / "phone.mp4", frames)
    content = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    shown = np.rot90(frames, turns, (1, 2))
    assert close(vg.read_video(path), shown[:, :, ::-1] if mirrored else shown)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_exif_orientation(tmp_path, frames, suffix):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.array(frames[0])).save(tmp_path / f"1.{suffix}", exif=exif, quality=95)
    assert close(vg.read_video(tmp_path), np.rot90(frames[:1], -1, (1, 2)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_variable_rate_with_b_frames(tmp_path, frames, suffix):
    pts = np.array([0, 1, 2, 7, 8, 20, 21, 40])
    path = write_movie(tmp_path / f"v.{suffix}", frames, pts=pts, options={"bf": "3", "crf": "12"})
    video = vg.read_video(path)
    assert close(video, frames)
    np.testing.assert_allclose(video.times, pts / 25, atol=0.002)
    part = vg.read_video(path, start=1, stop=7, stride=2)
    assert (np.asarray(part) == np.asarray(video)[1:7:2]).all()
    assert (video[-1] == np.asarray(video)[-1]).all()
    assert set(vg.build_graph(part, 20).node_values("source_frame")) == {1, 3, 5}


def test_stream_with_no_frame_count(tmp_path, frames):
    assert close(vg.read_video(write_movie(tmp_path / "raw.h264", frames)), frames)


def test_depth_is_kept(tmp_path):
    ramp = np.broadcast_to(np.linspace(0, 65535, 1024).astype(np.uint16)[:, None], (2, 16, 1024, 3))
    movie = write_movie(tmp_path / "deep.mkv", ramp, "ffv1", "yuv444p10le")
    assert len(np.unique(vg.read_video(movie)[0])) > 600
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(np.array(ramp[0], order="C")))
    assert (vg.read_video(tmp_path / "deep.png")[0] == ramp[0]).all()


def test_animated_gif_of_odd_size(tmp_path, frames):
    odd = frames[:, :77, :115]
    first, *rest = map(Image.fromarray, np.array(odd))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=100)
    assert close(vg.read_video(tmp_path / "a.gif"), odd)
    vg.write_result(vg.segment(tmp_path / "a.gif"), tmp_path / "overlay.mp4")
    overlay = vg.read_video(tmp_path / "overlay.mp4")
    assert (overlay.shape, overlay.fps) == ((8, 78, 116, 3), 10)


def test_folder_with_strays(tmp_path):
    levels = np.uint8(np.arange(12) * 20)[:, None, None] * np.ones((8, 8), np.uint8)
    folder = write_frames(tmp_path / "кадры 1", levels, "f{}.JPG")
    for stray in (".DS_Store", "._f1.png", "Thumbs.db", "notes.txt"):
        (folder / stray).write_text("x")
    assert close(vg.read_video(folder), levels[..., None], 1)
    vg.write_result(vg.segment(folder), tmp_path / "masks", folder)
    assert {path.name for path in (tmp_path / "masks").glob("*.png")} == {
        f"f{i}.png" for i in range(1, 13)
    }


def test_tiff_axes_decide(tmp_path):
    stack = np.random.default_rng(0).integers(0, 4096, (3, 2, 5, 12, 16)).astype(np.uint16)

    def read(array, axes=None, compression=None, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.tif"
        notes = (
            {"imagej": True, "metadata": {"axes": axes}} if axes else {"photometric": "minisblack"}
        )
        tifffile.imwrite(path, array, compression=compression, **notes)
        return np.asarray(vg.read_video(path, **options))

    assert (read(stack[:, 0, 0], compression="lzw") == stack[:, 0, 0, ..., None]).all()
    assert (read(stack[:, 0, :2], "TCYX") == np.moveaxis(stack[:, 0, :2], 1, 3)).all()
    assert (read(stack, "TZCYX", z="max", channels=[4])[..., 0] == stack.max(1)[:, 4]).all()
    assert (read(stack, "TZCYX", z=1, channels=[0, 3])[..., 1] == stack[:, 1, 3]).all()
    with pytest.raises(vg.InputError, match="--z"):
        read(stack, "TZCYX")
    with pytest.raises(vg.InputError, match="--channels"):
        read(stack[:, 0], "TCYX")
    for plane in stack[:, 0, 0]:
        tifffile.imwrite(tmp_path / "appended.tif", plane, append=True)
    assert (np.asarray(vg.read_video(tmp_path / "appended.tif"))[..., 0] == stack[:, 0, 0]).all()


def test_ambiguous_and_wrong_arrays(frames):
    assert vg.read_video(frames[0], axes="YXC").shape == (1, 80, 120, 3)
    for array, message in (
        (frames[0], "axes="),
        (np.moveaxis(frames, 3, 1), "axes"),
        (frames[:0], "pixel values"),
        (np.full((2, 8, 8), np.nan), "NaN"),
    ):
        with pytest.raises(vg.InputError, match=message):
            vg.build_graph(array)


def test_palette_masks_are_read_as_indices(tmp_path):
    ids = np.uint8([[0, 1], [2, 255]])
    image = Image.fromarray(ids)
    image.putpalette(bytes(range(256))[::-1] * 3)
    image.save(tmp_path / "m.png")
    assert (vg.read_labels(tmp_path) == ids).all()


def test_a_colour_has_one_id_in_every_file(tmp_path):
    colors = np.uint8([[(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)]])
    folder = write_frames(
        tmp_path / "m", [colors, colors[:, [0, 1, 1, 1, 1]], np.uint8([[255] * 5])]
    )
    ids = vg.read_labels(folder)[:, 0]
    assert len(set(ids[0])) == 5
    assert ids[:, 1].tolist() == [255] * 3


def test_soft_edges_are_refused_but_thin_strokes_are_not(tmp_path):
    image = Image.new("L", (80, 60))
    ImageDraw.Draw(image).ellipse((10, 10, 60, 45), 255)
    image.filter(ImageFilter.GaussianBlur(0.6)).save(tmp_path / "soft.png")
    with pytest.raises(vg.InputError, match="anti-aliased"):
        vg.read_labels(tmp_path / "soft.png")
    strokes = np.zeros((60, 80), np.uint8)
    strokes[2::3] = np.arange(1, 21)[:, None]
    Image.fromarray(strokes).save(tmp_path / "thin.png")
    assert (vg.read_labels(tmp_path / "thin.png") == strokes).all()


def test_palette_stacks_show_their_colours(tmp_path, frames):
    first, *rest = pages = [Image.fromarray(frame).quantize(64) for frame in frames[:3]]
    first.save(tmp_path / "v.tif", save_all=True, append_images=rest)
    assert np.array_equal(vg.read_video(tmp_path / "v.tif"), [p.convert("RGB") for p in pages])
    assert np.array_equal(vg.read_labels(tmp_path / "v.tif"), pages)


def test_a_rare_bright_spot_sets_the_scale():
    video = np.random.default_rng(0).normal(100, 3, (1, 512, 512)).astype(np.uint16)
    video[:, 50:54, 50:54] = 3000
    assert vg.read_video(video).levels[1, 0] >= 3000


def test_frames_by_index_in_any_order(tmp_path, frames):
    video = vg.read_video(write_movie(tmp_path / "v.mp4", frames))
    order = [0, 1, 5, 5, 2, -1, 3]
    assert np.array_equal([video[t] for t in order], np.asarray(video)[order])
    assert np.array_equal(pickle.loads(pickle.dumps(video))[4], video[4])


def truncate(path):
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    return path


def bad_input(name, folder, frames):
    path, long = folder / name, np.tile(frames, (4, 1, 1, 1))
    if name.startswith("text"):
        path.write_text("not a video\n" * 500)
    elif name == "empty":
        path.mkdir()
    elif name == "sizes":
        write_frames(path, [frames[0], frames[1, :50]])
    elif name == "broken":
        truncate(write_frames(path, frames, "{}.jpg") / "3.jpg")
    elif name.endswith(".tif"):
        tifffile.imwrite(
            path,
            long[..., 0],
            imagej="imagej" in name,
            metadata=None if "plain" in name else {"axes": "TYX"},
        )
        truncate(path)
    elif name.startswith("cut"):
        container = {"movflags": "faststart"} if "fast" in name else None
        truncate(
            write_movie(path, long, "mpeg4" if "avi" in name else "libx264", container=container)
        )
    return path


@pytest.mark.parametrize(
    "name",
    [
        "missing.mp4",
        "text.mp4",
        "text.txt",
        "text.tif",
        "text.npy",
        "text.h5",
        "text.png",
        "empty",
        "sizes",
        "broken",
    ]
    + [
        "cut.mp4",
        "cut-fast.mp4",
        "cut.mkv",
        "cut.avi",
        "cut.tif",
        "cut-imagej.tif",
        "cut-plain.tif",
    ],
)
def test_bad_input_gets_one_line(name, tmp_path, frames, cli):
    status, _, errors = cli(
        "segment", bad_input(name, tmp_path, frames), "-o", tmp_path / "out.npz"
    )
    assert status == 1
    assert len(errors) == 1
    assert name in errors[0]
    assert not (tmp_path / "out.npz").exists()
