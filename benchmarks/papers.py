"""The papers' experiments, by the presets of `vg.benchmark`, and the MRF's solver."""

import time
from unittest import mock

import numpy as np

import vidgraph as vg
from vidgraph.experiments.presets import PRESETS
from vidgraph.methods.msp_mrf import method, steps
from vidgraph.viz.figures import new_figure, save_figure


def preset(run, name, rows, data_set="chen"):
    """Run some rows of a preset, write its report, and return that as text."""
    methods = {row: PRESETS[name]["methods"][row] for row in run.some(rows)}
    report = vg.benchmark(run.clips(data_set), **PRESETS[name] | {"methods": methods})
    report.write(run.out / f"{name}-{data_set}")
    return f"{name} on {data_set}\n\n{report}"


def pgp(run):
    """PGP and the geodesic histogram, with our defaults and in the authors' form."""
    yield preset(run, "le2016-pgp-departures", ["default", "default + 2D"])
    yield preset(run, "le2016-pgp", ["pgp", "pgp + 1D", "pgp + 2D"])
    yield preset(run, "le2016-pgp", ["pgp", "pgp + 2D", "pgp + 2Dsp"], "segtrack")


def spectral(run):
    """Spectral clustering and the geodesic histogram, with our defaults."""
    yield preset(run, "le2016-spectral-departures", ["default", "default + 2D"])


def msp_mrf(run):
    """MSP-MRF beside GBH and the oracle."""
    yield preset(run, "yi2015", ["gbh", "msp-mrf", "oracle"])


def potts(run):
    """The MRF's moves beside plain expansion by either solver. Needs the gco extra. Timed."""
    rows = []
    for clip in run.clips("chen", clips=["bus", "soccer"]):
        graph = vg.build_graph(clip.video, **vg.MSPMRF.graph_options)
        for threshold in (0.8, 0.7):
            with mock.patch.object(method, "infer", wraps=steps.infer) as spy:
                vg.segment(graph, "msp-mrf", n_labels=150, threshold=threshold)
            likelihood, psi = spy.call_args.args
            problem = 1 - likelihood.toarray(), psi.pairs, psi.affinity
            row = {"clip": clip.name, "edges": len(psi.pairs)}
            for solver in ("ours", "maxflow", "gco"):
                start = time.perf_counter()
                if solver == "ours":
                    found = steps.infer(likelihood, psi)
                else:
                    found = vg.minimize_potts(*problem, solver=solver)
                row[f"{solver} (s)"] = time.perf_counter() - start
                row[f"{solver} energy"] = found.energies[-1]
            rows.append(row)
    yield rows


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


def histogram_pictures(run):
    """Draw histogram_bins.png and histogram_similarity.png."""
    histogram_figures(run.out)
    yield f"wrote both in {run.out}"


PARTS = (pgp, spectral, msp_mrf, potts, histogram_pictures)
