import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

import vidgraph as vg
from vidgraph.cli.main import run

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SIZE = (80, 120)


@pytest.fixture(scope="session")
def frames():
    array = np.asarray(vg.sample_clip(8, SIZE))
    array.flags.writeable = False
    return array


@pytest.fixture(scope="session")
def truth():
    return vg.sample_truth(8, SIZE)


@pytest.fixture(scope="session")
def graph(frames):
    """Shared between tests, so do not add to it; `own_graph` is a fresh one."""
    return vg.build_graph(frames, 120)


@pytest.fixture
def own_graph(frames):
    return vg.build_graph(frames, 120)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("VIDGRAPH_DATA"):
        pytest.skip("VIDGRAPH_DATA is not set")
    return Path(os.environ["VIDGRAPH_DATA"])


@pytest.fixture
def clip_file(tmp_path, frames):
    np.save(tmp_path / "clip.npy", frames)
    return tmp_path / "clip.npy"


@pytest.fixture
def cli(capfd):
    """Run a command, and return its status, output and error lines."""

    def call(*arguments):
        capfd.readouterr()
        status = run(list(map(str, arguments)))
        out, err = capfd.readouterr()
        return status, out, [line for line in err.splitlines() if "compiling" not in line]

    return call
