"""Values keyed by node or by edge, as networkx returns them, put in a graph's own order."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from vidgraph.support.errors import InputError


def is_keyed(values: Any) -> bool:
    """Say whether `values` is a mapping, or a view such as ``G.degree`` that makes one."""
    return isinstance(values, Mapping) or type(values).__module__.startswith("networkx.")


def node_rows(name: str, values: Any, n_nodes: int, fill: float | None) -> list:
    """Return a value for each node in turn."""
    by_node = {_number(node): value for node, value in dict(values).items()}
    if wrong := [k for k in by_node if not isinstance(k, int) or not 0 <= k < n_nodes]:
        raise InputError(f"{name!r} has the key {wrong[0]!r}, but the nodes are 0 to {n_nodes - 1}")
    if len(by_node) < n_nodes and fill is None:
        missing = next(node for node in range(n_nodes) if node not in by_node)
        raise InputError(f"{name!r} has no value for node {missing}; give fill= for such nodes")
    filler = np.full(np.shape(next(iter(by_node.values()), 0)), fill)
    return [by_node.get(node, filler) for node in range(n_nodes)]


def edge_rows(name: str, values: Any, pairs: np.ndarray) -> list:
    """Return a value for each of (n, 2) `pairs` in turn; a key may name either end first."""
    by_pair = {
        frozenset(map(_number, key)) if isinstance(key, tuple) else key: value
        for key, value in dict(values).items()
    }
    keys = list(map(frozenset, pairs.tolist()))
    if missing := [key for key in keys if key not in by_pair]:
        raise InputError(f"{name!r} has no value for edge {tuple(sorted(missing[0]))}")
    if len(values) != len(keys):
        raise InputError(f"{name!r} has {len(values)} values for {len(keys)} edges")
    return [by_pair[key] for key in keys]


def _number(node: Any) -> Any:
    """GraphML turns node numbers into text."""
    numeric = isinstance(node, Integral) or (isinstance(node, str) and node.isdecimal())
    return int(node) if numeric else node
