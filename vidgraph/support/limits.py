"""Stated limits, each checked before the memory is taken."""

from vidgraph.support.errors import LimitError

FRAME_PIXELS = 8192 * 8192
GRAPH_VOXELS = 200_000_000
SUPERVOXEL_VOXELS = 60_000_000
NODES = 5_000_000
ALL_PAIRS_NODES = 16_000
DENSE_BYTES = 8 * 2**30
EXPLORER_NODES = 400_000
EXPLORER_STEPS = 10_000


def check_limit(what: str, amount: float, limit: int, remedy: str) -> None:
    """Refuse `amount` of `what` past `limit`."""
    if amount > limit:
        raise LimitError(f"{int(amount):,} {what} is past the limit of {limit:,}; {remedy}")


def check_dense(n_bytes: float, remedy: str) -> None:
    """Refuse a single array that is too large."""
    check_limit("bytes in one array", n_bytes, DENSE_BYTES, remedy)
