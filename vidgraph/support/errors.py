"""The exceptions that vidgraph raises on purpose."""

import importlib
from types import ModuleType


class VidgraphError(Exception):
    """The root of every error that vidgraph raises on purpose."""


class InputError(VidgraphError, ValueError):
    """A parameter, array or file cannot be used; the message names it."""


class LimitError(VidgraphError):
    """The job is past a stated limit; the message names the remedy."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise VidgraphError(
            f"{module} is not installed; install vidgraph with its {extra!r} extra: "
            f'pip install ".[{extra}]" in a clone'
        ) from error
