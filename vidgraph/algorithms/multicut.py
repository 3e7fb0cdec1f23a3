"""The minimum-cost multicut, also called correlation clustering.

Each edge has a signed weight: positive where its nodes belong together, negative where they do
not. The energy of a partition is the total weight of the edges that it cuts, so the best one cuts
repelling edges and spares attracting ones, and the number of segments follows from the weights.
The problem is NP-hard. Here greedy contraction gives a first answer, and local moves improve it.

References
----------
Keuper, Levinkov, Bonneel, Lavoue, Brox and Andres, "Efficient decomposition of image and mesh
graphs by lifted multicuts", ICCV 2015.
"""

import heapq
from collections import defaultdict

import numpy as np

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.regions import Regions, table

_PATIENCE = 30  # A pass ends after this many moves with no new best.
_MOST_PASSES = 20

Neighbours = list[dict[int, float]]


def cut_energy(edges: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return the total weight of the edges whose ends have different labels."""
    return float(weights[labels[edges[:, 0]] != labels[edges[:, 1]]].sum())


def multicut(
    n_nodes: int, edges: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, list[float]]:
    """Find a partition of low energy.

    Parameters
    ----------
    n_nodes : int
    edges : (n_edges, 2) ndarray of int
    weights : (n_edges,) ndarray of float

    Returns
    -------
    labels : (n_nodes,) ndarray of int
        From 0. Each segment is connected.
    energies : list of float
        After the greedy contraction, and after each pass of moves that lowered it.

    Examples
    --------
    >>> triangle = np.array([[0, 1], [1, 2], [0, 2]])
    >>> labels, energies = multicut(3, triangle, np.array([3.0, 1.0, -2.0]))
    >>> labels.tolist(), energies
    ([0, 0, 1], [-1.0])
    """
    whole = Regions(edges, table(size=np.ones(n_nodes)), table(weight=weights))
    neighbours = _neighbours(n_nodes, edges, weights)

    def contracted(labels: np.ndarray) -> np.ndarray:
        # A move may leave a segment in pieces. Naming them apart cuts no further edge.
        labels = components(n_nodes, edges[labels[edges[:, 0]] == labels[edges[:, 1]]])
        segments = whole.merged(labels)
        merges, _ = contract(len(segments), segments.pairs, segments.edges["weight"], above=0)
        return components(len(segments), merges)[labels]

    labels = contracted(np.arange(n_nodes))
    energies = [cut_energy(edges, weights, labels)]
    rounding = 1e-12 * np.abs(weights).sum()
    for _ in range(_MOST_PASSES):
        moved = contracted(_move_nodes(neighbours, labels.tolist()))
        if (energy := cut_energy(edges, weights, moved)) >= energies[-1] - rounding:
            break
        labels = moved
        energies.append(energy)
    return labels, energies


def contract(
    n_nodes: int, edges: np.ndarray, weights: np.ndarray, above: float = -np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy additive edge contraction: join the ends of the heaviest edge, while it is `above`.

    Edges that become parallel are added, so a weight is always the energy that its merge saves.

    Returns
    -------
    merges : (n_merges, 2) ndarray of int32
        One node from each of the two segments.
    savings : (n_merges,) ndarray of float
    """
    neighbours = _neighbours(n_nodes, edges, weights)
    heap = list(zip((-weights).tolist(), *edges.T.tolist(), strict=True))
    heapq.heapify(heap)
    merges, savings = [], []
    while heap and -heap[0][0] > above:
        minus_weight, kept, gone = heapq.heappop(heap)
        if neighbours[kept].get(gone) != -minus_weight:
            continue  # The edge has changed since, and its new entry is in the heap too.
        merges.append((kept, gone))
        savings.append(-minus_weight)
        if len(neighbours[kept]) < len(neighbours[gone]):
            kept, gone = gone, kept  # Moving the shorter list keeps the work near n log n.
        del neighbours[kept][gone], neighbours[gone][kept]
        for other, weight in neighbours[gone].items():
            del neighbours[other][gone]
            total = neighbours[kept].get(other, 0.0) + weight
            neighbours[kept][other] = neighbours[other][kept] = total
            heapq.heappush(heap, (-total, kept, other))
        neighbours[gone] = {}
    return np.array(merges, np.int32).reshape(-1, 2), np.array(savings)


def _neighbours(n_nodes: int, edges: np.ndarray, weights: np.ndarray) -> Neighbours:
    neighbours: Neighbours = [{} for _ in range(n_nodes)]
    for (u, v), weight in zip(edges.tolist(), weights.tolist(), strict=True):
        neighbours[u][v] = neighbours[v][u] = weight
    return neighbours


def _move_nodes(neighbours: Neighbours, labels: list[int]) -> np.ndarray:
    """One pass of Kernighan and Lin's search: move single nodes, best first, each at most once.

    A move is made even if it raises the energy, since the next may repay it. At the end, the moves
    after the lowest energy are undone.
    """
    n_nodes = len(labels)

    def best_move(node: int) -> tuple[float, int, int]:
        """Return the change in energy, the node, and its new label."""
        pull: defaultdict[int, float] = defaultdict(float)
        pull[n_nodes + node] = 0.0  # It may also start a segment of its own.
        for other, weight in neighbours[node].items():
            pull[labels[other]] += weight
        held = pull.pop(labels[node], 0.0)
        target = max(pull, key=pull.__getitem__)
        return held - pull[target], node, target

    waiting = {node: best_move(node) for node in range(n_nodes)}
    heap = sorted(waiting.values())
    undo: list[tuple[int, int]] = []
    change = lowest = 0.0
    while heap and len(undo) < _PATIENCE:
        step, node, target = move = heapq.heappop(heap)
        if waiting.get(node) != move:
            continue
        del waiting[node]
        undo.append((node, labels[node]))
        labels[node], change = target, change + step
        if change < lowest:
            undo, lowest = [], change
        for other in neighbours[node].keys() & waiting.keys():
            waiting[other] = best_move(other)
            heapq.heappush(heap, waiting[other])
    for node, label in undo:
        labels[node] = label
    return np.array(labels)
