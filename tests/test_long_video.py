import threading
import time
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import write_frames, write_movie
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as photos

import vidgraph as vg
from vidgraph.pipeline import jobs
from vidgraph.streaming import hierarchy, long_video
from vidgraph.streaming.windows import read_windows, window_spans


@given(st.integers(1, 300), st.integers(1, 5), st.integers(0, 30))
def test_windows_cover_every_frame(n_frames, overlap, extra):
    spans = window_spans(n_frames, 2 * overlap + extra, overlap)
    assert [*spans[0], *(t for span in spans[1:] for t in span[overlap:])] == list(range(n_frames))
    assert all(len(span) <= 2 * overlap + extra for span in spans)
    assert all(len(span) > overlap for span in spans[1:])


@pytest.fixture(scope="module")
def walk():
    return np.asarray(vg.sample_clip(82, (80, 120))), vg.sample_truth(82, (80, 120))


@pytest.fixture(scope="module")
def across_ten_windows(walk, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "r.h5"
    assert vg.segment_long(walk[0], path, window=10, n_superpixels=150).n_windows == 10
    return vg.load_result(path)


@pytest.mark.parametrize("count", [12, 30])
def test_an_object_keeps_its_id_across_the_seams(across_ten_windows, walk, count):
    labels, truth = across_ten_windows.cut(count).volume(), walk[1]
    assert labels.max() == count
    # The last object is in front, so it stays in view. Its first ids must still cover it.
    first = np.unique(labels[0][truth[0] == 4], return_counts=True)
    own = first[0][first[1] > 0.5 * np.bincount(labels[0].ravel())[first[0]]]
    assert np.isin(labels[-1][truth[-1] == 4], own).mean() > 0.7


def test_by_default_a_frame_has_as_many_segments_as_in_a_short_clip(across_ten_windows, walk):
    def per_frame(result):
        return np.mean([len(np.unique(frame)) for frame in result.frames()])

    short = vg.segment(walk[0][36:46], n_superpixels=150)
    assert per_frame(across_ten_windows) == pytest.approx(per_frame(short), rel=0.15)


@pytest.mark.parametrize("overlap", [1, 2])
def test_seams_have_the_edges_of_the_whole_clip(tmp_path, frames, overlap):
    # With this count, every node is a leaf.
    options = {"n_superpixels": 20, "contours": "learned", "flow": "none", "n_segments": 1000}
    done = vg.segment_long(frames, tmp_path / "r.h5", window=4, overlap=overlap, **options)
    whole = vg.segment(frames, **options)
    assert (vg.read_labels(tmp_path / "r.h5") == whole.volume()).all()
    ours, expected = (g.to_scipy("contact") for g in (done.region_graph, whole.region_graph()))
    assert np.allclose(ours.toarray(), expected.toarray())


def test_a_table_too_large_for_memory_is_merged_in_parts(tmp_path, walk, monkeypatch):
    sizes, real = [], vg.Agglomerative.hierarchy

    def watched(self, regions, *rest):
        sizes.append(len(regions) if regions.nodes["n_nodes"].max() > 1 else 0)
        return real(self, regions, *rest)

    monkeypatch.setattr(vg.Agglomerative, "hierarchy", watched)
    monkeypatch.setattr(hierarchy, "MOST_REGIONS", 320)
    vg.segment_long(walk[0][:42], tmp_path / "r.h5", window=7, n_superpixels=100)
    result = vg.load_result(tmp_path / "r.h5")
    assert max(sizes) <= 320 < len(result.labels) / 2
    for count in (1, 20, 150, 400, 700):
        assert result.cut(count).n_segments == result.cut(count).n_pieces == count
    assert vg.evaluate(result.cut(20).volume(), walk[1][:42])["acc"] > 70


def test_windows_decode_each_frame_once_and_count_them(frames, monkeypatch, capsys):
    video, decoded = vg.read_video(frames), []
    real = video.source.read
    monkeypatch.setattr(
        video.source, "read", lambda numbers: decoded.extend(numbers) or real(numbers)
    )
    spans = window_spans(8, 4, 2)
    with vg.progress():
        for span, part in zip(spans, read_windows(video, spans), strict=True):
            assert (np.asarray(part) == frames[span]).all()
    assert decoded == list(range(8))
    assert "/8 " in capsys.readouterr().err


@pytest.mark.parametrize("method", vg.list_methods())
def test_every_method_streams_consistent_outputs(tmp_path, frames, method):
    video = np.concatenate([frames, [photos.coffee()[100:180, 100:220]] * 5])
    paths = [tmp_path / name for name in ("r.h5", "r.mp4", "r.csv")]
    assert vg.segment_long(video, paths, method, window=7, n_segments=10).n_segments == 10
    assert vg.load_result(paths[0]).cut(5).n_segments == 5
    labels, regions = vg.read_labels(paths[0]), vg.load_graph(paths[0])
    assert (np.bincount(labels.ravel()) == [0, *regions.node_values("volume")]).all()
    present = np.array([np.isin(regions.node_values("segment"), frame) for frame in labels])
    assert (present.argmax(0) == regions.node_values("first_frame")).all()
    assert (12 - present[::-1].argmax(0) == regions.node_values("last_frame")).all()
    assert not set(labels[:8].ravel()) & set(labels[8:].ravel())
    assert sorted(tmp_path.iterdir()) == sorted(paths)


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    movie = write_movie(tmp_path / "v.mp4", np.asarray(vg.sample_clip(16, (48, 64))))
    vg.segment_long(movie, tmp_path / "whole.npz", window=6)
    real = long_video.reduce_window

    def interrupted(**parameters):
        def stop_at_the_third(*arguments):
            if arguments[2].first_frame > 4:
                raise KeyboardInterrupt
            return real(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(long_video, "reduce_window", stop_at_the_third)
            vg.segment_long(movie, tmp_path / "r.npz", window=6, **parameters)

    interrupted()
    assert not (tmp_path / "r.npz").exists()
    assert vg.segment_long(movie, tmp_path / "r.npz", window=6).n_resumed == 2
    assert (vg.read_labels(tmp_path / "r.npz") == vg.read_labels(tmp_path / "whole.npz")).all()
    interrupted(n_segments=3)
    assert vg.segment_long(movie, tmp_path / "r.npz", window=6).n_resumed == 0
    # That run left the other's checkpoints alone.
    assert vg.segment_long(movie, tmp_path / "r.npz", window=6, n_segments=3).n_resumed == 2
    assert not (tmp_path / "r.npz.parts").exists()

    def contours(power):
        return lambda rgb: (rgb[..., 0] / 255) ** power

    interrupted(contours=contours(1))
    assert vg.segment_long(movie, tmp_path / "r.npz", window=6, contours=contours(2)).n_resumed == 0
    assert vg.segment_long(movie, tmp_path / "r.npz", window=6, contours=contours(1)).n_resumed == 2


@pytest.mark.parametrize("more", [(), ("--window", 5)])
def test_more_shots_than_segments_is_said_in_one_line(tmp_path, frames, cli, caplog, more):
    np.save(tmp_path / "v.npy", np.concatenate([frames[:4], [photos.coffee()[:80, :120]] * 3]))
    status, out, _ = cli("segment", tmp_path / "v.npy", "-k", 1, "-o", tmp_path / "r.npz", *more)
    assert (status, out.split(" in ")[0]) == (0, "2 segments")
    assert sum("not 1: the video has that many shots" in line for line in caplog.messages) == 1


def test_the_command_line_takes_windows_by_itself(clip_file, tmp_path, cli, monkeypatch):
    assert "window" not in cli("segment", clip_file, "-o", tmp_path / "r.npz")[1].split(";")[0]
    monkeypatch.setattr(jobs, "LONG_FRAMES", 5)
    assert "window" in cli("segment", clip_file, "-o", tmp_path / "r.npz")[1].split(";")[0]


@pytest.fixture
def clips(tmp_path, frames):
    pytest.importorskip("distributed")
    write_frames(tmp_path / "in" / "frames", frames[:3])
    write_movie(tmp_path / "in" / "a.mp4", frames)
    (tmp_path / "in" / "notes.txt").write_text("not a clip")
    return tmp_path / "in"


def test_batch_names_a_bad_file_and_skips_what_is_done(clips, tmp_path, cli):
    (clips / "=bad.mp4").write_text("not a video")
    status, out, errors = cli("batch", clips, "-o", tmp_path / "out", "-k", 5)
    assert (status, out.split(";")[0]) == (1, "2 done, 0 skipped, 1 failed")
    assert len(errors) == 1
    assert "=bad.mp4" in errors[0]
    assert "'=bad.mp4,failed" in (tmp_path / "out/summary.csv").read_text()
    assert vg.read_labels(tmp_path / "out/a.mp4.h5").max() == 5
    (clips / "=bad.mp4").unlink()
    assert cli("batch", clips, "-o", tmp_path / "out", "-k", 5)[1].startswith("0 done, 2 skipped")
    assert cli("batch", clips, "-o", tmp_path / "out", "-k", 6)[1].startswith("2 done")


def test_batch_runs_a_method_registered_here(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("vidgraph.segmenters.registry._registered", {})
    vg.register("mine")(lambda: vg.Agglomerative(n_segments=3))
    rows = vg.segment_folder(clips, tmp_path / "out", "mine", workers=1)
    assert [row["status"] for row in rows] == ["done", "done"]


def test_batch_survives_a_killed_worker(clips, tmp_path):
    import dask
    import distributed
    import psutil

    @dataclass(frozen=True)
    class Stalls:
        """Holds up the first worker that runs it, and says which one that is."""

        note: object

        def segment(self, graph):
            if not self.note.exists():
                self.note.write_text(str(psutil.Process().pid))
                time.sleep(60)
            return vg.segment(graph, n_segments=4)

    note = tmp_path / "pid"

    def kill():
        for _ in range(1200):
            if note.exists() and note.read_text():
                return psutil.Process(int(note.read_text())).kill()
            time.sleep(0.1)

    killer = threading.Thread(target=kill)
    killer.start()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        # By default the cluster gives up a worker that takes 15 s to restart.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(n_workers=1, **options) as cluster,
    ):
        rows = vg.segment_folder(
            clips, tmp_path / "out", Stalls(note), scheduler=cluster.scheduler_address
        )
    killer.join()
    assert not psutil.pid_exists(int(note.read_text()))
    assert [row["status"] for row in rows] == ["done", "done"]
    assert vg.read_labels(tmp_path / "out/frames.h5").max() == 4


def test_batch_gives_up_on_a_cluster_with_no_worker(clips, tmp_path, monkeypatch):
    import distributed

    monkeypatch.setattr("vidgraph.pipeline.batch._PATIENCE", 0.5)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        rows = vg.segment_folder(clips, tmp_path / "out", scheduler=cluster.scheduler_address)
    assert [row["status"] for row in rows] == ["failed", "failed"]
    assert "no worker" in (tmp_path / "out/summary.csv").read_text()


class Bright:
    """One segment, on a background of whatever is dark."""

    def segment(self, graph):
        return vg.Segmentation(graph, graph.node_values("lab")[:, 0] > 50, background=0)


@pytest.mark.parametrize("lit", [slice(0, 12), slice(0, 2), slice(5, 7), slice(10, 12)])
def test_a_methods_background_stays_background(tmp_path, lit):
    frames = np.zeros((12, 24, 32), np.uint8)
    frames[lit, 8:16, 8:16] = 255
    tiles = np.arange(12).reshape(3, 4).repeat(8, 0).repeat(8, 1)
    cues = {"superpixels": lambda *_: tiles, "contours": lambda _: np.zeros(tiles.shape)}
    vg.segment_long(frames, tmp_path / "r.h5", Bright(), window=4, **cues)
    assert np.array_equal(vg.load_result(tmp_path / "r.h5").volume(), frames > 0)


def test_nothing_but_background_is_refused(tmp_path):
    with pytest.raises(vg.InputError, match="every frame as background"):
        vg.segment_long(np.zeros((6, 24, 32), np.uint8), tmp_path / "r.h5", Bright(), window=4)
    assert not list(tmp_path.iterdir())
