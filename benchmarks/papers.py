"""Repeat a paper's comparisons, with the presets of `vg.benchmark`.

python benchmarks/papers.py le2016 DATA_DIR OUT_DIR    # Chen and SegTrack, and Figures 2 and 3
python benchmarks/papers.py yi2015 DATA_DIR OUT_DIR    # Chen and DAVIS

`--presets` and `--sets` choose some of them.
"""

import argparse
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.experiments.presets import PRESETS
from vidgraph.viz.figures import new_figure, save_figure

SETS = {
    "le2016": {"chen": {}, "segtrack": {}},
    "yi2015": {"chen": {}, "davis": {"stop": 30, "scale": 0.5}},
}


def histogram_figures(folder):
    """Draw our versions of Le et al.'s Figures 2 and 3, on the sample clip."""
    graph = vg.build_graph(vg.sample_clip(), 300)
    node, later = graph.node_at(0, 122, 50), graph.n_frames - 1
    table = vg.geodesic_histograms(graph)[node].reshape(13, 9)
    figure, axes = new_figure(1, 4, (3.2, 2.4))
    vg.plot.geodesic_histogram(graph, node, ax=axes[0, 0])
    distance = 1 + int(table[:, 1:].sum(axis=0).argmax())
    for ax, cell in zip(
        axes[0, 1:],
        [(0,), (distance,), (distance, int(np.argmax(table[:, distance])))],
        strict=True,
    ):
        vg.plot.histogram_bin(graph, node, *cell, ax=ax)
    save_figure(figure, folder / "histogram_bins.png")
    figure, axes = new_figure(1, 3, (3.8, 2.5))
    vg.plot.distance_field(graph, node, ax=axes[0, 0])
    for ax, name in zip(axes[0, 1:], ("1D", "2D"), strict=True):
        vg.plot.histogram_similarity(graph, node, later, intensity=name == "2D", ax=ax)
        ax.set_title(f"{name} similarity in frame {later}", fontsize=10)
    save_figure(figure, folder / "histogram_similarity.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=SETS)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--sets", nargs="+", help="by default both of the paper's")
    parser.add_argument("--presets", nargs="+", choices=PRESETS, help="by default all of its own")
    arguments = parser.parse_args()
    if arguments.paper == "le2016":
        histogram_figures(arguments.output)
    for name in arguments.sets or SETS[arguments.paper]:
        options = SETS[arguments.paper][name]
        for preset in arguments.presets or [p for p in PRESETS if p.startswith(arguments.paper)]:
            report = vg.benchmark(
                vg.read_dataset(name, arguments.data / name, **options), **PRESETS[preset]
            )
            report.write(arguments.output / f"{preset}-{name}")
            print(f"{preset} on {name}\n{report}", flush=True)


if __name__ == "__main__":
    main()
