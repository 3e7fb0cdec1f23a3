"""Choose the links and divisions of many frames at once.

An instance has one way in and one way out. A link uses the way out of one instance and the way
in of a later one; a division uses one way out and two ways in. The best choice is the set of
events of the largest total gain that uses none twice. The gains are fitted to the links, so the
two steps alternate, starting from nearest neighbours.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from vidgraph.algorithms.grouping import best_rows, group_pairs
from vidgraph.algorithms.packing import best_packing
from vidgraph.objects.tracking.instances import Instances
from vidgraph.objects.tracking.model import DivisionModel, LinkModel
from vidgraph.support.parallel import row_blocks, spread, track

N_ROUNDS = 3
N_NEAREST = 4  # Candidates about each predicted place. A count needs no radius.
_DOUBTFUL = 0.2  # The ends of this share of links, the weakest, also look for gaps and sisters.
_DIVISION_SPAN = 3  # The most frames from a mother to the first sight of a daughter.
_PASSING_COST = 5.0  # In the units of a gain; see `_passing_cost`.
_STRETCH, _LOOK_AHEAD = 100, 20  # In frames.
_HOPELESS = 8.0  # Likewise; see `_choose`.


@dataclass(frozen=True, eq=False)
class Linking:
    """The chosen (n, 2) `links` and (m, 3) `divisions`, and the `candidates` with their `gain`.

    Rows run forward in time, so a mother comes before her daughters.
    """

    links: np.ndarray
    divisions: np.ndarray
    candidates: np.ndarray
    gain: np.ndarray


def link_instances(found: Instances, divide: bool) -> Linking:
    """Link the instances, and find divisions too if `divide`."""
    links, divisions = _nearest_neighbours(found), np.empty((0, 3), int)
    for round_ in track(range(N_ROUNDS), "linking"):
        model = LinkModel(found, links, divisions, rough=round_ == 0)
        loose_out, loose_in = _loose_ends(model, links)
        pairs = _candidates(model, links, loose_out, loose_in)
        pair_gain = _in_blocks(model.gain, pairs)
        passing = _passing_cost(found, pairs[pair_gain > 0], loose_out, loose_in)
        pair_gain -= passing(*pairs.T)
        # A link is written as a division whose two daughters are one instance.
        events, gain = pairs[:, [0, 1, 1]], pair_gain
        if divide:
            mother, a, b = (triples := _families(found, pairs, links, loose_in)).T
            own = _in_blocks(DivisionModel(model, links, divisions).gain, triples)
            events = np.vstack([events, triples])
            gain = np.append(gain, own - passing(mother, a) - passing(mother, b))
        chosen = _choose(events, gain, found.frame)
        single = chosen[:, 1] == chosen[:, 2]
        links, divisions = chosen[single, :2], chosen[~single]
    return Linking(links, divisions, pairs, pair_gain)


def _in_blocks(gain: Callable[..., np.ndarray], events: np.ndarray) -> np.ndarray:
    return np.concatenate(spread(lambda rows: gain(*events[rows].T), row_blocks(len(events))))


def _nearest_neighbours(found: Instances) -> np.ndarray:
    """Pair each instance with the nearest under the flow in the last frame that has any."""
    frame = found.frame
    span = frame - frame[frame.searchsorted(frame) - 1]
    nodes = np.flatnonzero((span > 0) & (span <= found.reach))
    origin = found.place.copy()
    origin[nodes] -= found.carried[nodes, span[nodes] - 1]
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
    pairs = [np.column_stack(found.overlaps.nonzero())]
    for span in range(1, found.reach + 1):
        later = np.arange(len(found)) if span == 1 else starts
        pairs += [
            found.nearest(later, -span, -found.carried[later, span - 1], N_NEAREST),
            found.nearest(starts, -span, motion.coasting(motion.after[starts], -span), N_NEAREST),
            found.nearest(ends, span, motion.coasting(motion.before[ends], span), N_NEAREST),
        ]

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


def _choose(events: np.ndarray, gain: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Return the best events that go together."""
    n = len(frame)
    slots, gain = events[gain > 0] + [0, n, n], gain[gain > 0]
    single = slots[:, 1] == slots[:, 2]
    # Price each way in or out at half the gain of its best link. An event that falls far short of
    # the price of what it uses is left out, which parts the problem into many small ones.
    price = np.zeros(2 * n)
    np.maximum.at(price, slots[single, :2], gain[single, None] / 2)
    shortfall = price[slots[:, :2]].sum(axis=1) + np.where(single, 0, price[slots[:, 2]]) - gain
    hopeful = np.flatnonzero(shortfall < _HOPELESS)
    hopeful = hopeful[slots[hopeful, 0].argsort(kind="stable")]
    slots, gain, when = slots[hopeful], gain[hopeful], frame[slots[hopeful, 0]]
    # In a crowd those still chain through time, so a long video is settled a stretch at a time.
    used, taken = np.zeros(2 * n, bool), np.zeros(len(slots), bool)
    for start in range(0, frame[-1] + 1, _STRETCH):
        rows = np.arange(*when.searchsorted([start, start + _STRETCH + _LOOK_AHEAD]))
        rows = rows[~used[slots[rows]].any(axis=1)]
        rows = rows[best_packing(slots[rows], gain[rows])]
        rows = rows[when[rows] < start + _STRETCH]
        taken[rows] = used[slots[rows]] = True
    return slots[taken] - [0, n, n]
