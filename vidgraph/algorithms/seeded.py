"""Labelling a graph from seeds: by the nearest seed, by a random walker, or by graph cuts.

Classes are numbered from 0 here, and -1 marks a node that no seed reaches.

References
----------
Bai and Sapiro, "A geodesic framework for fast interactive image and video segmentation and
matting", ICCV 2007.

Cousty, Bertrand, Najman and Couprie, "Watershed cuts: minimum spanning forests and the drop of
water principle", PAMI 31(8), 2009.

Grady, "Random walks for image segmentation", PAMI 28(11), 2006.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vidgraph.algorithms.edges import adjacency, components
from vidgraph.algorithms.heap import empty_heap, offer, pop
from vidgraph.algorithms.multigrid import solve_laplacian
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.support import limits
from vidgraph.support.jit import kernel
from vidgraph.support.parallel import row_blocks, stream

_CLASSES_PER_SOLVE = 4
_BYTES_PER_CHOICE = 64  # About what `minimize_potts` holds for one node and class.
_LEAST_CONDUCTANCE = 1e-9  # Of the largest. Keeps an edge an edge, and the system well posed.


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each node's nearest class and its rival, the second nearest, as (n_nodes, 2) arrays."""

    label: np.ndarray
    length: np.ndarray

    def lead(self) -> np.ndarray:
        """Return ``(r - d) / (r + d)`` for lengths d and r: 0 at a tie, and 1 with no rival."""
        own, rival = self.length.T
        ratio = np.divide(own, rival, out=np.ones(len(own)), where=own < rival)
        return (1 - ratio) / (1 + ratio)


def nearest_classes(
    edges: np.ndarray,
    lengths: np.ndarray,
    start_label: np.ndarray,
    start_length: np.ndarray,
    metric: str = "geodesic",
) -> Nearest:
    """Find the two classes with the shortest "geodesic" or "minimax" paths to each node.

    Paths start at the nodes whose `start_label` is not negative, with `start_length` already spent.
    This is Dijkstra's search, in which a node keeps its best path from two different classes. A
    third need not go on, since it would lose to the same two wherever it went. So the work does
    not grow with the number of classes.

    Examples
    --------
    >>> chain, ends = np.array([[0, 1], [1, 2]]), np.array([0, -1, 1])
    >>> nearest = nearest_classes(chain, np.array([3.0, 1.0]), ends, np.zeros(3))
    >>> nearest.label[1].tolist(), nearest.length[1].tolist()
    ([1, 0], [1.0, 3.0])
    """
    matrix = adjacency(len(start_label), edges, lengths.astype(np.float64))
    first_edge, neighbour = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
    starts = start_label.astype(np.int32), start_length.astype(np.float64)
    return Nearest(*_search(first_edge, neighbour, matrix.data, *starts, metric == "minimax"))


@kernel
def _search(
    first_edge: np.ndarray,
    neighbour: np.ndarray,
    lengths: np.ndarray,
    start_label: np.ndarray,
    start_length: np.ndarray,
    minimax: bool,
) -> tuple[np.ndarray, np.ndarray]:
    n = len(start_label)
    label, length = np.full((n, 2), -1, np.int32), np.full((n, 2), np.inf)
    label[:, 0], length[:, 0] = start_label, np.where(start_label < 0, np.inf, start_length)
    # A node waits in the queue with the shortest of its paths that has not yet gone on.
    queue, size, n_gone = empty_heap(n), 0, np.zeros(n, np.int8)
    for v in range(n):
        if start_label[v] >= 0:
            size = offer(queue, size, v, start_length[v])
    while size:
        u, size = pop(queue, size)
        own, so_far = label[u, n_gone[u]], length[u, n_gone[u]]
        n_gone[u] += 1
        if n_gone[u] == 1 and label[u, 1] >= 0:
            size = offer(queue, size, u, length[u, 1])
        for e in range(first_edge[u], first_edge[u + 1]):
            v = neighbour[e]
            onward = max(so_far, lengths[e]) if minimax else so_far + lengths[e]
            if onward >= length[v, 1]:
                continue
            if onward < length[v, 0]:
                if label[v, 0] != own:
                    label[v, 1], length[v, 1] = label[v, 0], length[v, 0]
                label[v, 0], length[v, 0] = own, onward
            elif label[v, 0] != own:
                label[v, 1], length[v, 1] = own, onward
            else:
                continue
            size = offer(queue, size, v, length[v, n_gone[v]])
    return label, length


def random_walker(
    edges: np.ndarray, conductance: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each node the class whose seeds a random walk from it most likely meets first.

    A step takes an edge in proportion to its conductance. A class's chance is then 1 at its own
    seeds, 0 at the others, and elsewhere the weighted mean of the neighbours: a linear system.

    Returns
    -------
    labels, lead : (n_nodes,) ndarray
        The lead is the best class's chance less the second best.

    Examples
    --------
    >>> chain, ends = np.array([[0, 1], [1, 2]]), np.array([0, -1, 1])
    >>> labels, lead = random_walker(chain, np.array([3.0, 1.0]), ends)
    >>> labels.tolist(), lead.round(6).tolist()
    ([0, 0, 1], [1.0, 0.5, 1.0])
    """
    seeded, piece = np.flatnonzero(seeds >= 0), components(len(seeds), edges)
    free = np.flatnonzero((seeds < 0) & np.isin(piece, piece[seeded]))
    labels, lead = seeds.copy(), (seeds >= 0).astype(float)
    if not len(free):
        return labels, lead
    conductance = (conductance / (conductance.max() or 1)).clip(_LEAST_CONDUCTANCE)
    from_free = adjacency(len(seeds), edges, conductance)[free]
    solve = solve_laplacian(sparse.diags_array(from_free.sum(axis=1)).tocsr() - from_free[:, free])
    indicator = sparse.csr_array(
        (np.ones(len(seeded)), (seeded, seeds[seeded])), (len(seeds), seeds.max() + 1)
    )
    to_class = (from_free @ indicator).tocsc()

    # Only the two best chances are kept, so memory does not grow with the number of classes.
    best, second = np.zeros((2, len(free)))
    blocks = row_blocks(to_class.shape[1], _CLASSES_PER_SOLVE)
    solved = stream(lambda block: solve(to_class[:, block].toarray("C")), blocks)
    for label, chance in enumerate(column for block in solved for column in block.T):
        labels[free[chance > best]] = label
        best, second = np.maximum(best, chance), np.maximum(second, np.minimum(best, chance))
    lead[free] = (best - second).clip(0, 1)
    return labels, lead


def cheapest_cut(
    edges: np.ndarray, prices: np.ndarray, seeds: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Part the seeds' classes by cutting edges of least total price: a Potts energy.

    With two classes this is a minimum cut. With more, no expansion move improves it. `start` is a
    labelling to improve, in which each class keeps to the connected parts that hold its seeds.

    Examples
    --------
    >>> chain, ends = np.array([[0, 1], [1, 2]]), np.array([0, -1, 1])
    >>> cheapest_cut(chain, np.array([1.0, 2.0]), ends, np.array([0, 0, 1])).tolist()
    [0, 1, 1]
    """
    # A node may take any class that its part has at the start, and a seed only its own.
    part, free = components(len(seeds), edges), np.flatnonzero(seeds < 0)
    in_part = sparse.csr_array((np.ones(len(seeds), bool), (part, start + 1)))
    n_choices = int(np.diff(in_part.indptr)[part[free]].sum())
    limits.check_dense(_BYTES_PER_CHOICE * n_choices, 'use fewer classes, or "geodesic"')
    choices, seeded = in_part[part[free]].tocoo(), np.flatnonzero(seeds >= 0)
    row, column = np.append(free[choices.row], seeded), np.append(choices.col, seeds[seeded] + 1)
    costs = sparse.coo_array((np.zeros(len(row)), (row, column)))
    return minimize_potts(costs, edges, prices, start=start + 1).labels - 1


def potts_choice(
    edges: np.ndarray, prices: np.ndarray, nearest: Nearest, seeds: np.ndarray
) -> np.ndarray:
    """Choose between each node's nearest class and its rival, by a Potts energy.

    The nearest class is free, the rival costs the nearest's lead over it, and an edge between
    classes costs its price. Seeds cannot change. This data term matters for thin strokes, round
    which the `cheapest_cut` would run tightly.
    """
    own, rival = nearest.label.T
    node, contested = np.arange(len(seeds)), (rival >= 0) & (seeds < 0)
    # The unreached nodes take one more class, in column 0. No edge leads out of them.
    row = np.append(node, node[contested])
    column = 1 + np.append(own, rival[contested])
    costs = np.append(np.zeros(len(node)), nearest.lead()[contested])
    return minimize_potts(sparse.coo_array((costs, (row, column))), edges, prices).labels - 1
