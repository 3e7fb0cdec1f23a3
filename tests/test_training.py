"""Preparing the training data, and the one command that trains every model."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vidgraph as vg

TRAINING = Path(__file__).parents[1] / "training"


@pytest.fixture
def prepare(monkeypatch):
    monkeypatch.syspath_prepend(TRAINING)
    return importlib.import_module("prepare")


def test_davis_is_prepared_without_its_validation_clips(prepare, tmp_path):
    frames, masks = np.asarray(vg.sample_clip(8, (120, 213))), vg.sample_truth(8, (120, 213)) == 4
    for clip in ("bear", "dog"):
        for kind, images, suffix in (("JPEGImages", frames, "jpg"), ("Annotations", masks, "png")):
            (folder := tmp_path / "davis" / kind / "480p" / clip).mkdir(parents=True)
            for t, image in enumerate(images):
                Image.fromarray(image).save(folder / f"{t:05d}.{suffix}")
    prepare.add_davis(data := tmp_path / "data", tmp_path / "davis")
    assert sorted(path.name for path in data.glob("*/*.*")) == ["bear.mp4", "bear.npz"]
    photographs = sorted(path.stem for path in data.glob("photos/images/*"))
    assert photographs == ["davis-bear-00000", "davis-bear-00007"]
    doubled = np.s_[:, ::2, ::2]
    assert np.array_equal(vg.read_labels(data / "davis-train/bear.npz")[doubled], masks)
    decoded = np.asarray(vg.read_video(data / "davis-train/bear.mp4"))[doubled]
    assert np.abs(decoded.astype(int) - frames).mean() < 6
    prepare.refuse_other_clips(data)


@pytest.mark.parametrize("name", ["davis-train/dog.mp4", "photos/images/davis-dog-00007.webp"])
def test_a_validation_clip_is_refused(name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).touch()
    command = [sys.executable, TRAINING / "train.py", tmp_path, tmp_path / "work"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "remove dog" in done.stderr and not (tmp_path / "work").exists()


def test_a_tiny_budget_trains_every_model_and_a_second_run_none(data, tmp_path):
    pytest.importorskip("transformers", reason="needs training/requirements.txt")
    command = [sys.executable, TRAINING / "train.py", data, tmp_path, "--budget", "0.01"]
    subprocess.run(command, check=True)
    shipped = [
        path for path in Path(vg.__file__).parent.rglob("*") if path.suffix in (".onnx", ".npz")
    ]
    assert {path.name for path in tmp_path.glob("models/*/*")} == {path.name for path in shipped}
    assert "Stage" not in subprocess.check_output(command, text=True)
