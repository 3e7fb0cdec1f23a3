"""`load_result`. It lives beside the registry, because a stored result may name its method."""

from vidgraph.results.loading import read_file
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.registry import list_methods, method_class
from vidgraph.support.files import PathLike


def load_result(path: PathLike) -> Segmentation:
    """Read a ``.h5`` file from `Segmentation.save`, `write_result` or `segment_long`.

    A file without the full graph is read lazily, so its video may have any length, and the file
    must stay in place. Its ``graph`` is that of the finest regions, with no pixels.

    Parameters
    ----------
    path : path

    Returns
    -------
    Segmentation
        With its levels, for `Segmentation.cut`, and its ``details``.

    Examples
    --------
    >>> import tempfile, vidgraph as vg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vg.segment(vg.sample_clip(2, (24, 32))).save(f"{folder}/result.h5")
    ...     vg.load_result(f"{folder}/result.h5").cut(8).n_segments
    8
    """
    return read_file(path, lambda name: method_class(name) if name in list_methods() else None)
