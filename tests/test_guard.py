"""Every writer, against every way to lose a file."""

import os
import shutil
import stat
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

import vidgraph as vg
from vidgraph.cli.commands import vidgraph as commands
from vidgraph.cli.main import run
from vidgraph.pipeline.demo import run_demo
from vidgraph.results.outputs import WRITERS
from vidgraph.support import files


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A tiny clip, and one of everything that can be written from it."""
    folder, size = tmp_path_factory.mktemp("inputs"), (24, 32)
    frames, ids = np.asarray(vg.sample_clip(4, size)), vg.sample_truth(4, size) - 1
    (folder / "clips").mkdir()
    tifffile.imwrite(source := folder / "clips/in.tif", frames, photometric="rgb")
    np.save(masks := folder / "masks.npy", ids)
    np.save(mask := folder / "mask.npy", ids[0])
    graph = vg.build_graph(source, 20)
    result = vg.segment(graph, n_segments=4)
    result.save(saved := folder / "saved.h5")
    clip = vg.Clip("clip", vg.read_video(source), [ids], np.arange(4))
    return SimpleNamespace(
        source=source,
        masks=masks,
        mask=mask,
        saved=saved,
        graph=graph,
        result=result,
        tracks=vg.track(source, ids),
        comparison=vg.compare(graph, ["agglomerative"], 4),
        report=vg.benchmark([clip], counts=[4]),
    )


def command(template):
    def write(made, path):
        if run([word.format(path, **vars(made)) for word in template.split()]):
            raise vg.VidgraphError(template)

    return write


# Outputs that the user names: {writer: (extension, the input that it must spare, the call)}
NAMED = {
    f"write_result{suffix}": (suffix, "source", lambda m, path: vg.write_result(m.result, path))
    for suffix in WRITERS
} | {
    "result.save": (".h5", "source", lambda m, path: m.result.save(path)),
    "graph.save": (".h5", "source", lambda m, path: m.graph.save(path)),
    "to_graphml": (".graphml", "source", lambda m, path: m.graph.to_graphml(path)),
    "write_explorer": (".html", "source", lambda m, path: vg.write_explorer(m.result, path)),
    "segment_long": (".npz", "source", lambda m, path: vg.segment_long(m.source, path, window=4)),
    "to_ctc": ("", "source", lambda m, path: m.tracks.to_ctc(path)),
    "segment": (".npz", "source", command("segment {source} --superpixels 20 -o {}")),
    "graph": (".h5", "source", command("graph {source} --superpixels 20 -o {}")),
    "explore": (".html", "source", command("explore {source} -m agglomerative -o {}")),
    "cut": (".h5", "saved", command("cut {saved} -k 3 -o {}")),
    "objects": (".npz", "source", command("objects {source} -o {}")),
    "propagate": (".tif", "mask", command("propagate {source} --mask 0 {mask} -o {}")),
    "track": (".tif", "masks", command("track {source} {masks} -o {}")),
    "track --ctc": ("", "masks", command("track {source} {masks} --ctc {}")),
    "track --positions": (".csv", "masks", command("track {source} {masks} --positions {}")),
}
# Outputs whose names we choose: {writer: (one of the names, the call)}
FIXED = {
    "compare": ("compare.csv", lambda m, folder: m.comparison.write(folder)),
    "benchmark": ("curves.png", lambda m, folder: m.report.write(folder)),
    "demo": ("contact_sheet.png", lambda m, folder: run_demo(folder)),
    "batch": ("in.tif.mp4", command("batch {source.parent} --format mp4 --workers 1 -o {}")),
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_command_that_writes_is_listed():
    writing = {
        name
        for name, each in commands.commands.items()
        if any("--output" in option.opts for option in each.params)
    }
    assert writing <= NAMED.keys() | FIXED.keys()


@pytest.mark.parametrize("writer", NAMED)
def test_a_named_output_loses_nothing(made, tmp_path, monkeypatch, writer):
    suffix, spared, write = NAMED[writer]

    def refused(path):
        before = contents(tmp_path).items()
        with pytest.raises(vg.VidgraphError):
            write(made, path)
        assert contents(tmp_path).items() >= before  # A long run may add checkpoints.

    # The input under another name, or a folder that holds a file of the user's.
    taken = tmp_path / (f"input{suffix}" if suffix else "input/notes.txt")
    taken.parent.mkdir(exist_ok=True)
    os.link(getattr(made, spared), taken)
    refused(tmp_path / f"input{suffix}")

    write(made, output := tmp_path / f"output{suffix}")
    replace = Path.replace
    with monkeypatch.context() as patch:  # The last step of the write fails.
        patch.setattr(Path, "replace", lambda a, b: replace(a, b / "no/way" if b == output else b))
        refused(output)
    write(made, output)
    assert not list(tmp_path.rglob(".vidgraph-*"))


@pytest.mark.parametrize("writer", FIXED)
def test_a_fixed_name_replaces_only_an_earlier_runs_file(made, tmp_path, monkeypatch, writer):
    monkeypatch.setattr("vidgraph.pipeline.demo.sample_clip", lambda: vg.sample_clip(5, (24, 32)))
    monkeypatch.setattr("vidgraph.pipeline.demo.sample_truth", lambda: vg.sample_truth(5, (24, 32)))
    name, write = FIXED[writer]
    write(made, tmp_path / "first")
    # A copy of the folder is refreshed like the folder itself.
    folder = shutil.copytree(tmp_path / "first", tmp_path / "copy", copy_function=shutil.copy)
    inode = (folder / name).stat().st_ino
    os.utime(made.source)
    write(made, folder)
    assert (folder / name).stat().st_ino != inode

    (folder / name).write_text("the only copy")
    with pytest.raises(vg.VidgraphError):
        write(made, folder)
    assert (folder / name).read_text() == "the only copy"


def test_a_file_that_appears_during_the_work_is_spared(tmp_path):
    with files.fixed_names(tmp_path, ["a.txt"]):
        (tmp_path / "a.txt").write_text("mine")
        with pytest.raises(vg.InputError, match="would be replaced"):
            files.write_text(tmp_path / "a.txt", "ours")
    assert (tmp_path / "a.txt").read_text() == "mine"


@pytest.mark.skipif(os.name == "nt", reason="It needs links, pipes and modes.")
def test_links_pipes_and_private_files(tmp_path):
    (tmp_path / "frames").mkdir()
    (frame := tmp_path / "elsewhere.png").write_text("a frame")
    (tmp_path / "frames/0.png").symlink_to(frame)
    with pytest.raises(vg.InputError, match="a file of the input"):
        files.write_text(frame, "", tmp_path / "frames")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(vg.InputError, match="not a file"):
        files.write_text(tmp_path / "pipe", "")
    frame.chmod(0o600)
    files.write_text(frame, "new")
    assert (frame.read_text(), stat.S_IMODE(frame.stat().st_mode)) == ("new", 0o600)


@pytest.mark.parametrize("names", [("a.csv", "a.csv"), ("out/", "x/../out"), ("a.npz", "A.npz")])
def test_two_outputs_of_one_name_are_refused(tmp_path, clip_file, cli, names):
    outputs = [part for name in names for part in ("-o", f"{tmp_path}/{name}")]
    assert "two outputs have this name" in cli("segment", clip_file, *outputs)[2][0]
    assert list(tmp_path.iterdir()) == [clip_file]
