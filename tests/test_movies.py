"""Video files as cameras, pipes, editors and bad disks leave them."""

import io
import pickle
from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import write_movie
from PIL import Image

import vidgraph as vg
from vidgraph.video import movies

N_FRAMES = 40


@pytest.fixture(scope="module")
def counting():
    """Frames whose top rows show their number, over noise that gives each packet some size."""
    frames = np.random.default_rng(0).integers(0, 255, (N_FRAMES, 48, 64, 3), np.uint8)
    frames[:, :32] = 6 * np.arange(N_FRAMES)[:, None, None, None]
    return frames


def numbers(source, **options):
    return [round(frame[:16].mean() / 6) for frame in vg.read_video(source, **options)]


def remux(source, target, keep=lambda number: True, shift=0, tags=None, format=None):
    with av.open(str(source)) as old, av.open(target, "w", format) as new:
        track = new.add_stream_from_template(old.streams.video[0])
        track.metadata.update(tags or {})
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size and keep(number):
                ticks = int(shift / packet.time_base)
                packet.pts, packet.stream = packet.pts + ticks, track
                packet.dts = None if packet.dts is None else packet.dts + ticks
                new.mux(packet)
    return target


class Pipe:
    """A file that cannot be rewound."""

    def __init__(self):
        self.content = io.BytesIO()
        self.write = self.content.write


GOP = {"g": "10", "sc_threshold": "0"}
KINDS = {
    "h264.mkv": ("libx264", "yuv420p", GOP, None),
    "h264.ts": ("libx264", "yuv420p", GOP, None),
    "h264.flv": ("libx264", "yuv420p", GOP, None),
    "h264.avi": ("libx264", "yuv420p", GOP, None),
    "first.mp4": ("libx264", "yuv420p", GOP, {"movflags": "faststart"}),
    "parts.mp4": ("libx264", "yuv420p", GOP, {"movflags": "frag_keyframe+empty_moov"}),
    "vp8.webm": ("libvpx", "yuv420p", {"g": "10", "keyint_min": "10", "b": "1M"}, None),
    "wmv2.wmv": ("wmv2", "yuv420p", {"g": "10", "b": "1M"}, {"packet_size": "200"}),
    "mpeg2.mxf": ("mpeg2video", "yuv420p", {"g": "1", "b": "1M"}, None),
    "mjpeg.avi": ("mjpeg", "yuvj420p", None, None),
    "raw.y4m": ("rawvideo", "yuv420p", None, None),
    "moving.png": ("apng", "rgb24", None, None),
}


def movie(folder, frames, kind):
    codec, pix_fmt, options, container = KINDS[kind]
    path = folder / kind.replace(".png", ".apng")
    write_movie(path, frames, codec, pix_fmt, options=options, container=container)
    return path.rename(folder / kind)


@pytest.mark.parametrize("kind", KINDS)
def test_whole_files_give_every_frame_at_its_time(tmp_path, counting, kind):
    path = movie(tmp_path, counting, kind)
    assert numbers(path) == list(range(N_FRAMES))
    np.testing.assert_allclose(vg.read_video(path).times, np.arange(N_FRAMES) / 25, atol=1e-6)
    part = vg.read_video(path, start=1, stop=7, stride=2)
    np.testing.assert_allclose(part.times, [0.04, 0.12, 0.2])
    assert part.calibration.interval == pytest.approx(0.08)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", ["cut", "hole"])
def test_lost_frames_are_refused_but_those_before_are_read(tmp_path, counting, kind, damage):
    path = movie(tmp_path, counting, kind)
    content = path.read_bytes()
    at, lost = len(content) * 7 // 10, len(content) // 8
    path.write_bytes(content[:at] + (bytes(lost) + content[at + lost :]) * (damage == "hole"))
    with pytest.raises(vg.InputError, match=f"{kind}.*truncated or damaged"):
        numbers(path)
    assert numbers(path, stop=3) == [0, 1, 2]


def test_a_cut_gif_is_refused(tmp_path, counting):
    first, *rest = map(Image.fromarray, counting[:6])
    first.save(path := tmp_path / "a.gif", save_all=True, append_images=rest)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(vg.InputError, match="truncated"):
        numbers(path)


@pytest.mark.parametrize(
    ("kind", "format"),
    [("mjpeg.avi", "avi"), ("h264.mkv", "matroska"), ("wmv2.wmv", "asf"), ("mpeg2.mxf", "mxf")],
)
def test_a_pipe_and_an_inherited_duration_are_no_truncation(tmp_path, counting, kind, format):
    source, tags = movie(tmp_path, counting, kind), {"DURATION": "02:00:00.000"}
    pipe = remux(source, Pipe(), lambda number: number < 20, tags=tags, format=format)
    source.write_bytes(pipe.content.getvalue())
    assert numbers(source) == list(range(20))
    assert vg.read_video(source).length_hint == 20


def test_late_times_make_no_long_video(tmp_path, counting):
    late = remux(movie(tmp_path, counting, "h264.mkv"), str(tmp_path / "late.mkv"), shift=600)
    video = vg.read_video(late)
    assert (video.length_hint, video.times[0], video.fps) == (N_FRAMES, 0, 25)


@pytest.mark.parametrize("shift", [0, 1.6, 100])
def test_joined_streams_run_on(tmp_path, counting, shift):
    first = movie(tmp_path, counting, "h264.ts")
    second = remux(first, tmp_path / "second.ts", shift=shift)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert numbers(first) == 2 * list(range(N_FRAMES))
    assert (np.diff(vg.read_video(first).times) > 0.039).all()
    assert vg.read_video(first).fps == 25


@pytest.mark.parametrize("kind", ["vp8.webm", "h264.mkv", "h264.ts"])
def test_a_start_between_keyframes(tmp_path, counting, kind):
    source = movie(tmp_path, counting, kind)
    late = remux(source, str(tmp_path / f"late-{kind}"), lambda number: number >= 3)
    assert numbers(late) == list(range(10, N_FRAMES))


def test_sound_is_no_picture_and_may_outlast_it(tmp_path, counting):
    def with_sound(name, codec, pix_fmt, n_frames, disposition=0):
        with av.open(str(tmp_path / name), "w") as file:
            sound, track = file.add_stream("aac", 8000, layout="mono"), file.add_stream(codec, 25)
            cctx = track.codec_context
            cctx.height, cctx.width, cctx.pix_fmt = 48, 64, pix_fmt
            track.disposition = disposition
            for frame in [*map(av.VideoFrame.from_ndarray, counting[:n_frames]), None]:
                file.mux(track.encode(frame))
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 40000), "f4"), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            file.mux(sound.encode(silence) + sound.encode())
        return tmp_path / name

    assert numbers(with_sound("a.mkv", "libx264", "yuv420p", 5)) == [0, 1, 2, 3, 4]
    cover = av.stream.Disposition.attached_pic.value
    with pytest.raises(vg.InputError, match="holds no video"):
        vg.read_video(with_sound("song.mp4", "png", "rgb24", 1, cover))


def test_counting_decodes_nothing(tmp_path, counting, monkeypatch):
    video = vg.read_video(movie(tmp_path, counting, "first.mp4"))
    monkeypatch.delattr(movies, "_frames")
    assert (len(video), video.levels[1, 0], video.times[-1]) == (N_FRAMES, 255, 1.56)


def test_threads_give_the_same_frames_and_errors(tmp_path, counting, monkeypatch):
    path = movie(tmp_path, counting, "first.mp4")
    monkeypatch.setenv("VIDGRAPH_THREADS", "1")
    alone = np.asarray(vg.read_video(path))
    monkeypatch.setenv("VIDGRAPH_THREADS", "4")
    video = vg.read_video(path)
    next(iter(video))  # An abandoned pass.
    assert np.array_equal(pickle.loads(pickle.dumps(video)), alone)
    content = bytearray(path.read_bytes())
    content[-6000:-2000] = bytes(4000)
    path.write_bytes(content)
    with pytest.raises(vg.InputError, match="damaged"):
        numbers(path)


@pytest.mark.parametrize("suffix", ["webp", "png"])
def test_animations_keep_their_times(tmp_path, counting, suffix):
    first, *rest = map(Image.fromarray, counting[:4])
    path, durations = tmp_path / f"a.{suffix}", [100, 300, 200, 100]
    first.save(path, save_all=True, append_images=rest, duration=durations, lossless=True)
    video = vg.read_video(path)
    assert np.array_equal(video, counting[:4])
    assert np.array_equal(video[2], counting[2])
    np.testing.assert_allclose(video.times, [0, 0.1, 0.4, 0.6])


def tagged(path, yuv, pix_fmt="yuv444p", **tags):
    """Write one frame of a flat Y, U and V, with these tags."""
    with av.open(str(path), "w") as file:
        track = file.add_stream("ffv1", 25)
        cctx = track.codec_context
        cctx.height, cctx.width, cctx.pix_fmt = 16, 32, pix_fmt
        for name, value in tags.items():
            setattr(track.codec_context, name, value)
        planes = np.round(yuv).astype("u1" if pix_fmt == "yuv444p" else "<u2")
        frame = av.VideoFrame(32, 16, pix_fmt)
        for plane, value in zip(frame.planes, planes, strict=True):
            plane.update(np.full(plane.buffer_size // value.itemsize, value))
        file.mux(track.encode(frame) + track.encode())
    return path


def to_yuv(rgb, red, blue):
    """Limited-range 8-bit YUV of RGB from 0 to 1, by a matrix's weights of red and blue."""
    y = np.dot(rgb, [red, 1 - red - blue, blue])
    u, v = (rgb[2] - y) / (2 - 2 * blue), (rgb[0] - y) / (2 - 2 * red)
    return np.array([16 + 219 * y, 128 + 224 * u, 128 + 224 * v])


RED = np.array([200, 40, 40])
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)


@pytest.mark.parametrize(("tag", "weights"), [(1, BT709), (6, BT601), (9, BT2020), (0, BT601)])
def test_colour_matrices(tmp_path, tag, weights):
    path = tagged(tmp_path / "a.mkv", to_yuv(RED / 255, *weights), colorspace=tag)
    np.testing.assert_allclose(vg.read_video(path)[0][0, 0], RED, atol=2)


def test_an_unusual_matrix_is_named(tmp_path):
    with pytest.raises(vg.InputError, match="a.mkv.*bt2020c"):
        numbers(tagged(tmp_path / "a.mkv", [100, 100, 100], colorspace=10))


def test_hdr_is_mapped_to_its_usual_colours(tmp_path):
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    light = (to_2020 @ ((RED / 255 + 0.055) / 1.055) ** 2.4 * 203 / 10_000) ** 0.1593
    pq = ((0.8359 + 18.8516 * light) / (1 + 18.6875 * light)) ** 78.8438
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 16}
    path = tagged(tmp_path / "a.mkv", 4 * to_yuv(pq, *BT2020), "yuv444p10le", **tags)
    np.testing.assert_allclose(next(vg.read_video(path).rgb())[0, 0], RED, atol=12)


def test_overlay_keeps_colour_and_aspect_and_starts_at_once(tmp_path):
    with av.open(str(tmp_path / "wide.mp4"), "w") as file:
        track = file.add_stream("libx264", 25)
        cctx = track.codec_context
        cctx.height, cctx.width = 32, 48
        track.codec_context.sample_aspect_ratio = Fraction(4, 3)
        red = av.VideoFrame.from_ndarray(np.full((32, 48, 3), RED, np.uint8))
        file.mux(track.encode(red) + track.encode())
    graph = vg.build_graph(tmp_path / "wide.mp4", 4)
    bare = vg.Segmentation(graph, np.zeros(graph.n_nodes, int), background=0)
    vg.write_result(bare, path := tmp_path / "overlay.mp4")
    np.testing.assert_allclose(vg.read_video(path)[0][16, 24], RED, atol=5)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    with av.open(str(path)) as file:
        track = file.streams.video[0]
        assert track.sample_aspect_ratio == Fraction(4, 3)
        cctx = track.codec_context
        assert 2 not in (cctx.colorspace, cctx.color_primaries, cctx.color_trc)  # Unspecified.


@pytest.mark.parametrize("lost", [1, 48 * 64 * 3 // 2, 48 * 64 * 3 // 2 + 3])
def test_a_y4m_cut_inside_its_last_frame_or_marker_is_refused(tmp_path, counting, lost):
    path = movie(tmp_path, counting[:5], "raw.y4m")
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(vg.InputError, match="truncated or damaged near frame 4"):
        numbers(path)
    assert numbers(path, stop=4) == [0, 1, 2, 3]


def pq_signal(nits):
    light = (nits / 10_000) ** 0.1593
    return ((0.8359 + 18.8516 * light) / (1 + 18.6875 * light)) ** 78.8438


@pytest.mark.parametrize(
    ("transfer", "signals"),
    [
        (16, pq_signal(np.array([44, 203, 300, 600, 1000, 4000]))),
        (18, [0.4689, 0.75, 0.8, 0.85, 0.9, 1]),
    ],
)
def test_hdr_keeps_its_mid_tones_and_its_highlights(tmp_path, transfer, signals):
    tags, greys = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}, []
    for signal in signals:
        path = tagged(tmp_path / "a.mkv", [64 + 876 * signal, 512, 512], "yuv444p10le", **tags)
        greys.append(int(next(vg.read_video(path).rgb())[0, 0, 1]))
    assert greys[0] == pytest.approx(128, abs=2)  # 44 nits, where white has 203.
    assert (np.diff(greys) > 1).all()


@pytest.mark.parametrize("bits", [9, 10, 12, 14, 16])
def test_deep_grey_keeps_its_counts(tmp_path, bits):
    for count in (3, 500, 2**bits - 1):
        video = vg.read_video(tagged(tmp_path / "a.mkv", [count], f"gray{bits}le"))
        assert (video[0] == count).all()


def test_tags_need_not_be_utf_8(tmp_path, counting):
    path = write_movie(tmp_path / "a.mov", counting)
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(vg.read_video(path)) == len(counting)
