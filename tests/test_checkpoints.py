"""Which runs may take up one another's windows."""

import copy
import threading
from dataclasses import dataclass, field

import numpy as np
import pytest

import vidgraph as vg
from vidgraph.support.digests import value_digest

EVENTS = {}  # What happens when the window that starts at a frame is reached.


@dataclass(frozen=True)
class Weighted:
    weights: np.ndarray = field(repr=False)

    def segment(self, graph):
        EVENTS.pop(graph.pixels.frame_numbers[0], int)()
        return vg.Segmentation(graph, graph.frame)


def run(frames, folder, weight=0):
    method = Weighted(np.full(3, weight))
    return vg.segment_long(frames, folder / "r.h5", method, window=4, n_superpixels=20)


def interrupt():
    raise KeyboardInterrupt


def test_parameters_that_do_not_print_still_count(frames, tmp_path):
    EVENTS[4] = interrupt
    with pytest.raises(KeyboardInterrupt):
        run(frames, tmp_path)
    assert run(frames, tmp_path, weight=1).n_resumed == 0
    assert run(frames, tmp_path).n_resumed == 2
    assert list(tmp_path.iterdir()) == [tmp_path / "r.h5"]


def test_a_job_runs_once_at_a_time(frames, tmp_path):
    def meanwhile():
        with pytest.raises(vg.InputError, match="another run"):
            run(frames, tmp_path)
        run(frames, tmp_path, weight=1)

    EVENTS[2] = meanwhile
    assert run(frames, tmp_path).n_windows == 3
    assert not EVENTS
    assert list(tmp_path.iterdir()) == [tmp_path / "r.h5"]


def test_digests_follow_values():
    def scaled(factor):
        return lambda x: factor * x

    long = np.zeros(5000)
    values = [long, np.where(np.arange(5000) == 2500, 1e-12, long), {"a", "b"}, {"a"}]
    values += [scaled(2), scaled(3), lambda x: x + 1, lambda x: x + 2, vg.Leiden(), vg.GBH()]
    digests = list(map(value_digest, values))
    assert len(set(digests)) == len(values)
    assert digests == list(map(value_digest, copy.deepcopy(values)))
    assert value_digest(scaled(2)) == digests[4]
    opaque = threading.Lock()
    assert value_digest(opaque) != value_digest(opaque)


def test_a_script_is_known_by_its_code_and_its_globals():
    def digest(script):
        names = {"__name__": "__main__", "np": np}
        exec(script, names)
        return value_digest(names["method"])

    function = "W = {}\ndef inner(x): return np.abs(W * x)\ndef method(x): return inner(x)"
    instance = "class Own:\n def segment(self, graph): return graph.frame // {}\nmethod = Own()"
    for script in (function, instance):
        assert digest(script.format(2)) == digest(script.format(2)) != digest(script.format(3))
