"""vidgraph leaves the rest of the program as it found it, and outlives faults round it."""

import errno
import os
import random
import subprocess
import sys
import threading

import cv2
import dask
import igraph
import networkx as nx
import numpy as np
import pytest
from numba.core import caching
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

import vidgraph as vg
from vidgraph.algorithms.communities import leiden
from vidgraph.algorithms.kmeans import kmeans
from vidgraph.support.jit import subroutine
from vidgraph.support.shared_state import one_blas_thread


def test_blas_threads_come_back_after_calls_on_two_threads():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def other():
        with one_blas_thread():
            entered.set()
            left.wait()

    entered, left = threading.Event(), threading.Event()
    with threadpool_limits(2):
        before, thread = counts(), threading.Thread(target=other)
        with one_blas_thread():
            thread.start()
            overlapped, during = entered.wait(0.2), counts()
        left.set()
        thread.join()
        assert (overlapped, during, counts()) == (False, {1}, before)


def test_igraphs_generator_is_neither_used_nor_replaced(graph):
    expected, mine = vg.segment(graph, "leiden").labels, random.Random(5)
    state = mine.getstate()
    igraph.set_random_number_generator(mine)
    try:
        assert (vg.segment(graph, "leiden").labels == expected).all()
        assert mine.getstate() == state
        igraph.Graph.Erdos_Renyi(9, m=3)
        assert mine.getstate() != state
    finally:
        igraph.set_random_number_generator(random)


def test_a_failure_in_igraph_is_reported():
    with (
        pytest.raises(vg.VidgraphError, match="Leiden algorithm failed: .*[Ww]eight"),
        leiden(3, np.array([(0, 1), (1, 2)]), np.ones(5), 0) as solve,
    ):
        solve(1)


def test_opencvs_generator_is_left_alone():
    cv2.setRNGSeed(3)
    expected = cv2.randu(np.zeros(4), 0, 1)
    cv2.setRNGSeed(3)
    kmeans(np.eye(5), 2)
    assert (cv2.randu(np.zeros(4), 0, 1) == expected).all()


def double(x):
    return 2 * x


def test_a_full_or_damaged_cache_only_costs_time(monkeypatch, tmp_path):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, "_save_data", full)
        assert subroutine(double)(2) == 4
    assert subroutine(double)(2) == 4
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert subroutine(double)(2) == 4
    cached = subroutine(double)
    assert (cached(2), len(cached.stats.cache_hits)) == (4, 1)


def test_graphml_avoids_gephis_names_and_spells_infinity_as_java_does(tmp_path):
    graph = vg.VideoGraph.from_edges([(0, 1), (1, 2)], color=[1.0, 2.0], color_value=[3.0, 4.0])
    graph.set_node_values("r", [np.inf, -np.inf, np.nan])
    graph.to_graphml(path := tmp_path / "g.graphml")
    text = path.read_text()
    assert all(f">{word}<" in text for word in ("Infinity", "-Infinity", "NaN"))
    assert not any(f'attr.name="{name}"' in text for name in ("color", "r"))
    for back in (
        vg.VideoGraph.from_networkx(nx.read_graphml(path)),
        vg.VideoGraph.from_igraph(igraph.Graph.Read_GraphML(str(path))),
    ):
        np.testing.assert_array_equal(back.node_values("r"), graph.node_values("r"))
        assert back.edge_values("color").tolist() == [1, 2]
        assert back.edge_values("color_value").tolist() == [3, 4]


def test_a_clip_that_kills_its_worker_fails_alone(tmp_path, frames, monkeypatch):
    import distributed  # noqa: F401  Its defaults must be in place before one is overridden.

    def halves(rgb):
        if len(rgb) == 20:
            os._exit(1)
        return np.indices(rgb.shape[:2])[1] // 16

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    environment, small = dict(os.environ), frames[:2, :24, :32]
    np.save(tmp_path / "a.npy", small[:, :20])
    first, second = map(Image.fromarray, small)
    first.save(tmp_path / "b.png", save_all=True, append_images=[second])
    first.save(tmp_path / "still.png")

    def run():
        options = {"superpixels": halves, "contours": "gradient", "n_segments": 2, "workers": 1}
        return [row["status"] for row in vg.segment_folder(tmp_path, tmp_path / "out", **options)]

    # However long a worker takes to come back, it is waited for.
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"}):
        assert run() == ["failed", "done"]
    assert dict(os.environ) == environment
    (tmp_path / "a.npy").unlink()
    assert run() == ["skipped"]


def test_a_name_that_the_terminal_cannot_show_is_no_error(tmp_path, frames):
    np.save(tmp_path / "clip.npy", frames[:1, :24, :32])
    command = [sys.executable, "-m", "vidgraph", "graph", "clip.npy", "-o", "视频.h5"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert rb"wrote \u89c6\u9891.h5" in done.stdout
