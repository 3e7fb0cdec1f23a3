"""The course's files. Building the manual runs every lesson and solution once, in one process.

The slow tests here run them again in other ways, and only if VIDGRAPH_TEST_LESSONS is set.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import write_movie
from matplotlib import pyplot
from PIL import Image

import vidgraph as vg
from vidgraph.segmenters import registry

ROOT = Path(__file__).parents[1]
*LESSONS, PROJECT = sorted((ROOT / "examples").glob("[0-9]*.py"))
SOLUTIONS = [lesson.parent / "solutions" / lesson.name for lesson in LESSONS]
slow = pytest.mark.skipif(
    not os.environ.get("VIDGRAPH_TEST_LESSONS"), reason="set VIDGRAPH_TEST_LESSONS to run it"
)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.close("all"))


def write_notebooks():
    pytest.importorskip("jupytext")
    runpy.run_path(str(ROOT / "examples/notebooks.py"), run_name="__main__")


def run_on_own_footage(path):
    """Make the change that the lesson's comment asks for, run it, and return its names."""
    code, count = re.subn(r"(?m) = .*  # Or[^:]*: (.*)$", r" = \1", path.read_text("utf-8"))
    assert count == 1
    exec(code, names := {"__name__": "__main__"})
    return names


def test_the_course_page_links_to_every_script_and_to_nothing_else():
    links = re.findall(r"\]\((.+?)\)", (ROOT / "docs/course.md").read_text("utf-8"))
    targets = {(ROOT / "docs" / link).resolve() for link in links}
    assert targets == {path.resolve() for path in (*LESSONS, PROJECT, *SOLUTIONS)}
    assert all(path.exists() for path in targets)


@each(SOLUTIONS)
def test_a_solution_runs_its_lesson_first_and_answers_its_check(path, monkeypatch):
    code = path.read_text("utf-8")
    [exercise] = re.findall(r"def check\((\w+)\)", (path.parents[1] / path.name).read_text("utf-8"))
    assert f"\ncheck({exercise})\n" in code

    Path("solutions").mkdir()
    Path(path.name).write_text("ran = True")  # It stands in for the lesson.
    script = Path("solutions", path.name)
    script.write_text("# %%".join(code.split("# %%")[:3]), "utf-8")
    assert runpy.run_path(str(script))["ran"]
    monkeypatch.chdir("solutions")  # As Jupyter does, if it opens the script itself.
    exec(Path(path.name).read_text("utf-8"), names := {})
    assert names["ran"]


def test_notebooks_need_no_other_file_and_keep_a_students_work():
    Path("notebooks").mkdir()
    (work := Path("notebooks/01_graph.ipynb")).write_text("mine")
    write_notebooks()
    assert work.read_text() == "mine"
    assert len(list(Path("notebooks").iterdir())) == 2 * len(LESSONS) + 1
    both = Path("notebooks/02_paths_solutions.ipynb").read_text("utf-8")
    assert both.index("def dijkstra") < both.index("def best_path") and "__file__" not in both


@slow
@each([*SOLUTIONS, PROJECT])
def test_a_script_runs_alone(path):
    subprocess.run([sys.executable, path], check=True)


@slow
@each([*SOLUTIONS, PROJECT])
def test_a_notebook_runs_alone(path):
    import nbclient
    import nbformat

    write_notebooks()
    name = path.stem + "_solutions" * (path in SOLUTIONS)
    del os.environ["MPLBACKEND"]  # The kernel then draws into the notebook.
    notebook = nbclient.execute(nbformat.read(f"notebooks/{name}.ipynb", 4))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)


@slow
@each(LESSONS)
def test_one_line_switches_to_your_own_video(path, frames):
    write_movie("mine.mp4", frames[:4, :, :64])
    assert run_on_own_footage(path)["video"].size == (80, 64)


@slow
def test_the_project_reads_the_folders_that_it_describes():
    colors = np.random.default_rng(0).integers(1, 256, (100, 3), np.uint8)
    for seed in range(4):
        cells = vg.sample_cells(4, missed=0, seed=seed)
        for part, images in (("frames", cells.frames), ("truth", colors[cells.truth])):
            (folder := Path("footage", part, f"film{seed}")).mkdir(parents=True)
            for t in range(4) if part == "frames" else (0, 1, 3):
                Image.fromarray(images[t]).save(folder / f"{t + 1:03}.png")
    names = run_on_own_footage(PROJECT)
    assert names["clip"].annotated.tolist() == [0, 1, 3] and names["gap"]["clips"] == 2


def test_the_hard_clip_is_hard():
    clip, truth = np.asarray(vg.hard_clip()).astype(float), vg.hard_truth()
    assert (vg.hard_truth(3) == truth[:3]).all()
    assert [6 in frame for frame in truth] == [t != 7 for t in range(12)]
    sunlit = (truth == 2) & (np.arange(240) > 140)
    assert np.abs(clip[truth == 5].mean(axis=0) - clip[sunlit].mean(axis=0)).max() < 8
    assert clip[0, 125:135, 40:50].mean() < 0.6 * clip[sunlit].mean()
