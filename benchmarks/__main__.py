"""Print the figures of the manual, part by part.

DATA_DIR holds chen/, davis/, segtrack/ and bsds500/ as in docs/evaluation.md; davis-train/, long/
and rooms/ with videos; cells/ with .npz files of images, masks and parents; and people/ with
pets.mp4 and pets.csv. A part reads only the folders that it needs. The exit status is 1 if a part
misses a bar that it states.
"""

import argparse
import sys
from pathlib import Path

from benchmarks import accuracy, cuts, features, graph, objects, papers, speed, tracking
from benchmarks.common import Run
from vidgraph.support.spreadsheets import markdown

TOPICS = (accuracy, papers, graph, cuts, objects, tracking, speed, features)
PARTS = {part.__name__.replace("_", "-"): part for topic in TOPICS for part in topic.PARTS}


def summary(name):
    return PARTS[name].__doc__.splitlines()[0]


def absolute(text):
    return Path(text).absolute()  # Some parts start processes in other folders.


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:20}{summary(name)}" for name in PARTS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=absolute, metavar="DATA_DIR")
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all, for some hours")
    parser.add_argument("--earlier", type=absolute, help="a checkout of a version to time as well")
    parser.add_argument(
        "--out", type=absolute, default="results", help="for pictures, reports and cached inputs"
    )
    parser.add_argument("--trial", action="store_true", help="run on tiny inputs, as a check")
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.parts if name not in PARTS]:
        parser.error(f"no part is called {unknown[0]}; choose from {', '.join(PARTS)}")
    given.out.mkdir(parents=True, exist_ok=True)
    run = Run(given.data, given.out, given.earlier, given.trial)
    for name in given.parts or PARTS:
        print(f"## {name}\n\n{summary(name)}\n", flush=True)
        for found in PARTS[name](run):
            print(f"{found}\n" if isinstance(found, str) else markdown(found), flush=True)
    if run.missed:
        sys.exit("\n".join(f"missed: {bar}" for bar in run.missed))


if __name__ == "__main__":
    main()
