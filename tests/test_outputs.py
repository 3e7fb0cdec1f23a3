import errno
import json

import h5py
import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import write_frames

import vidgraph as vg
from vidgraph.results import storage, writers
from vidgraph.video.label_files import LABELS_FORMAT_VERSION as VERSION

LABEL_FORMATS = ["r.npz", "r.h5", "r.tif", "masks"]


@pytest.mark.parametrize("count", [5, 300, 70_000])
@pytest.mark.parametrize("name", LABEL_FORMATS)
def test_ids_never_wrap(tmp_path, name, count):
    ids = np.arange(2 * 200 * 200).reshape(2, 200, 200) * count // 80_000
    graph = vg.build_graph(
        np.zeros(ids.shape, np.uint8), superpixels=ids, flow="none", contours="gradient"
    )
    result = vg.Segmentation(graph, graph.node_values("original_id"))
    vg.write_result(result, tmp_path / name)
    assert (vg.read_labels(tmp_path / name) == ids + 1).all()


def test_files_record_their_making(graph, tmp_path):
    result = vg.segment(graph, "pgp", geodesic=True)
    for name in (*LABEL_FORMATS, "r.csv"):
        vg.write_result(result, tmp_path / name)
    with (
        np.load(tmp_path / "r.npz") as npz,
        h5py.File(tmp_path / "r.h5") as h5,
        tifffile.TiffFile(tmp_path / "r.tif") as tif,
    ):
        records = [str(npz["record"]), h5.attrs["record"], tif.imagej_metadata["Info"]]
        assert tif.series[0].axes == "TYX"
        assert (h5["segments/volume"][()] == pd.read_csv(tmp_path / "r.csv")["volume"]).all()
    for record in map(json.loads, [*records, (tmp_path / "masks/vidgraph.json").read_text()]):
        assert (record["format_version"], record["graph"]["n_superpixels"]) == (VERSION, 120)
        assert "geodesic=True" in record["method"]
    assert vg.load_graph(tmp_path / "r.h5").n_nodes == result.n_segments


@pytest.mark.parametrize("name", [*LABEL_FORMATS, "r.mp4"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_write_harms_nothing(graph, tmp_path, monkeypatch, name, failure):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def fail_midway(items, *_):
        yield next(items)
        raise failure

    result = vg.segment(graph)
    vg.write_result(result, tmp_path / name)
    before = contents()
    with monkeypatch.context() as patch:
        for module in (storage, writers):
            patch.setattr(module, "track", fail_midway)
        with pytest.raises((vg.VidgraphError, KeyboardInterrupt)):
            vg.write_result(result.cut(3), tmp_path / name)
    assert contents() == before
    vg.write_result(result.cut(3), tmp_path / name)
    assert contents().keys() == before.keys()
    assert contents() != before


def test_bad_outputs_are_refused_before_the_work(tmp_path, frames, cli, monkeypatch):
    monkeypatch.setattr("vidgraph.pipeline.jobs.segment_to_files", None)
    source = tmp_path / "in.tif"
    tifffile.imwrite(source, frames)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    for output, message in (
        (source, "also the input"),
        (tmp_path / "mine" / ".." / "in.tif", "also the input"),
        (source / "x.npz", "cannot write"),
        (tmp_path / "x.docx", "unknown format"),
        (tmp_path / "mine", "notes.txt"),
    ):
        status, _, errors = cli("segment", source, "-o", output)
        assert status == 1
        assert message in errors[0]
    assert (tifffile.imread(source) == frames).all()


@pytest.mark.parametrize("name", ["graph.h5", "r.h5", "r.mp4", "r.npz", "r.tif"])
def test_a_full_disk_is_one_error(graph, tmp_path, name):
    resource = pytest.importorskip("resource")
    result, before = vg.segment(graph), resource.getrlimit(resource.RLIMIT_FSIZE)
    write = graph.save if name == "graph.h5" else lambda path: vg.write_result(result, path)
    write(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for room in (100, len(whole) // 2):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            with pytest.raises(vg.VidgraphError, match=f"{name}: cannot write"):
                write(tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole]


def test_no_writer_replaces_the_graphs_source(tmp_path, frames):
    tifffile.imwrite(source := tmp_path / "in.tif", frames[:2], photometric="rgb")
    graph = vg.build_graph(source, 20)
    graph.save(saved := tmp_path / "g.h5")
    assert str(tmp_path).encode() not in saved.read_bytes()
    loaded = vg.load_graph(saved)
    for write in (
        lambda: vg.write_result(vg.segment(graph), source),
        lambda: vg.write_result(vg.segment(loaded), saved),
        lambda: graph.save(source),
        lambda: graph.to_graphml(source),
    ):
        with pytest.raises(vg.InputError, match="also the input"):
            write()
    loaded.save(saved)
    assert (tifffile.imread(source) == frames[:2]).all()


def test_masks_keep_the_sources_names_through_a_saved_graph(tmp_path, frames):
    vg.build_graph(write_frames(tmp_path / "in", frames[:3], "é{}.png"), 20).save(tmp_path / "g.h5")
    vg.write_result(
        vg.segment(vg.load_graph(tmp_path / "g.h5").subgraph(range(1, 3))), tmp_path / "m"
    )
    record = json.loads((tmp_path / "m/vidgraph.json").read_text())
    assert record["files"] == ["é2.png", "é3.png"]
    assert (record["source"], record["frames"]) == ("in", [1, 3, 1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("propagate in --mask 0 masks/f1.png -o masks/", "holds the input"),
        ("propagate in --mask 0 masks/f1.png --mask 0 masks/f2.png -o r.h5", "twice"),
        ("segment in -o new/r.mp4 -o new/", "inside another output"),
        ("segment in -o in/r.tif", "read as a frame"),
        ("demo -o mine", "clip.mp4 would be replaced"),
        ("batch . -o mine", "summary.csv would be replaced"),
        ("benchmark chen . -o mine", "summary.csv would be replaced"),
    ],
)
def test_commands_that_would_lose_work_are_refused(
    tmp_path, frames, cli, monkeypatch, command, message
):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    monkeypatch.chdir(tmp_path)
    vg.write_result(vg.segment(write_frames(tmp_path / "in", frames[:2])), "masks")
    (tmp_path / "mine").mkdir()
    for name in ("clip.mp4", "summary.csv"):
        (tmp_path / "mine" / name).write_text("keep")
    before = contents()
    status, _, errors = cli(*command.split())
    assert status != 0
    assert message in errors[0]
    assert contents() == before


@pytest.mark.parametrize("size", [(5, 1), (1, 5), (5, 3)])
def test_narrow_frames_fit_a_tiff(tmp_path, frames, size):
    result = vg.segment(frames[:3, : size[0], : size[1]])
    vg.write_result(result, tmp_path / "r.tif")
    assert np.array_equal(vg.read_labels(tmp_path / "r.tif"), result.volume())


@pytest.mark.parametrize("name", ["../outside", "/outside", "a/b"])
def test_a_graph_file_cannot_send_masks_elsewhere(graph, tmp_path, name):
    graph.subgraph(0).save(tmp_path / "g.h5")
    with h5py.File(tmp_path / "g.h5", "a") as file:
        del file["pixels/frame_names"]
        file["pixels/frame_names"] = np.array([name.encode()])
    with pytest.raises(vg.InputError, match="frame names"):
        vg.load_graph(tmp_path / "g.h5")
