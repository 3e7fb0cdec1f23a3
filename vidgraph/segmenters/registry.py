"""Methods by name."""

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import TypeVar

from vidgraph.segmenters.contract import Segmenter
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError

ENTRY_POINT_GROUP = "vidgraph.segmenters"
DEFAULT_METHOD = "agglomerative"

Factory = TypeVar("Factory", bound=Callable[..., Segmenter])

_BUILT_IN = {
    "agglomerative": "agglomerative:Agglomerative",
    "pgp": "pgp.method:PGP",
    "spectral": "spectral.method:Spectral",
    "msp-mrf": "msp_mrf.method:MSPMRF",
    "gbh": "gbh:GBH",
    "leiden": "leiden:Leiden",
    "multicut": "multicut:Multicut",
}
_registered: dict[str, Callable[..., Segmenter]] = {}


def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def register(name: str) -> Callable[[Factory], Factory]:
    """Return a class decorator that makes a segmenter available under `name`.

    Examples
    --------
    >>> import vidgraph as vg
    >>> @vg.register("by-frame")
    ... class ByFrame:
    ...     def segment(self, graph):
    ...         return vg.Segmentation(graph, graph.frame)
    >>> vg.segment(vg.VideoGraph.from_edges([(0, 1)], frame=[0, 1]), "by-frame").n_segments
    2
    >>> _ = _registered.pop("by-frame")  # Only to leave no trace of this example.
    """
    if not isinstance(name, str) or name in _BUILT_IN:
        raise InputError(f"register takes a name that no built-in method has, got {name!r}")

    def add(factory: Factory) -> Factory:
        _registered[name] = factory
        factory.registered_name = name  # type: ignore[attr-defined]  # Saved with its results.
        return factory

    return add


def list_methods() -> list[str]:
    """Return the names of the built-in, installed and registered methods, the default first.

    Examples
    --------
    >>> list_methods()[:3]
    ['agglomerative', 'pgp', 'spectral']
    """
    return list(dict.fromkeys([*_BUILT_IN, *_installed(), *_registered]))


def method_class(name: str) -> Callable[..., Segmenter]:
    """Return the class of a named method."""
    if name in _BUILT_IN:  # Looking through the installed packages is slow.
        return resolve_name(f"vidgraph.methods.{_BUILT_IN[name]}")
    if name in _registered:
        return _registered[name]
    check_choice("method", name, list_methods())
    return _installed()[name].load()
