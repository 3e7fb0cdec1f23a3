"""The region table: a graph whose values are sums, so that merging regions is adding rows.

Merging, summaries, spectral reduction and the checkpoints of long video all contract a graph in
this one way. A mean is kept as a weighted sum beside its weight, and divided out when it is read.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from vidgraph.algorithms.grouping import group_pairs, sum_rows
from vidgraph.support.parallel import spread

_WORTH_A_THREAD = 8000  # regions


def table(dtype: DTypeLike = np.float64, /, **columns: ArrayLike) -> np.ndarray:
    """Pack named columns of equal length into one structured array of floats.

    Examples
    --------
    >>> table(size=[1, 2], lab=[[50, 0, 0], [60, 5, 5]])["lab"].shape
    (2, 3)
    """
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    layout = [(name, dtype, values.shape[1:]) for name, values in arrays.items()]
    packed = np.empty(len(next(iter(arrays.values()))), layout)
    for name, values in arrays.items():
        packed[name] = values
    return packed


def add_rows(group: np.ndarray, rows: np.ndarray, n_groups: int) -> np.ndarray:
    """Add up the rows of a `table` by `group`, skipping negative groups.

    A column named ``first_*`` keeps its minimum instead, and one named ``last_*`` its maximum.
    """
    number, width, extremes = _layout(rows.dtype)
    flat = np.ascontiguousarray(rows).view(number).reshape(len(rows), width)
    sums = sum_rows(group, flat, n_groups, number).view(rows.dtype)[:, 0]
    for name in extremes:
        extreme, start = (np.minimum, np.inf) if name.startswith("first") else (np.maximum, -np.inf)
        sums[name] = start
        extreme.at(sums[name], group[group >= 0], rows[name][group >= 0])
    return sums


def join_rows(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate arrays of one type as plain bytes; NumPy would copy tables column by column."""
    raw = np.dtype((np.void, parts[0].itemsize))
    return np.concatenate([part.view(raw) for part in parts]).view(parts[0].dtype)


@cache
def _layout(row: np.dtype) -> tuple[np.dtype, int, list[str]]:
    """Return the type of a table's numbers, their count in a row, and the columns of extremes."""
    number = row[0].base
    extremes = [name for name in row.names or () if name.startswith(("first_", "last_"))]
    return number, row.itemsize // number.itemsize, extremes


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions and their borders, each with a row of sums.

    Attributes
    ----------
    pairs : (n_pairs, 2) ndarray of int32
        Neighbouring regions, each pair once.
    nodes : (n_regions,) structured ndarray
        Made by `table`. Agglomeration reads its ``size`` column.
    edges : (n_pairs,) structured ndarray
        Made by `table`.

    Examples
    --------
    >>> chain = Regions(np.array([[0, 1], [1, 2]]), table(size=[1, 2, 4]), table(length=[5, 7]))
    >>> halves = chain.merged(np.array([0, 0, 1]))
    >>> halves.nodes["size"].tolist(), halves.edges["length"].tolist()
    ([3.0, 4.0], [7.0])
    """

    pairs: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray

    def __len__(self) -> int:
        return len(self.nodes)

    def merged(self, labels: np.ndarray) -> "Regions":
        """Return the coarser regions that `labels`, from 0, make; label -1 is left out."""
        n = int(labels.max(initial=-1)) + 1

        def add_edges() -> tuple[np.ndarray, np.ndarray]:
            u, v = labels.take(self.pairs.T)
            pairs, border = group_pairs(u, v, n)
            return pairs, add_rows(border, self.edges, len(pairs))

        steps: list[Callable] = [add_edges, lambda: add_rows(labels, self.nodes, n)]
        run = spread if len(self) > _WORTH_A_THREAD else map
        (pairs, edges), nodes = run(lambda step: step(), steps)
        return Regions(pairs, nodes, edges)

    @staticmethod
    def stacked(parts: Sequence["Regions"]) -> "Regions":
        """Return tables with the same columns as one, numbering each on from the one before."""
        firsts = np.cumsum([0, *map(len, parts[:-1])]).tolist()
        return Regions(
            np.vstack([part.pairs + first for part, first in zip(parts, firsts, strict=True)]),
            np.concatenate([part.nodes for part in parts]),
            np.concatenate([part.edges for part in parts]),
        )
