"""``together=`` and ``apart=``: pairs of nodes that must share a segment, or must not.

These are the must-link and cannot-link constraints of Wagstaff and Cardie, "Clustering with
instance-level constraints", ICML 2000. Being together is transitive, so a method that joins each
such group first, and then makes no merge that would join a pair that is apart, keeps them all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import group_pairs
from vidgraph.segmenters.contract import Method
from vidgraph.support.errors import InputError

NAMES = ("together", "apart")


@dataclass(frozen=True, eq=False)
class Constraints:
    """Checked constraints on the nodes of one graph.

    Attributes
    ----------
    group : (n_nodes,) ndarray of int32
        From 0, in order of first appearance. Nodes that must be together share a group.
    joins : (n_nodes - n_groups, 2) ndarray of int32
        The merges of nodes that make the groups; they start a `MergeTree`.
    apart : (n, 2) ndarray of int32
        The pairs of groups that must stay apart, each once.
    """

    group: np.ndarray
    joins: np.ndarray
    apart: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Constrained(Method):
    """The parameters of a method that keeps constraints exactly.

    Parameters
    ----------
    together, apart : sequence of (int, int)
        Pairs of nodes, near or far, that must share a segment, and that must not.
    """

    together: ArrayLike = ()
    apart: ArrayLike = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in NAMES:  # As tuples, they compare, print and save with the other parameters.
            object.__setattr__(self, name, _as_pairs(name, getattr(self, name)))

    def constraints(self, n_nodes: int) -> Constraints:
        """Check the pairs against a graph of `n_nodes`, and refuse any that contradict.

        Examples
        --------
        >>> found = Constrained(together=[(0, 2)], apart=[(2, 3)]).constraints(4)
        >>> found.group.tolist(), found.apart.tolist()
        ([0, 1, 0, 2], [[0, 2]])
        """
        together, apart = (_on_graph(name, getattr(self, name), n_nodes) for name in NAMES)
        group = components(n_nodes, together).astype(np.int32, copy=False)
        n_groups, (u, v) = int(group.max()) + 1, group[apart.T]
        if (u == v).any():
            a, b = apart[(u == v).argmax()].tolist()
            reason = "they are one node" if a == b else "together= joins them"
            raise InputError(f"contradictory constraints: apart= has ({a}, {b}), but {reason}")
        if len(together) and (self.n_segments or 0) > n_groups:
            raise InputError(
                f"contradictory constraints: together= leaves at most {n_groups} segments, "
                f"but n_segments is {self.n_segments}"
            )
        if len(apart) and self.n_segments == 1:
            raise InputError("contradictory constraints: apart= needs 2 segments or more, got 1")
        nodes = np.arange(n_nodes, dtype=np.int32)
        first = np.unique(group, return_index=True)[1].astype(np.int32)[group]
        joins = np.column_stack([first, nodes])[first != nodes]
        return Constraints(group, joins, group_pairs(u, v, n_groups)[0])


def _as_pairs(name: str, given: ArrayLike) -> tuple[tuple[int, ...], ...]:
    refusal = InputError(f"{name} takes pairs of node numbers, such as [(0, 5)], got {given!r:.80}")
    try:
        pairs = np.array([] if given is None else list(given))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise refusal from None
    if len(pairs) and (pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu"):
        raise refusal
    return tuple(map(tuple, pairs.tolist()))


def _on_graph(name: str, given: ArrayLike, n_nodes: int) -> np.ndarray:
    pairs = np.array(given, np.int64).reshape(-1, 2)
    if len(wrong := pairs[((pairs < 0) | (pairs >= n_nodes)).any(axis=1)]):
        raise InputError(
            f"{name}= has {tuple(wrong[0].tolist())}, but the nodes are 0 to {n_nodes - 1}"
        )
    return pairs
