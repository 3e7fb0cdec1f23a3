"""The exceptions that vidgraph raises on purpose."""

import importlib
from types import ModuleType


class VidgraphError(Exception):
    """The root of every error that vidgraph raises on purpose.

    Examples
    --------
    >>> issubclass(InputError, VidgraphError), issubclass(LimitError, VidgraphError)
    (True, True)
    """


class InputError(VidgraphError, ValueError):
    """A parameter, array or file cannot be used; the message names it.

    Examples
    --------
    >>> import vidgraph as vg
    >>> vg.read_video("missing.mp4")
    Traceback (most recent call last):
    vidgraph.support.errors.InputError: missing.mp4: no such file or folder
    """


class LimitError(VidgraphError):
    """The job is past a stated limit; the message names the remedy.

    Examples
    --------
    >>> import numpy as np, vidgraph as vg
    >>> try:
    ...     vg.build_graph(np.broadcast_to(np.uint8(0), (9000, 240, 427, 3)))
    ... except LimitError as error:
    ...     print("segment_long" in str(error))
    True
    """


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise VidgraphError(
            f"{module} is not installed; install vidgraph with its {extra!r} extra: "
            f'pip install ".[{extra}]" in a clone'
        ) from error
