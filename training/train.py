"""Train every model that ships, in order, from public data and named pretrained weights.

python training/train.py DATA_DIR WORK_DIR

DATA_DIR holds bsds500/, and the photos/ and davis-train/ that prepare.py writes. Each stage reads
the models of those before it. So the stages run in a copy of the package, in WORK_DIR, from which
every model has been deleted: nothing that shipped earlier can leak into the new ones.
Repeat an interrupted command, and it carries on.
"""

import argparse
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from prepare import refuse_other_clips

PACKAGE = Path(__file__).resolve().parents[1] / "vidgraph"
MODEL_SUFFIXES = (".onnx", ".npz")
# Stage NAME is the function ``train_NAME(data, work, models, budget)`` of this module.
STAGES = {
    "contours": "train_contours",
    "semantics": "train_semantics",
    "supervoxels": "train_merges",
    "things": "train_merges",
    "object_models": "train_objects",
}


def shipped_models():
    """Return the place of each model in the package, by its file's name."""
    paths = [path for path in PACKAGE.rglob("*") if path.suffix in MODEL_SUFFIXES]
    return {path.name: path.relative_to(PACKAGE) for path in paths}


def run_stage(name, data, work, models, budget):
    """Run one stage in this process, whose vidgraph is the copy in `work`."""
    import torch

    torch.set_num_threads(1)  # So that the weights do not depend on the count of cores.
    torch.set_flush_denormal(True)
    getattr(importlib.import_module(STAGES[name]), f"train_{name}")(data, work, models, budget)


def train(data, work, budget, stages, keep):
    """Run the `stages` that have not finished; return the paths of all the models."""
    refuse_other_clips(data)
    work.mkdir(parents=True, exist_ok=True)
    if not (note := work / "budget.txt").exists():
        note.write_text(str(budget))
    if float(note.read_text()) != budget:
        raise SystemExit(f"{work} holds a run with a budget of {note.read_text()}; name another")
    places, written = shipped_models(), []
    with tempfile.TemporaryDirectory(dir=work) as root:
        copy = Path(root, "vidgraph")
        without = shutil.ignore_patterns("__pycache__", *(places.keys() - set(keep)))
        shutil.copytree(PACKAGE, copy, ignore=without)
        for name in stages:
            if not (done := work / "models" / name).exists():
                print(f"Stage: {name}", flush=True)
                (partial := done.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
                arguments = f"{name!r}, *map(Path, sys.argv[1:]), {budget}"
                code = f"from train import *; run_stage({arguments})"
                paths = os.pathsep.join([root, str(Path(__file__).resolve().parent)])
                command = [sys.executable, "-c", code, data, work, partial]
                subprocess.run(
                    command, check=True, cwd=root, env=os.environ | {"PYTHONPATH": paths}
                )
                partial.rename(done)
            for model in done.iterdir():
                shutil.copy(model, copy / places[model.name])
                written.append(model)
    return written


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--budget", type=float, default=1.0, help="a share of the data and steps")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES, help="only these")
    parser.add_argument(
        "--keep",
        nargs="+",
        choices=shipped_models(),
        default=(),
        help="shipped models to use, for the stages that are left out",
    )
    parser.add_argument("--install", action="store_true", help="copy the models into the package")
    given = parser.parse_args()
    if not 0 < given.budget <= 1:
        parser.error("the budget is above 0, and at most 1")
    stages = [name for name in STAGES if name in given.stages]
    for model in train(
        given.data.resolve(), given.work.resolve(), given.budget, stages, given.keep
    ):
        print(
            shutil.copy(model, PACKAGE / shipped_models()[model.name]) if given.install else model
        )


if __name__ == "__main__":
    main()
