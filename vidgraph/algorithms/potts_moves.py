"""Expansion and swap moves, each solved exactly by one minimum cut.

A move gives each of some nodes a choice of two labels. Its energy is a price for each node that
takes the new label, plus a capacity for each pair that chooses differently: that is a cut.

References
----------
Boykov, Veksler and Zabih, "Fast approximate energy minimization via graph cuts", PAMI 23(11), 2001.
"""

from collections.abc import Iterator

import maxflow
import numpy as np
from scipy import sparse

from vidgraph.support.jit import kernel


def sweeps(
    costs: sparse.coo_array, graph: sparse.csr_array, start: np.ndarray, moves: str
) -> Iterator[np.ndarray]:
    """Yield the labels after each pass over all moves, without end."""
    labels, by_label = start.copy(), costs.tocsc()
    columns = [
        (by_label.indices[low:high].astype(np.int32), by_label.data[low:high])
        for low, high in zip(by_label.indptr[:-1], by_label.indptr[1:], strict=True)
    ]
    paid, held = np.zeros(len(labels)), costs.col == labels[costs.row]
    paid[costs.row[held]] = costs.data[held]
    network = graph.indptr.astype(np.int32), graph.indices.astype(np.int32), graph.data

    def move(
        nodes: np.ndarray, stay: np.ndarray, stay_cost: np.ndarray, label: int, cost: np.ndarray
    ) -> None:
        taken = minimum_cut(*move_network(*network, labels, nodes, stay, label, cost - stay_cost))
        labels[nodes] = np.where(taken, label, stay)
        paid[nodes] = np.where(taken, cost, stay_cost)

    while True:
        for alpha, (allowed, cost) in enumerate(columns):
            if moves == "expansion":
                other = labels[allowed] != alpha
                nodes = allowed[other]
                move(nodes, labels[nodes], paid[nodes], alpha, cost[other])
                continue
            for beta in np.setdiff1d(labels[allowed], alpha).tolist():
                both, in_alpha, in_beta = np.intersect1d(allowed, columns[beta][0], True, True)
                free = (labels[both] == alpha) | (labels[both] == beta)
                stay = np.full(free.sum(), beta, np.int32)
                move(both[free], stay, columns[beta][1][in_beta[free]], alpha, cost[in_alpha[free]])
        yield labels


@kernel
def move_network(
    indptr: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    nodes: np.ndarray,
    stay: np.ndarray,
    label: int,
    price: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Write "each of `nodes` has `stay`, or takes `label` at `price`" as a cut problem.

    Returns each node's net price of taking the label, and pairs of positions in `nodes` with
    the price of choosing differently.
    """
    position, n_links = np.full(len(labels), -1, np.int32), 0
    for i, node in enumerate(nodes):
        position[node] = i
        n_links += indptr[node + 1] - indptr[node]
    net = price.copy()
    pairs, capacity, count = np.empty((n_links, 2), np.int32), np.empty(n_links), 0
    for i, node in enumerate(nodes):
        for e in range(indptr[node], indptr[node + 1]):
            j, weight = position[neighbours[e]], weights[e]
            if j < 0:
                fixed = labels[neighbours[e]]
                net[i] += weight * (int(fixed == stay[i]) - int(fixed == label))
                continue
            if stay[i] != stay[j]:
                # The edge is cut unless both take the label: that is half its weight off each
                # one's price, and half its weight again if they choose differently.
                weight /= 2
                net[i] -= weight
            if i < j:
                pairs[count, 0], pairs[count, 1], capacity[count] = i, j, weight
                count += 1
    return net, pairs[:count], capacity[:count]


def minimum_cut(price: np.ndarray, pairs: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Choose the nodes whose prices, plus the capacities that leave them, sum to the least."""
    if not (price < 0).any():
        return np.zeros(len(price), bool)
    network = maxflow.Graph[float](len(price), len(pairs))
    nodes = network.add_grid_nodes(len(price))
    if len(pairs):
        network.add_edges(pairs[:, 0], pairs[:, 1], capacity, capacity)
    network.add_grid_tedges(nodes, price.clip(0), (-price).clip(0))
    network.maxflow()
    return network.get_grid_segments(nodes)
