"""Write the lessons and their solutions as Jupyter notebooks, in the folder notebooks/."""

from pathlib import Path

import jupytext

EXAMPLES = Path(__file__).resolve().parent
LESSONS = sorted(EXAMPLES.glob("[0-9]*.py"))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def read(script):
    """Return a script as a notebook, less the cell in which a solution runs its lesson's file."""
    notebook = jupytext.read(script)
    notebook.metadata = {"kernelspec": KERNEL}
    notebook.cells = [c for c in notebook.cells if "run-lesson" not in c.metadata.get("tags", ())]
    return notebook


def notebooks(lesson):
    """Yield the name and text of a lesson's notebooks. The solutions follow the lesson in one."""
    notebook, solutions = read(lesson), lesson.parent / "solutions" / lesson.name
    yield f"{lesson.stem}.ipynb", jupytext.writes(notebook, "ipynb")
    if solutions.exists():
        notebook.cells += read(solutions).cells
        yield f"{lesson.stem}_solutions.ipynb", jupytext.writes(notebook, "ipynb")


def write(folder):
    """Write the notebooks that `folder` lacks. One that is there may hold a student's work."""
    folder.mkdir(exist_ok=True)
    for lesson in LESSONS:
        for name, text in notebooks(lesson):
            if (folder / name).exists():
                print(f"kept {folder / name}; delete it to get a new one")
            else:
                (folder / name).write_text(text, "utf-8")
    print(f"The notebooks are in {folder.resolve()}")


if __name__ == "__main__":
    write(Path("notebooks"))
