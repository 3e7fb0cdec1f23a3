"""The graph of instances: every link and division that is worth weighing, with its gain.

Gains are fitted to the links, and links are chosen by their gains. So the two steps alternate,
starting from nearest neighbours, and the last gains go on the graph.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from vidgraph.algorithms.grouping import best_rows, group_pairs
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.linking.assignment import choose_events
from vidgraph.linking.instances import Instances
from vidgraph.linking.model import DivisionModel, LinkModel
from vidgraph.support.parallel import row_blocks, spread, track

N_ROUNDS = 3
N_NEAREST = 4  # Candidates about each predicted place. A count needs no radius.
LEAST_GAIN = -20.0  # The model's own gains stop here, so that a user's can go lower.
_DOUBTFUL = 0.2  # The ends of this share of links, the weakest, also look for gaps and sisters.
_DIVISION_SPAN = 3  # The most frames from a mother to the first sight of a daughter.
_PASSING_COST = 5.0  # In the units of a gain; see `_passing_cost`.


def candidate_graph(found: Instances, divide: bool) -> VideoGraph:
    """Return the graph that `instance_graph` describes, less its footage."""
    links, divisions = _nearest_neighbours(found), np.empty((0, 3), int)
    triples, triple_gain = divisions, np.empty(0)
    for round_ in track(range(1, N_ROUNDS + 1), "linking"):
        model = LinkModel(found, links, divisions, rough=round_ == 1)
        loose_out, loose_in = _loose_ends(model, links)
        pairs = _candidates(model, links, loose_out, loose_in)
        gain = _in_blocks(model.gain, pairs)
        passing = _passing_cost(found, pairs[gain > 0], loose_out, loose_in)
        gain -= passing(*pairs.T)
        if divide:
            mother, a, b = (triples := _families(found, pairs, links, loose_in)).T
            triple_gain = _in_blocks(DivisionModel(model, links, divisions).gain, triples)
            triple_gain -= passing(mother, a) + passing(mother, b)
        if round_ < N_ROUNDS:
            links, divisions = choose_events(found.frame, pairs, gain, triples, triple_gain)

    # Two sisters keep their likeliest mother, and her edges to them stay whatever their gain.
    best = best_rows(group_pairs(triples[:, 1], triples[:, 2], len(found))[1], triple_gain)
    best = best[triple_gain[best] > LEAST_GAIN / 4]
    to_daughters = np.vstack([triples[best, :2], triples[best, ::2]])
    kept = (gain > LEAST_GAIN / 4) | (find_pairs(to_daughters, pairs, len(found)) >= 0)
    kept |= not divide  # Hidden and merged instances need the unlikely edges too.
    graph = _graph(found, pairs[kept], gain[kept].clip(LEAST_GAIN))
    if divide:
        sisters = graph.add_edge_set("sisters", triples[best, 1:])
        sisters.set("mother", triples[best, 0], "other")
        sisters.set("division_gain", triple_gain[best], "signed")
    return graph


def _graph(found: Instances, pairs: np.ndarray, gain: np.ndarray) -> VideoGraph:
    graph = VideoGraph(found.frame, np.vstack([found.touching[:, :2], pairs]))
    for name, values in (found.nodes | {"instance": np.arange(len(found))}).items():
        if name != "frame":
            graph.set_node_values(name, values)
    graph.set_edge_values("length", found.touching[:, 2], role="other", kind="spatial")
    graph.set_edge_values("overlap", found.overlap(*pairs.T), role="affinity", kind="temporal")
    graph.set_edge_values("gain", gain, role="signed", kind="temporal")
    # Instances of one frame are never the same thing.
    affinity = np.append(np.zeros(len(found.touching)), expit(gain))
    graph.set_edge_values("affinity", affinity)
    graph.set_edge_values("distance", 1 - affinity)
    return graph


def _in_blocks(gain: Callable[..., np.ndarray], events: np.ndarray) -> np.ndarray:
    return np.concatenate(spread(lambda rows: gain(*events[rows].T), row_blocks(len(events))))


def _nearest_neighbours(found: Instances) -> np.ndarray:
    """Pair each instance with the nearest under the flow in the last frame that has any."""
    frame = found.frame
    span = frame - frame[frame.searchsorted(frame) - 1]
    nodes = np.flatnonzero((span > 0) & (span <= found.reach))
    origin = found.place.copy()
    origin[nodes] -= found.travel(nodes, span[nodes])
    pairs = found.nearest(nodes, -span[nodes], origin[nodes] - found.place[nodes], 1)
    return pairs[
        best_rows(pairs[:, 0], -np.hypot(*(origin[pairs[:, 1]] - found.place[pairs[:, 0]]).T))
    ]


def _loose_ends(model: LinkModel, links: np.ndarray) -> np.ndarray:
    """Return (2, n) flags: whether the way out, and the way in, has no link or a weak one."""
    loose = np.ones((2, len(model.found)), bool)
    if len(links):
        gain = _in_blocks(model.gain, links)
        earlier, later = links[gain > max(np.quantile(gain, _DOUBTFUL), 0)].T
        loose[0, earlier] = loose[1, later] = False
    return loose


def _candidates(
    model: LinkModel, links: np.ndarray, loose_out: np.ndarray, loose_in: np.ndarray
) -> np.ndarray:
    """Return the distinct pairs that overlap, or lie near a place that the motion predicts."""
    found, motion = model.found, model.motion
    ends, starts = np.flatnonzero(loose_out), np.flatnonzero(loose_in)
    searches = []  # Each is (nodes, step in frames, shift).
    for span in range(1, found.reach + 1):
        later = np.arange(len(found)) if span == 1 else starts
        searches += [
            (later, np.full(len(later), -span), -found.travel(later, span)),
            (starts, np.full(len(starts), -span), motion.coasting(motion.after[starts], -span)),
            (ends, np.full(len(ends), span), motion.coasting(motion.before[ends], span)),
        ]
    nodes, steps, shifts = map(np.concatenate, zip(*searches, strict=True))
    near = found.nearest(nodes, steps, shifts, N_NEAREST)
    pairs = [np.column_stack(found.overlaps.nonzero()), near]

    def open_to(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return (found.span(u, v) == 1) | (loose_out[u] & loose_in[v])

    u, v = np.vstack([links, *(part[open_to(*part.T)] for part in pairs)], dtype=np.int32).T
    return group_pairs(u, v, len(found))[0]


def _passing_cost(
    found: Instances, likely: np.ndarray, loose_out: np.ndarray, loose_in: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Return the cost, for any pairs, of passing over spare instances that suit both ends.

    A gap means that the instance was missed. Without this cost, one whose mask flickers between
    two shapes would become two tracks that take turns.
    """
    u, v = likely.T
    soonest_out, soonest_in = np.full((2, len(found)), found.reach)
    np.minimum.at(soonest_out, u[loose_in[v]], found.span(u, v)[loose_in[v]])
    np.minimum.at(soonest_in, v[loose_out[u]], found.span(u, v)[loose_out[u]])
    return lambda u, v: (
        _PASSING_COST * (np.maximum(soonest_out[u], soonest_in[v]) < found.span(u, v))
    )


def _families(
    found: Instances, pairs: np.ndarray, links: np.ndarray, loose_in: np.ndarray
) -> np.ndarray:
    """Return (mother, a, b) rows: b is loose, and a is loose too or the mother's present link."""
    following = np.full(len(found), -1)
    following[links[:, 0]] = links[:, 1]
    u, v = pairs.T
    mother, child = pairs[
        (found.span(u, v) <= _DIVISION_SPAN) & (loose_in[v] | (following[u] == v))
    ].T
    rows = np.arange(len(mother))
    of_mother = csr_array((np.ones(len(rows), bool), (rows, mother)), (len(rows), len(found)))
    i, j = (of_mother @ of_mother.T).nonzero()
    together = (i < j) & (np.abs(found.span(child[i], child[j])) <= 1)
    return np.column_stack([mother[i], child[i], child[j]])[together]
