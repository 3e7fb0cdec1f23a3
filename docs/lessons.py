"""A MkDocs hook: run each lesson in examples/, and add its page and notebook to the manual."""

import contextlib
import io
from pathlib import Path
from unittest import mock

import jupytext
import matplotlib
from matplotlib import pyplot
from mkdocs.structure.files import File

EXAMPLES = Path(__file__).parents[1] / "examples"
LESSONS = sorted(EXAMPLES.glob("*.py"))


def on_config(config):
    config.nav.insert(
        1, {"Lessons": [*(f"lessons/{path.stem}.md" for path in LESSONS), "lessons/solutions.md"]}
    )


def run_cell(source, names):
    """Return what a cell prints, and its figures as PNG."""
    printed, pictures = io.StringIO(), []

    def show():
        pyplot.savefig(picture := io.BytesIO(), dpi=80)
        pyplot.close()
        pictures.append(picture.getvalue())

    with contextlib.redirect_stdout(printed), mock.patch.object(pyplot, "show", show):
        exec(source, names)
    return printed.getvalue(), pictures


def on_files(files, config):
    def add(name, content):
        files.append(File.generated(config, f"lessons/{name}", content=content))

    matplotlib.use("Agg")
    solutions = ["# Solutions", "Each carries on from the end of its lesson."]
    for path in LESSONS:
        notebook, names, page = jupytext.read(path), {"__name__": "__main__"}, []
        for number, cell in enumerate(notebook.cells):
            if cell.cell_type == "markdown":
                page.append(cell.source)
                continue
            printed, pictures = run_cell(cell.source, names)
            page.append(f"```python\n{cell.source}\n```")
            page += [f"```text\n{printed}```"] * bool(printed)
            for i, picture in enumerate(pictures):
                add(name := f"{path.stem}_{number}_{i}.png", picture)
                page.append(f"![The figure that the code above draws]({name})")
        page.append(f"[Solution](solutions.md) · [Download as a notebook]({path.stem}.ipynb)")
        add(f"{path.stem}.md", "\n\n".join(page))
        notebook.metadata["kernelspec"] = {
            "name": "python3",
            "display_name": "Python 3",
            "language": "python",
        }
        add(f"{path.stem}.ipynb", jupytext.writes(notebook, "ipynb"))
        solution = (EXAMPLES / "solutions" / path.name).read_text()
        solutions += [f"#{page[0].splitlines()[0]}", f"```python\n{solution}```"]
    add("solutions.md", "\n\n".join(solutions))
