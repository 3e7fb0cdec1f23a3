"""The names under which files store our classes: kinds of result, and records in their details.

A name is part of the file format, so it never changes. When a class moves or is renamed, change
only the place beside its name. A file can make us import nothing but what is listed here.
"""

from pkgutil import resolve_name

KINDS = {
    "Segmentation": "results.segmentation:Segmentation",
    # Version 0.2.0 had three more kinds of result. Of names for one class, the last is written.
    **dict.fromkeys(("Masks", "FoundObjects", "ObjectMasks", "Tracks"), "linking.tracks:Tracks"),
    "Prompt": "objects.prompts:Prompt",
    "Calibration": "video.calibration:Calibration",
    "Embedding": "algorithms.spectral:Embedding",
    "MergeScore": "features.merge_score:MergeScore",
    "MergeTree": "algorithms.merge_tree:MergeTree",
    "Perceptron": "algorithms.perceptron:Perceptron",
    "PottsResult": "algorithms.potts:PottsResult",
    "Weibull": "algorithms.weibull:Weibull",
    "WeibullFit": "algorithms.weibull:WeibullFit",
    "Agglomerative": "methods.agglomerative:Agglomerative",
    "GBH": "methods.gbh:GBH",
    "Leiden": "methods.leiden:Leiden",
    "MSPMRF": "methods.msp_mrf.method:MSPMRF",
    "_Labels": "methods.msp_mrf.method:_Labels",  # The MRF's data term, if that was a result.
    "Multicut": "methods.multicut:Multicut",
    "PGP": "methods.pgp.method:PGP",
    "Spectral": "methods.spectral.method:Spectral",
}
_NAME_AT = {f"vidgraph.{place}": name for name, place in KINDS.items()}


def stored_name(kind: type) -> str | None:
    """Return the name of a class in `KINDS`, or None for any other."""
    return _NAME_AT.get(f"{kind.__module__}:{kind.__qualname__}")


def stored_class(name: str) -> type | None:
    """Return the class that a file names, or None if there is none."""
    # Format 2 put a module before the name, as in "vidgraph.objects.finding:FoundObjects".
    place = KINDS.get(name.rpartition(":")[2])
    return resolve_name(f"vidgraph.{place}") if place else None
