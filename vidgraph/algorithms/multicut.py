"""The minimum-cost multicut, also called correlation clustering.

Each edge has a signed weight: positive where its nodes belong together, negative where they do
not. The energy of a partition is the total weight of the edges that it cuts, so the best one cuts
repelling edges and spares attracting ones, and the number of segments follows from the weights.
The problem is NP-hard. Here greedy contraction gives a first answer, and local moves improve it.

A *lifted* edge counts in the energy like any other, but connects nothing: each segment must be
connected through the other, *local* edges. So it can bring evidence from afar without making a
segment of far-apart pieces. A lifted edge of weight minus infinity keeps its ends apart.

References
----------
Keuper, Levinkov, Bonneel, Lavoue, Brox and Andres, "Efficient decomposition of image and mesh
graphs by lifted multicuts", ICCV 2015.
"""

import heapq
from collections import defaultdict

import numpy as np

from vidgraph.algorithms.edges import components

_PATIENCE = 30  # A pass ends after this many moves with no new best.
_MOST_PASSES = 20

Neighbours = list[dict[int, float]]  # For each node, the total weight to each other node.
Touching = list[set[int]]  # For each node, those that a local edge joins to it.


def cut_energy(edges: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return the total of the finite weights of the edges whose ends have different labels."""
    cut = labels[edges[:, 0]] != labels[edges[:, 1]]
    return float(weights[cut & np.isfinite(weights)].sum())


def multicut(
    n_nodes: int, edges: np.ndarray, weights: np.ndarray, lifted: np.ndarray | None = None
) -> tuple[np.ndarray, list[float]]:
    """Find a partition of low energy.

    Parameters
    ----------
    n_nodes : int
    edges : (n_edges, 2) ndarray of int
        Edges that join the same nodes add up.
    weights : (n_edges,) ndarray of float
    lifted : (n_edges,) ndarray of bool, optional

    Returns
    -------
    labels : (n_nodes,) ndarray of int
        From 0. Each segment is connected through local edges.
    energies : list of float
        After the greedy contraction, and after each pass of moves that lowered it.

    Examples
    --------
    >>> triangle = np.array([[0, 1], [1, 2], [0, 2]])
    >>> labels, energies = multicut(3, triangle, np.array([3.0, 1.0, -2.0]))
    >>> labels.tolist(), energies
    ([0, 0, 1], [-1.0])
    """
    lifted = np.zeros(len(edges), bool) if lifted is None else lifted
    neighbours, touching = _neighbours(n_nodes, edges, weights, lifted)
    local, finite = edges[~lifted], np.isfinite(weights)
    # Without lifted weights, a move may leave a segment in pieces: naming them apart cuts nothing.
    keep_whole = bool((lifted & finite).any())

    def contracted(labels: np.ndarray) -> np.ndarray:
        labels = components(n_nodes, local[labels[local[:, 0]] == labels[local[:, 1]]])
        n_segments, between = int(labels.max()) + 1, labels[edges[:, 0]] != labels[edges[:, 1]]
        problem = labels[edges[between]], weights[between], lifted[between]
        return components(n_segments, contract(n_segments, *problem, above=0)[0])[labels]

    labels = contracted(np.arange(n_nodes))
    energies = [cut_energy(edges, weights, labels)]
    rounding = 1e-12 * np.abs(weights[finite]).sum()
    for _ in range(_MOST_PASSES):
        moved = contracted(_move_nodes(neighbours, touching, labels.tolist(), keep_whole))
        if (energy := cut_energy(edges, weights, moved)) >= energies[-1] - rounding:
            break
        labels = moved
        energies.append(energy)
    return labels, energies


def contract(
    n_nodes: int,
    edges: np.ndarray,
    weights: np.ndarray,
    lifted: np.ndarray | None = None,
    above: float = -np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy additive edge contraction: join the ends of the heaviest edge, while it is `above`.

    Edges that become parallel are added, so a weight is always the energy that its merge saves.
    Segments that only `lifted` edges join are not merged.

    Returns
    -------
    merges : (n_merges, 2) ndarray of int32
        One node from each of the two segments.
    savings : (n_merges,) ndarray of float
    """
    lifted = np.zeros(len(edges), bool) if lifted is None else lifted
    neighbours, touching = _neighbours(n_nodes, edges, weights, lifted)
    heap = [(-neighbours[u][v], u, v) for u in range(n_nodes) for v in touching[u] if u < v]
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
        for other in touching[gone] - {kept}:
            touching[other].remove(gone)
            touching[other].add(kept)
            touching[kept].add(other)
        touching[kept].remove(gone)
        for other, weight in neighbours[gone].items():
            del neighbours[other][gone]
            total = neighbours[kept].get(other, 0.0) + weight
            neighbours[kept][other] = neighbours[other][kept] = total
            if other in touching[kept]:
                heapq.heappush(heap, (-total, kept, other))
        neighbours[gone], touching[gone] = {}, set()
    return np.array(merges, np.int32).reshape(-1, 2), np.array(savings)


def _neighbours(
    n_nodes: int, edges: np.ndarray, weights: np.ndarray, lifted: np.ndarray
) -> tuple[Neighbours, Touching]:
    neighbours: Neighbours = [{} for _ in range(n_nodes)]
    touching: Touching = [set() for _ in range(n_nodes)]
    for (u, v), weight in zip(edges.tolist(), weights.tolist(), strict=True):
        neighbours[u][v] = neighbours[v][u] = neighbours[u].get(v, 0.0) + weight
    for u, v in edges[~lifted].tolist():
        touching[u].add(v)
        touching[v].add(u)
    return neighbours, touching


def _holds_together(touching: Touching, labels: list[int], node: int) -> bool:
    """Say whether a node's segment would fall into pieces without it."""
    wanted = {other for other in touching[node] if labels[other] == labels[node]}
    queue = [wanted.pop()] if wanted else []
    seen = {node, *queue}
    for reached in queue:  # Breadth first, so it usually ends among the node's own neighbours.
        if not wanted:
            break
        found = {other for other in touching[reached] - seen if labels[other] == labels[node]}
        queue += found
        seen |= found
        wanted -= found
    return bool(wanted)


def _move_nodes(
    neighbours: Neighbours, touching: Touching, labels: list[int], keep_whole: bool
) -> np.ndarray:
    """One pass of Kernighan and Lin's search: move single nodes, best first, each at most once.

    A move is made even if it raises the energy, since the next may repay it. At the end, the moves
    after the lowest energy are undone. A node moves only to a segment that it touches and, with
    `keep_whole`, only if its old segment stays connected.
    """
    n_nodes = len(labels)

    def best_move(node: int) -> tuple[float, int, int]:
        """Return the change in energy, the node, and its new label."""
        pull: defaultdict[int, float] = defaultdict(float)
        for other, weight in neighbours[node].items():
            pull[labels[other]] += weight
        near = {labels[other] for other in touching[node]}
        targets = sorted(label for label in near - {labels[node]} if pull[label] > -np.inf)
        if labels[node] in near or not targets:
            targets.append(n_nodes + node)  # A segment of its own, which has no pull.
        target = max(targets, key=pull.__getitem__)
        return pull[labels[node]] - pull[target], node, target

    waiting = {node: best_move(node) for node in range(n_nodes)}
    heap = sorted(waiting.values())
    undo: list[tuple[int, int]] = []
    change = lowest = 0.0
    while heap and len(undo) < _PATIENCE:
        step, node, target = move = heapq.heappop(heap)
        if waiting.get(node) != move:
            continue
        del waiting[node]
        if keep_whole and _holds_together(touching, labels, node):
            continue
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
