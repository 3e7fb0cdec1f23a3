"""The papers' experiments, as arguments of `benchmark`. docs/papers.md has their results.

A paper's presets use its own form of every step that has one. The ``-departures`` presets start
from our defaults instead, and change one step at a time.
"""

from typing import Any

from vidgraph.experiments.benchmark import Oracle, Sweep
from vidgraph.methods.msp_mrf.cues import CUES
from vidgraph.methods.msp_mrf.method import MSPMRF
from vidgraph.methods.pgp import method as pgp
from vidgraph.methods.spectral import method as spectral

# The variants of Le et al.'s Tables 1 and 2, and of their Figures 4 to 6.
_TABLES = {"": False, " + 1D": {"intensity": False}, " + 2D": True, " + 2Dsp": {"pyramid": True}}
_FIGURES = {
    "": False,
    " + 2D, no decay": {"decay": 0},
    " + 2D": True,
    " + 2D, motion": {"motion": True},
    " + 2D, motion, pyramid": {"motion": True, "pyramid": True},
}
# "raw distance" is in their code but not their paper, so it has a row of its own.
_SPECTRAL_STEPS = [step for step in spectral.STEPS if step != "raw distance"]
_GALASSO = {"max_nodes": None, "n_eigenvectors": 6, "as_published": _SPECTRAL_STEPS}

_PGP_CHANGES: dict[str, dict[str, Any]] = {
    "default": {},
    "window": {"as_published": "window"},
    "fit": {"as_published": "fit"},
    "contour superpixels": {"superpixels": "contours"},
}
_SPECTRAL_CHANGES: dict[str, dict[str, Any]] = {
    "default": {},
    "default + 2D": {"geodesic": True},
    "raw distance + 2D": {"geodesic": True, "as_published": "raw distance"},
    **{step: {"as_published": step} for step in _SPECTRAL_STEPS},
    "embedding": {"as_published": "embedding", "n_eigenvectors": 6},
    "100 starts": {"n_starts": 100},
    "6 eigenvectors": {"n_eigenvectors": 6},
    "6 eigenvectors, every node": {"n_eigenvectors": 6, "max_nodes": None},
}

# The paper takes GBH's 11th level, a number that does not carry over to another implementation.
# We chose this count on Chen, among those of "yi2015-levels".
N_LABELS = 200
_THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5)
_COUNTS = (400, 200, 100, 70, 50, 35, 20, 12, 8)


def _by_threshold(**changes: Any) -> Sweep:
    published: dict[str, Any] = {"n_labels": N_LABELS, "as_published": "tracks"}
    return Sweep(MSPMRF(**published | changes), "threshold", _THRESHOLDS)


PRESETS: dict[str, dict[str, Any]] = {
    "le2016-pgp": {
        "methods": {
            f"pgp{name}": ("pgp", {"geodesic": how, "as_published": pgp.STEPS})
            for name, how in _TABLES.items()
        },
        "counts": (None, 3000),
        "height": 240,
    },
    "le2016-pgp-departures": {
        "methods": {
            name + suffix: ("pgp", change | {"geodesic": geodesic})
            for name, change in _PGP_CHANGES.items()
            for suffix, geodesic in (("", False), (" + 2D", True))
        }
        | {
            "axis to 5 + 2D": ("pgp", {"geodesic": {"top": 5}}),
        },
        "counts": (None, 3000),
    },
    "le2016-spectral": {
        "methods": {
            f"spectral{name}": ("spectral", _GALASSO | {"geodesic": how})
            for name, how in _FIGURES.items()
        }
        | {
            "spectral + 2D, raw distance": (
                "spectral",
                _GALASSO | {"geodesic": True, "as_published": spectral.STEPS},
            )
        },
        "counts": (10, 30, 100),
    },
    "le2016-spectral-departures": {
        "methods": {name: ("spectral", change) for name, change in _SPECTRAL_CHANGES.items()},
        "counts": (100,),
    },
    "yi2015": {
        "methods": {
            "gbh": "gbh",
            "msp-mrf": _by_threshold(),
            **{
                f"without {cue}": _by_threshold(cues=[other for other in CUES if other != cue])
                for cue in CUES
            },
            "oracle": Oracle(MSPMRF.graph_options),
        },
        "counts": _COUNTS,
        "precision_recall": True,
    },
    "yi2015-levels": {
        "methods": {
            **{f"{n} labels": _by_threshold(n_labels=n) for n in (100, 200, 400)},
            "no edges": Sweep(MSPMRF(cues=()), "n_labels", _COUNTS),
        },
        "precision_recall": True,
    },
    "yi2015-departures": {
        "methods": {
            "default": "msp-mrf",
            "by threshold, doubling gaps": _by_threshold(as_published=()),
        },
        "counts": (50,),
        "precision_recall": True,
    },
}
