"""The papers' experiments, as arguments of `benchmark`."""

from typing import Any

from vidgraph.experiments.benchmark import Oracle
from vidgraph.methods.msp_mrf.cues import CUES
from vidgraph.methods.msp_mrf.method import MSPMRF

_HISTOGRAMS: dict[str, Any] = {
    "": False,
    " + 1D": {"intensity": False},
    " + 2D": True,
    " + 2D, no decay": {"decay": 0},
    " + 2D, motion": {"motion": True},
    " + 2D, pyramid": {"pyramid": True},
}
_LEVELS = (400, 100, 50, 20, 8)
_ORACLE = {"oracle": Oracle(MSPMRF.graph_options)}

PRESETS: dict[str, dict[str, Any]] = {
    "le2016-pgp": {
        "methods": {f"pgp{name}": ("pgp", {"geodesic": how}) for name, how in _HISTOGRAMS.items()}
        | {
            "pgp, margin 0": ("pgp", {"margin": 0}),
            "pgp + 2D, margin 0": ("pgp", {"margin": 0, "geodesic": {"decay": 5}}),
        },
        "counts": (None, 100, 700, 3000),
    },
    "le2016-spectral": {
        "methods": {
            f"spectral{name}": ("spectral", {"geodesic": how}) for name, how in _HISTOGRAMS.items()
        },
        "counts": (10, 20, 50, 100, 200, 400),
    },
    "yi2015": {
        "methods": {
            "gbh": "gbh",
            "msp-mrf": "msp-mrf",
            "hybrid": ("msp-mrf", {"hybrid": True}),
            **{
                f"without {cue}": ("msp-mrf", {"cues": [c for c in CUES if c != cue]})
                for cue in CUES
            },
            "agglomerative": ("agglomerative", MSPMRF.graph_options),
            "msp-mrf on agglomerative": ("msp-mrf", {"data": "agglomerative"}),
            **_ORACLE,
        },
        "counts": _LEVELS,
        "precision_recall": True,
    },
    "yi2015-levels": {
        "methods": {
            **{f"{n} labels": ("msp-mrf", {"n_labels": n}) for n in (50, 100, 200)},
            "no edges": ("msp-mrf", {"cues": ()}),
            **_ORACLE,
        },
        "counts": _LEVELS[1:],
        "precision_recall": True,
    },
}
