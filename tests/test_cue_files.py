"""The command line with the user's own superpixels, contours and flow."""

import cv2
import numpy as np
import pytest
from PIL import Image

import vidgraph as vg
from vidgraph.pipeline import jobs

RNG = np.random.default_rng(0)
FRAMES = np.asarray(vg.sample_clip(4, (24, 32)))
IDS = np.arange(48).reshape(4, 3, 4).repeat(8, axis=1).repeat(8, axis=2) % 13
EDGES = RNG.integers(0, 256, (4, 24, 32), np.uint8)
FLOW = RNG.normal(size=(3, 24, 32, 2)).astype(np.float32)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("clip.npy", FRAMES)
    np.savez("ids.npz", IDS)
    np.save("edges.npy", EDGES / 255)
    np.savez("flow.npz", forward=FLOW, backward=-FLOW)
    for folder in ("edges", "flow"):
        (tmp_path / folder).mkdir()
    for t, name in enumerate([8, 9, 10, 11]):
        Image.fromarray(EDGES[t]).save(f"edges/{name}.png")
        if t < len(FLOW):
            cv2.writeOpticalFlow(f"flow/{name}.flo", FLOW[t])


@pytest.mark.parametrize(("edges", "flow"), [("edges.npy", "flow.npz"), ("edges", "flow")])
@pytest.mark.parametrize("start", [0, 1])
def test_files_become_the_graphs_cues(cli, edges, flow, start):
    cues = ["--superpixels", "ids.npz", "--background", "0", "--contours", edges, "--flow", flow]
    assert cli("graph", "clip.npy", "-o", "g.h5", "--start", str(start), *cues)[0] == 0
    graph = vg.load_graph("g.h5")
    assert np.array_equal(graph.paint("original_id"), IDS[start:])
    assert graph.node_values("original_id").min() == 1
    np.testing.assert_allclose(graph.pixels.contours, EDGES[start:] / 255, atol=1e-6)
    assert np.array_equal(graph.pixels.forward, FLOW[start:])
    assert np.array_equal(graph.pixels.backward, -FLOW[start:]) == (flow == "flow.npz")


def test_a_long_clip_with_files_is_segmented_whole(cli, monkeypatch):
    monkeypatch.setattr(jobs, "LONG_FRAMES", 2)
    assert cli("segment", "clip.npy", "-o", "r.npz", "-k", "3", "--superpixels", "ids.npz")[0] == 0
    wanted = vg.segment(FRAMES, superpixels=IDS, n_segments=3).volume()
    assert np.array_equal(vg.read_labels("r.npz"), wanted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("segment clip.npy -o ids.npz --superpixels ids.npz", "also the input"),
        ("segment clip.npy -o r.npz --flow flow.npz --stride 2", "flow.npz: the video needs"),
        ("segment clip.npy -o r.npz --flow edges", "no .flo files"),
        ("segment clip.npy -o r.npz --contours ids.npz", "ids.npz: contours run from 0 to 1"),
        ("segment clip.npy -o r.npz --contours lerned", "Nor is it a file"),
        ("segment clip.npy -o r.npz --flow flow --window 3", "with a window"),
        ("batch edges -o out --flow flow", "not a batch"),
    ],
)
def test_refusals(cli, arguments, message):
    code, _, errors = cli(*arguments.split())
    assert code and message in " ".join(errors)
    assert np.array_equal(vg.read_labels("ids.npz"), IDS)
