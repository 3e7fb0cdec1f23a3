"""One id for each mover, given the foreground nodes.

Connected pieces of foreground, or blobs, will not do: movers touch as they cross, and one object
breaks up behind a post. So every blob that is ever seen alone gets a track, tracks share a blob
by looks and predicted place, and at the end those that never get apart are joined.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import mean_rows, sum_rows
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.objects.scene import Scene, speed

_PATIENCE = 12  # Frames for which a hidden object is still expected.
_PLACE_UNIT = 6.0  # Working pixels that count as much as a gap of 1 in looks.
_GATE = 4.0  # The farthest match, in those units.
_WHOLE = 0.75  # Of its last area; an object with less, and in company, is partly hidden.
_MOSTLY = 0.8  # The share of their frames that two parts of one object spend close together.
# Parts are close within so many radii of the larger, under a fixed and under a moving camera.
# Without an empty scene to compare with, more of an object goes missing between its parts.
_CLOSE = 0.5, 1.0
_ALWAYS = 0.9  # The share of their frames in which a limb touches its body.
_IN_STEP = 0.6  # The most that the motions of two parts differ, over the faster one's.
_RETURN_RADII, _RETURN_LOOKS = 4, 2.0  # How far off, and how unlike, an object may come back.
_FRAGMENT = 0.15  # Of an object's volume; so small a part need neither touch it nor keep step.


@dataclass(frozen=True, eq=False)
class Track:
    """An object when it was last seen whole: that frame, its nodes there, and its velocity."""

    frame: int
    nodes: np.ndarray
    velocity: np.ndarray


def identify(scene: Scene, foreground: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return (n_nodes,) ids, with 0 outside `foreground`. `fixed` is the camera, by frame."""
    spatial = scene.graph.edges_of("spatial")
    blobs = components(len(foreground), spatial[foreground[spatial].all(axis=1)])
    by_frame = [nodes.start + np.flatnonzero(foreground[nodes]) for nodes in scene.frames]
    ids, parents = _follow_blobs(scene, by_frame, blobs)
    _trace_back(scene, by_frame, ids, parents)
    ids = _join_parts(scene, by_frame, blobs, ids, np.where(fixed, *_CLOSE))[ids]
    return _join_returns(scene, ids, fixed)[ids]


def _follow_blobs(
    scene: Scene, by_frame: list[np.ndarray], blobs: np.ndarray
) -> tuple[np.ndarray, dict[int, int]]:
    """Return each node's track, and for each track the one that it split from, or 0."""
    pixels, ids = scene.graph.pixels, np.zeros(len(blobs), np.int32)
    tracks: dict[int, Track] = {}
    parents: dict[int, int] = {}
    last = 0
    for t, nodes in enumerate(by_frame):
        if not len(nodes):
            continue
        if not pixels.linked[last:t].all() and is_scene_cut(pixels.rgb(last), pixels.rgb(t)):
            tracks = {}
        tracks, last = {i: each for i, each in tracks.items() if t - each.frame <= _PATIENCE}, t
        names, blob = np.array(list(tracks)), np.unique(blobs[nodes], return_inverse=True)[1]
        costs = _match_costs(scene, list(tracks.values()), t, nodes)
        # Each track claims the one blob that matches it best.
        support = sum_rows(blob, np.exp(-(costs**2) / 2) * (costs < _GATE), blob.max() + 1)
        claims = (support == support.max(axis=0)) & (support > 0)
        for b, claimants in enumerate(claims):
            rows = np.flatnonzero(blob == b)
            if claimants.any():
                ids[nodes[rows]] = names[claimants][costs[rows][:, claimants].argmin(axis=1)]
            else:
                ids[nodes[rows]] = new = len(parents) + 1
                parents[new] = names[support[b].argmax()] if support[b].any() else 0
            present = np.unique(ids[nodes[rows]]).tolist()
            for i in present:
                own = nodes[ids[nodes] == i]
                tracks[i] = _updated(scene, tracks.get(i), t, own, alone=len(present) == 1)
    return ids, parents


def _match_costs(scene: Scene, tracks: list[Track], t: int, nodes: np.ndarray) -> np.ndarray:
    """Return the (n_nodes, n_tracks) distance to each track's nearest node, moved to frame `t`."""
    if not tracks:
        return np.empty((len(nodes), 0))

    def describe(which: np.ndarray, shift: np.ndarray | float) -> np.ndarray:
        return np.column_stack([scene.look[which], (scene.place[which] + shift) / _PLACE_UNIT])

    # The flow follows a shaking camera, and the velocity a small or fast object, so both are tried.
    old = np.concatenate([track.nodes for track in tracks])
    owner = np.arange(len(tracks)).repeat([len(track.nodes) for track in tracks])
    steps = (t - scene.graph.frame[old])[:, None]
    steady = steps * np.array([track.velocity for track in tracks])[owner]
    flowing = np.where(np.abs(steps) == 1, steps * scene.flow[old], steady)
    known = np.vstack([describe(old, steady), describe(old, flowing)])
    return nearest_by_class(describe(nodes, 0), known, np.tile(owner, 2), len(tracks), 1)[..., 0]


def _updated(scene: Scene, old: Track | None, t: int, nodes: np.ndarray, alone: bool) -> Track:
    def mean(values: np.ndarray, which: np.ndarray) -> np.ndarray:
        return scene.area[which] @ values[which] / scene.area[which].sum()

    if old is None:
        return Track(t, nodes, mean(scene.flow, nodes))
    if alone:
        moved = (mean(scene.place, nodes) - mean(scene.place, old.nodes)) / (t - old.frame)
        return Track(t, nodes, 0.6 * old.velocity + 0.4 * moved)
    hidden = scene.area[nodes].sum() < _WHOLE * scene.area[old.nodes].sum()
    return old if hidden and abs(t - old.frame) < _PATIENCE else Track(t, nodes, old.velocity)


def _trace_back(
    scene: Scene, by_frame: list[np.ndarray], ids: np.ndarray, parents: dict[int, int]
) -> None:
    """Give each track that split from another its share of their earlier frames, in `ids`."""
    for child, parent in parents.items():
        born = int(scene.graph.frame[np.argmax(ids == child)])
        pair = [by_frame[born][ids[by_frame[born]] == i] for i in (parent, child)]
        for t in range(born - 1, -1, -1) if parent else ():
            shared = by_frame[t][ids[by_frame[t]] == parent]
            if not (len(shared) and len(pair[0]) and len(pair[1])):
                break
            tracks = [_updated(scene, None, t + 1, nodes, alone=True) for nodes in pair]
            taken = _match_costs(scene, tracks, t, shared).argmin(axis=1) == 1
            ids[shared[taken]] = child
            pair = [shared[~taken], shared[taken]]


def _join_parts(
    scene: Scene, by_frame: list[np.ndarray], blobs: np.ndarray, ids: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """Return the object of each track: the larger track that it moves beside, or else itself."""
    volume = np.bincount(ids, scene.area)
    present = np.zeros((len(volume), len(by_frame)), bool)
    close: Counter[tuple[int, int]] = Counter()
    touching: Counter[tuple[int, int]] = Counter()
    for t, nodes in enumerate(by_frame):
        own, radius = ids[nodes], scene.radius[nodes]
        present[own, t] = True
        reach = radii[t] * np.sqrt(np.bincount(own, radius**2))[own]
        gap = cdist(scene.place[nodes], scene.place[nodes]) - radius - radius[:, None]
        smaller = volume[own][:, None] < volume[own]
        one_blob = blobs[nodes][:, None] == blobs[nodes]
        for pairs, holds in ((close, one_blob | (gap < reach)), (touching, one_blob)):
            part, whole = np.nonzero(smaller & holds)
            codes = np.unique(own[part].astype(np.int64) * len(volume) + own[whole])
            pairs.update(divmod(code, len(volume)) for code in codes.tolist())
    cells = ids * len(by_frame) + scene.graph.frame
    motion = mean_rows(cells, scene.own_motion, present.size, scene.area).reshape(*present.shape, 2)
    host = np.arange(len(volume))
    for (a, b), n_close in reversed(close.most_common()):  # The closest host is written last.
        both = present[a] & present[b]
        own, other = motion[a, both], motion[b, both]
        in_step = speed(own - other).sum() < _IN_STEP * np.maximum(speed(own), speed(other)).sum()
        # A limb keeps no step, but it hardly ever lets go.
        needed = 1 if in_step else _ALWAYS * both.sum()
        attached = touching[a, b] >= needed or volume[a] < _FRAGMENT * volume[b]
        # One that comes and goes while the other is away is no part of it.
        if attached and n_close >= _MOSTLY * max(both.sum(), present[a].sum() / 2):
            host[a] = b
    while (host != host[host]).any():
        host = host[host]
    return host


def _join_returns(scene: Scene, ids: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return the object of each id: one that vanished just before it came, or else itself.

    A moving camera follows its object behind trees and posts, where the prediction loses it.
    """
    n_ids, frame = ids.max() + 1, scene.graph.frame
    first, last, host = np.full(n_ids, len(fixed)), np.zeros(n_ids, int), np.arange(n_ids)
    np.minimum.at(first, ids, frame)
    np.maximum.at(last, ids, frame)
    look = mean_rows(ids, scene.look, n_ids, scene.area)
    volume = np.bincount(ids, scene.area) * (np.arange(n_ids) > 0)
    extent = np.sqrt(np.bincount(ids, scene.radius**2) / np.maximum(last - first + 1, 1))
    place = mean_rows(ids * len(fixed) + frame, scene.place, n_ids * len(fixed), scene.area)
    came, went = (
        place[np.arange(n_ids) * len(fixed) + t.clip(max=len(fixed) - 1)] for t in (first, last)
    )
    shot = np.append(0, np.cumsum(~scene.graph.pixels.linked))
    waiting = volume > 0
    for new in np.flatnonzero(waiting)[np.argsort(first[waiting], kind="stable")]:
        candidates = waiting & (first < first[new]) & (last < last[new]) & ~fixed[last]
        candidates &= (np.abs(first[new] - last) <= _PATIENCE) & (shot[last] == shot[first[new]])
        candidates &= speed(went - came[new]) < _RETURN_RADII * np.maximum(extent, extent[new])
        candidates &= np.linalg.norm(look - look[new], axis=1) < _RETURN_LOOKS
        if candidates.any():
            old = np.argmax(volume * candidates)
            host[new], waiting[old] = host[old], False
    return host
