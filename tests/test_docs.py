"""The manual's code samples all run."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import write_movie
from matplotlib import pyplot
from PIL import Image

import vidgraph as vg
from vidgraph.segmenters import registry

ROOT = Path(__file__).parents[1]
PAGES = [
    path
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if "```python" in path.read_text("utf-8") or "\nvidgraph " in path.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(pyplot, "show", lambda: None)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_samples(page, cli):
    Path("demo").mkdir()  # A shorter stand-in for what `vidgraph demo` writes.
    write_movie("demo/clip.mp4", np.asarray(vg.sample_clip(6)))
    np.save("demo/truth.npy", vg.sample_truth(6))
    Image.fromarray(vg.sample_truth(1)[0] - 1).save("demo/mask.png")
    names = {"__name__": "__main__"}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
        # Commands on the demo's clip run too; the others need data sets.
        for line in re.findall(r"^vidgraph (.*(?:demo/clip.mp4|truth.npy).*)", code, re.M):
            assert cli(*shlex.split(line, comments=True))[::2] == (0, [])


def test_the_api_page_lists_just_the_public_names():
    page = (ROOT / "docs/api.md").read_text("utf-8").split("## Types that calls return")[0]
    assert set(re.findall(r"^::: \S+\.(\w+)$", page, re.M)) == set(vg.__all__) - {"plot"}
    assert f"## {vg.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
