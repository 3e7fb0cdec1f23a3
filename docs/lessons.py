"""A MkDocs hook: run each lesson in examples/ and its solutions, and add them to the manual.

The solutions assert what they and their lesson claim, so a false sentence stops the build.
"""

import contextlib
import io
import re
import sys
from pathlib import Path
from unittest import mock

import matplotlib
from latex2mathml.converter import convert
from matplotlib import pyplot
from mkdocs.structure.files import File

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from notebooks import EXAMPLES, LESSONS, notebooks, read

# Large sums and brackets need a font made for mathematics; these come with the usual systems.
FONTS = '"Cambria Math", "STIX Two Math", "Latin Modern Math", "DejaVu Math TeX Gyre", math'


def on_config(config):
    config.nav.insert(1, {"Course": ["course.md", *(f"lessons/{p.stem}.md" for p in LESSONS)]})
    config.not_in_nav = type(config.exclude_docs).from_lines(["lessons/*_solutions.md"])


def on_page_markdown(markdown, **_):
    """Point links to the scripts, which work on the repository's page, at their pages here."""
    markdown = re.sub(
        r"\(\.\./examples/solutions/(\w+)\.py\)", r"(lessons/\1_solutions.md)", markdown
    )
    return re.sub(r"\(\.\./examples/(\d\w+)\.py\)", r"(lessons/\1.md)", markdown)


def with_mathml(text):
    """Turn LaTeX into MathML, which browsers draw with no script. Jupyter draws LaTeX itself."""
    block = '<div style="overflow-x: auto; padding: 4px 0; margin-bottom: 20px">{}</div>'
    text = re.sub(
        r"(?s)\$\$(.+?)\$\$", lambda m: block.format(convert(m[1], display="block")), text
    )
    return re.sub(r"(?s)\$(.+?)\$", lambda m: f"<span>{convert(m[1])}</span>", text)


def run_cell(source, names, where):
    """Return what a cell prints, and its figures as PNG."""
    printed, pictures = io.StringIO(), []

    def show():
        pyplot.savefig(picture := io.BytesIO(), dpi=80)
        pyplot.close()
        pictures.append(picture.getvalue())

    with contextlib.redirect_stdout(printed), mock.patch.object(pyplot, "show", show):
        exec(compile(source, where, "exec"), names)
    return printed.getvalue(), pictures


def render(notebook, stem, names, links):
    """Run a notebook among `names`, and yield the name and content of its page and its figures."""
    page = []
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            page.append(with_mathml(cell.source))
            continue
        printed, pictures = run_cell(cell.source, names, f"<{stem}, cell {number}>")
        page.append(f"```python\n{cell.source}\n```")
        page += [f"```text\n{printed}```"] * bool(printed)
        for i, picture in enumerate(pictures):
            yield (name := f"{stem}_{number}_{i}.png"), picture
            page.append(f"![The figure that the code above draws]({name})")
    yield (
        f"{stem}.md",
        "\n\n".join([*page, links, f"<style>math {{ font-family: {FONTS}; }}</style>"]),
    )


def lesson_files(path):
    """Yield the name and content of each file of one lesson."""
    stem, names, solutions = path.stem, {"__name__": "__main__"}, EXAMPLES / "solutions" / path.name
    links = [f"[Solutions]({stem}_solutions.md)"] * solutions.exists()
    links.append(f"[Download as a notebook]({stem}.ipynb)")
    yield from render(read(path), stem, names, " · ".join(links))
    if solutions.exists():
        back = f"[The lesson]({stem}.md) · [Download both as a notebook]({stem}_solutions.ipynb)"
        yield from render(read(solutions), f"{stem}_solutions", names, back)
    yield from notebooks(path)


def on_files(files, config):
    matplotlib.use("Agg")
    for path in LESSONS:
        for name, content in lesson_files(path):
            files.append(File.generated(config, f"lessons/{name}", content=content))
