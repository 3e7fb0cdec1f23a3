import json
import signal
import subprocess
import sys
import time

import networkx as nx
import numpy as np
import pytest

import vidgraph as vg


def test_demo(tmp_path, cli):
    status, out, _ = cli("demo", "-o", tmp_path)
    assert status == 0
    assert float(dict(line.split(None, 1) for line in out.splitlines())["acc"]) > 95
    assert (
        vg.read_labels(tmp_path / "labels.npz").shape
        == vg.read_video(tmp_path / "overlay.mp4").shape[:3]
    )


def test_graph_segment_and_evaluate(clip_file, truth, tmp_path, cli):
    saved, labels = tmp_path / "граф 1.h5", tmp_path / "new" / "r.npz"
    np.save(tmp_path / "truth.npy", truth)
    assert cli("graph", clip_file, "-o", saved, "--superpixels", 80)[0] == 0
    assert (
        cli(
            "segment",
            saved,
            "-o",
            labels,
            "-m",
            "pgp",
            "-k",
            30,
            "-p",
            "geodesic=true",
            "-p",
            "cues=hue,ab",
        )[0]
        == 0
    )
    built = vg.build_graph(clip_file, 80)  # Given the video, pgp would pick its own superpixels.
    expected = vg.segment(built, "pgp", n_segments=30, geodesic=True, cues=["hue", "ab"])
    out = cli("evaluate", labels, tmp_path / "truth.npy", "--json", "--video", clip_file)[1]
    assert json.loads(out) == vg.evaluate(expected, truth, clip_file)
    assert cli("graph", saved, "-o", tmp_path / "g.graphml")[0] == 0
    assert len(nx.read_graphml(tmp_path / "g.graphml")) == 8 * 80


def test_methods_and_compare(clip_file, truth, tmp_path, cli):
    assert [line.split()[0] for line in cli("methods")[1].splitlines()] == vg.list_methods()
    assert "n_subvolumes" in cli("methods", "pgp")[1]
    np.save(tmp_path / "truth.npy", truth)
    out = cli(
        "compare", clip_file, "-o", tmp_path / "c", "--truth", tmp_path / "truth.npy", "--stop", 3
    )[1]
    assert all(f"| {name} " in out for name in (*vg.list_methods(), "acc"))
    assert (tmp_path / "c/compare.png").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "-k 0",
        "-k many",
        "-m nope",
        "-p nope=1",
        "-p size_power=x",
        "-p oops",
        "-p window=4",
        "--stride 0",
        "--start 99",
        "--scale -1",
        "--nope",
        "--window 1",
    ],
)
def test_a_bad_parameter_gets_one_line(clip_file, tmp_path, cli, arguments):
    status, _, errors = cli("segment", clip_file, "-o", tmp_path / "r.npz", *arguments.split())
    assert status != 0
    assert len(errors) == 1
    assert list(tmp_path.iterdir()) == [clip_file]


def test_help_loads_nothing_heavy():
    script = "import sys; from vidgraph.cli.main import run; run(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"numpy", "numba", "cv2", "scipy", "matplotlib"} & set(loaded.split())


def test_every_public_name_loads_and_has_a_docstring():
    # A new process, because names load lazily and earlier tests have loaded most.
    script = "import vidgraph as vg; assert all(getattr(vg, n).__doc__ for n in vg.__all__)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_no_traceback_and_no_output(frames, tmp_path):
    np.save(tmp_path / "long.npy", np.tile(frames, (100, 1, 1, 1)))
    command = [
        sys.executable,
        "-m",
        "vidgraph",
        "segment",
        "long.npy",
        "-o",
        "r.h5",
        "--window",
        "20",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob("r.h5.parts/vidgraph-*.npz")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert not (tmp_path / "r.h5").exists()
