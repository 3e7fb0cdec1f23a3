"""Tracks that merge, part and hide: conservation tracking (Schiegg et al. 2013).

Things that touch are often one instance for a while, and one thing is often hidden. So links are
trusted only within *tracklets*, the stretches in which nothing joins or leaves. Three steps follow.

1. Tracklets are joined by edges: where one runs into another, and across gaps.
2. A flow of least cost through those edges says how many tracks each tracklet holds. Tracks neither
   appear nor vanish where instances meet, so a parting also counts in the frames before it.
3. In order of time, the tracks that leave a tracklet take its edges by their looks and motion.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment, linprog
from scipy.sparse import coo_array

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import best_rows, mean_rows
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs

_MEETING = 0.3  # Two instances meet if they share so much of the smaller, under the flow,
_SPECK = 0.2  # and the smaller has at least this share of the larger's area.
_WHOLE = 0.75  # Of the largest area nearby in time; an instance with less is partly hidden.
_VELOCITY_FRAMES, _RECENT, _REMEMBERED = 6, 15, 150  # Frames: for a velocity, a size and a look.
_LOOK_NOISE = np.tile([8.0, 3.0, 3.0], 3)  # Lab units, for each third of an instance.

# Costs and gains are on the scale of log odds.
_END, _END_AT_MEETING = 4.0, 10.0  # To begin or end a track in the open, and beside another.
_SHARING, _CROWDING = 0.04, 0.3  # A frame in another's instance; more where that is too small.
_ROOM = 0.75  # Of the usual area: what each track in a shared instance needs.
_MOST_COUNTED = 4  # Further tracks in one instance cost as much as this one.
_GAP_GAIN, _PER_RIVAL, _PER_HIDDEN_FRAME, _LINKED = 12.0, 1.6, 0.1, 3.0


@dataclass(frozen=True, eq=False)
class _State:
    """Things as they are at one moment each. All fields have a row for each thing."""

    frame: np.ndarray
    place: np.ndarray
    velocity: np.ndarray  # NaN where unknown
    area: np.ndarray
    look: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_State":
        return _State(*(values[rows] for values in vars(self).values()))


def follow_through_occlusions(
    graph: VideoGraph,
    pairs: np.ndarray,
    overlap: np.ndarray,
    shifts: np.ndarray,
    links: np.ndarray,
    worth: np.ndarray | None,
) -> np.ndarray:
    """Return (instance, track) rows. An instance may have several, and tracks count from 0.

    Parameters
    ----------
    graph : VideoGraph
        Of instances.
    pairs : (n_pairs, 2) ndarray of int
        The (earlier, later) instances that a track may go between.
    overlap, shifts : (n_pairs,) ndarray
        Their shared pixels, and what the user's attributes add to their cost.
    links : (n_links, 2) ndarray of int
        The pairs that the assignment chose.
    worth : (n_nodes,) ndarray or None
        What is gained by putting each instance in a track. With None, every one must be.
    """
    frame, area, (u, v) = graph.frame, graph.node_values("area"), pairs.T
    linked = find_pairs(links, pairs, graph.n_nodes) >= 0
    smaller, adjacent = np.minimum(area[u], area[v]), frame[v] - frame[u] == 1
    meets = adjacent & (overlap > _MEETING * smaller)
    meets &= smaller > _SPECK * np.maximum(area[u], area[v])
    # An instance that has no next one has run into one that it meets, if that has grown to hold
    # it. Backwards in time, the same marks a parting.
    before, after = np.zeros((2, graph.n_nodes))
    earlier, later = pairs[linked & adjacent].T
    before[later], after[earlier] = area[earlier], area[later]
    merges = meets & (after[u] == 0) & (area[v] > before[v] + _MEETING * area[u])
    parts = meets & (before[v] == 0) & (area[u] > after[u] + _MEETING * area[v])
    meets &= linked | merges | parts
    sure = linked & adjacent & ~np.isin(v, v[merges]) & ~np.isin(u, u[parts])
    tracklet = components(graph.n_nodes, pairs[sure])
    order = np.lexsort((frame, tracklet))
    members = np.split(order, np.bincount(tracklet).cumsum()[:-1])
    starts, ends = (_states(graph, [each[::step] for each in members]) for step in (-1, 1))

    between = ~np.isin(u, u[sure]) & ~np.isin(v, v[sure])
    edges, meets, linked = tracklet[pairs[between]], meets[between], linked[between]
    gain = _gap_gain(ends[edges[:, 0]], starts[edges[:, 1]]) + _LINKED * linked
    # The fewer things are about, the likelier it is that one which appears was seen before.
    gain -= _PER_RIVAL * np.log(len(frame) / len(np.unique(frame)))
    gain -= _PER_HIDDEN_FRAME * (frame[v] - frame[u] - 1)[between]
    unshared = 1 - np.minimum(overlap / smaller, 1)[between]
    # No edge may pay, or tracks would be made up just to take it.
    cost = np.where(meets, unshared, np.logaddexp(0, 2 * _END - gain) + 1) + shifts[between]
    cost = cost.clip(0)
    useful = meets | (cost < 2 * _END)
    edges, cost, meets = edges[useful], cost[useful], meets[useful]

    # It is free to be there at a shot's first or last frame.
    shot = graph.node_values("shot")
    opening, closing = (
        np.where(
            np.isin(frame, frame[best_rows(shot, frame if tip else -frame)]).take(
                [each[tip] for each in members]
            ),
            0,
            _END + _END_AT_MEETING * np.isin(range(len(members)), met),
        )
        for met, tip in zip(edges[meets].T[::-1], (0, -1), strict=True)
    )
    counts, flows = _least_cost_flow(
        _holding_costs(graph, tracklet, worth), edges, cost, opening, closing, worth is None
    )
    held = _name_tracks(graph, members, counts, edges.repeat(flows, axis=0))
    rows = [(node, i) for own, ids in zip(members, held, strict=True) for i in ids for node in own]
    return np.array(rows, int).reshape(-1, 2)


def usual_area(graph: VideoGraph) -> np.ndarray:
    """Return the area of a typical instance at each one's row, since the lower are often nearer."""
    area, y = graph.node_values("area"), graph.node_values("y")
    terms = np.column_stack([np.ones(len(y)), (y - y.mean()) / np.sqrt(area.mean())])
    prior = np.sqrt(area) * np.where(graph.node_values("frame_contact") > 0, 0.1, 1)
    residual = np.ones(len(y))
    for _ in range(10):  # Least absolute deviations, by reweighting. The ridge damps the slope.
        weighted = terms.T * (prior / np.maximum(np.abs(residual), 0.1))
        ridge = np.diag([0, 0.3 * weighted[0].sum()])
        residual = np.log(area) - terms @ np.linalg.solve(
            weighted @ terms + ridge, weighted @ np.log(area)
        )
    return area / np.exp(residual)


def _states(graph: VideoGraph, paths: list[np.ndarray]) -> _State:
    """Describe each path of instances by its last whole one.

    A mask that shrinks at an obstacle has slowed down and changed its colours only in appearance.
    """
    area, looks = graph.node_values("area"), graph.node_values("lab_thirds")
    place = np.column_stack([graph.node_values("y"), graph.node_values("x")])
    last, before, look = [], [], []
    for path in paths:
        recent = path[-_RECENT:]
        whole = recent[area[recent] >= _WHOLE * area[recent].max()]
        last.append(whole[-1])
        before.append(whole[-_VELOCITY_FRAMES:][0])
        look.append(np.average(looks[path], 0, area[path] ** 2))
    frames = (graph.frame[last] - graph.frame[before])[:, None]
    velocity = (place[last] - place[before]) / np.where(frames, frames, np.nan)
    return _State(graph.frame[last], place[last], velocity, area[last], np.array(look))


def _surprise(squares: np.ndarray) -> np.ndarray:
    """Return the cost of squared standard errors, under heavy tails."""
    return 3 * np.log1p(squares / 4)


def _unlikeness(a: _State, b: _State) -> np.ndarray:
    """Return the cost of taking each of `a` for its row of `b`, by looks, size and velocity."""
    looks = (((a.look - b.look) / _LOOK_NOISE) ** 2).mean(axis=-1)
    speed = np.linalg.norm(a.velocity, axis=-1) + np.linalg.norm(b.velocity, axis=-1)
    turn = np.linalg.norm(a.velocity - b.velocity, axis=-1) / (0.25 * speed + 0.02 * a.area**0.5)
    sizes = (np.log(a.area / b.area) / 0.4) ** 2
    return (
        _surprise(3 * looks) + _surprise(sizes) / 2 + _surprise(np.nan_to_num(turn**2, nan=2)) / 2
    )


def _gap_gain(a: _State, b: _State) -> np.ndarray:
    """Return the gain of going unseen from each of `a` to its row of `b`."""
    frames = (b.frame - a.frame)[:, None]
    # Where one velocity is NaN, fmin and fmax both give the other.
    step = frames * np.nan_to_num(np.fmin(a.velocity, b.velocity) + np.fmax(a.velocity, b.velocity))
    radius = np.sqrt(np.maximum(a.area, b.area) / np.pi)
    error = radius * (0.4 + 0.1 * np.sqrt(frames[:, 0])) + 0.12 * np.linalg.norm(step, axis=1)
    missed = np.linalg.norm(b.place - a.place - step / 2, axis=1) / error
    return _GAP_GAIN - _surprise(missed**2) - (missed / 5) ** 2 - _unlikeness(a, b)


def _holding_costs(graph: VideoGraph, tracklet: np.ndarray, worth: np.ndarray | None) -> np.ndarray:
    """Return (n_tracklets, k): the cost of the first track in each, of the second, and so on."""
    size = graph.node_values("area") / usual_area(graph)
    lacking = _ROOM * np.arange(2, _MOST_COUNTED + 1) - size[:, None]
    first = np.zeros(len(size)) if worth is None else -worth
    costs = np.column_stack([first, _SHARING + _CROWDING * lacking.clip(0, 2)])
    return mean_rows(tracklet, costs, tracklet.max() + 1) * np.bincount(tracklet)[:, None]


def _least_cost_flow(
    holding: np.ndarray,
    edges: np.ndarray,
    cost: np.ndarray,
    opening: np.ndarray,
    closing: np.ndarray,
    cover_all: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of tracks in each tracklet, and on each edge.

    Each tracklet has an entrance and an exit, at which the flows in and out must be equal. Costs
    rise with each further track, so the arc within a tracklet is listed once for each price. The
    optimum of such a linear program is whole-numbered.
    """
    n, n_prices = holding.shape
    entrance, exit_, outside = np.arange(n), n + np.arange(n), np.full(n, 2 * n)
    arcs = [  # (from, to, cost, least, most)
        *(
            (entrance, exit_, holding[:, k], cover_all and not k, 1 if k + 1 < n_prices else np.inf)
            for k in range(n_prices)
        ),
        (exit_[edges[:, 0]], edges[:, 1], cost, 0, np.inf),
        (outside, entrance, opening, 0, np.inf),
        (exit_, outside, closing, 0, np.inf),
    ]
    tail, head, price, *bounds = np.hstack([np.broadcast_arrays(*arc) for arc in arcs])
    where = np.int32(np.append(tail, head)), np.tile(np.arange(len(price)), 2)
    balance = coo_array((np.repeat([-1, 1], len(price)), where), (2 * n + 1, len(price)))
    flow = linprog(
        price, None, None, balance, np.zeros(2 * n + 1), np.transpose(bounds), "highs-ds"
    ).x
    within, along, _ = np.split(flow.round().astype(int), [n * n_prices, -2 * n])
    return within.reshape(n_prices, n).sum(axis=0), along


def _name_tracks(
    graph: VideoGraph, members: list[np.ndarray], counts: np.ndarray, steps: np.ndarray
) -> list[list[int]]:
    """Return the tracks in each tracklet, given a (from, to) row of `steps` for each move."""
    held: list[list[int]] = [[] for _ in members]
    onward: list[list[int]] = [[] for _ in members]
    for a, b in steps.tolist():
        onward[a].append(b)
    order = np.argsort([graph.frame[each[-1]] for each in members], kind="stable").tolist()
    # A tracklet may be too short to show its looks, so it is judged with those that surely follow.
    ahead = list(members)
    for a in order[::-1]:
        if counts[a] == 1 and onward[a] and counts[onward[a][0]] == 1:
            ahead[a] = np.append(members[a], ahead[onward[a][0]])[:_REMEMBERED]
    alone: list[np.ndarray] = []  # For each track, the instances that it has had to itself.
    for a in order:
        for _ in range(counts[a] - len(held[a])):
            held[a].append(len(alone))
            alone.append(members[a][:0])
        tracks, targets = held[a], np.array(onward[a], int)
        if len(tracks) == 1:
            alone[tracks[0]] = np.append(alone[tracks[0]][-_REMEMBERED:], members[a])
        cost = np.zeros((len(tracks), len(targets)))
        if len(tracks) > 1 and len(targets):
            seen = _states(graph, [alone[i] if len(alone[i]) else members[a] for i in tracks])
            exits = _states(graph, [ahead[b][::-1] for b in targets])
            cost = _exit_costs(seen, exits, counts[targets] == 1)
        for i, j in zip(*linear_sum_assignment(cost), strict=True):
            held[targets[j]].append(tracks[i])
    return held


def _exit_costs(seen: _State, exits: _State, single: np.ndarray) -> np.ndarray:
    """Return the cost of each track, as last `seen` alone, leaving a group by each of `exits`."""

    def sides(places: np.ndarray) -> np.ndarray:
        """A whole group strays from its course together, so only who is on which side counts."""
        offsets = places - places.mean(axis=0)
        return offsets / np.sqrt((offsets**2).sum(axis=1).mean() + 0.1 * seen.area.mean())

    frames = (exits.frame.min() - seen.frame)[:, None]
    expected = sides(seen.place + frames * np.nan_to_num(seen.velocity))
    unlike = _unlikeness(seen[np.arange(len(frames))[:, None]], exits)
    # The looks of an exit that holds several tracks are a mixture, and count for less.
    return ((expected[:, None] - sides(exits.place)) ** 2).sum(axis=2) + unlike * (1 + single)
