"""From the linker's answer back to superpixels: which track each foreground node belongs to.

Most instances hold one track. One that holds several is shared out among them, by where each
should be and how it looked when alone. One that holds none is a fragment of the track beside it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from vidgraph.algorithms.grouping import best_rows, mean_rows
from vidgraph.linking.instances import Instances

# Distances from an instance are in its own standard deviations, so its outline lies near 2.
_BESIDE, _APART = 3.0, 6.0
_LOOK_UNIT = 0.6  # The gap in looks that counts as much as one such deviation.
_N_NEIGHBOURS, _N_ROUNDS = 5, 3


@dataclass(frozen=True, eq=False)
class Pieces:
    """The foreground nodes of a whole video, in the order of their instances."""

    instance: np.ndarray
    area: np.ndarray
    place: np.ndarray  # (y, x), in working pixels
    look: np.ndarray

    def of(self, instance: int) -> slice:
        """Return the rows of one instance."""
        return slice(*self.instance.searchsorted([instance, instance + 1]))


def _deviations(offsets: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the Mahalanobis length of (..., 2) `offsets`, under (yy, yx, xx) covariances."""
    (dy, dx), (yy, yx, xx) = np.moveaxis(offsets, -1, 0), np.moveaxis(covariance, -1, 0)
    yy, xx = yy + 1, xx + 1
    return np.sqrt((xx * dy**2 - 2 * yx * dy * dx + yy * dx**2) / (yy * xx - yx**2))


def _neighbours(found: Instances) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each instance with others of its frame, and its distance from each of them."""
    pairs = found.nearest(np.arange(len(found)), 0, 0, _N_NEIGHBOURS)
    a, b = np.vstack([pairs, pairs[:, ::-1]])[np.tile(np.not_equal(*pairs.T), 2)].T
    return a, b, _deviations(found.place[a] - found.place[b], found.nodes["pixel_covariance"][b])


def wholeness(found: Instances, usual_area: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how surely each instance is no fragment: it is large, or on its own."""
    a, b, distance = _neighbours(found)
    larger, nearest = found.area[b] > found.area[a], np.full(len(found), _APART)
    np.minimum.at(nearest, a[larger], distance[larger])
    alone = ((nearest - _BESIDE) / (_APART - _BESIDE)).clip(0)
    return np.maximum(alone, (found.area / usual_area).clip(max=1) ** 2)


def share_out(found: Instances, pieces: Pieces, rows: np.ndarray, chain: np.ndarray) -> np.ndarray:
    """Return each piece's track, given the `rows` and the `chain` of the linker's `solve`."""
    instance, track = rows[np.lexsort(rows.T[::-1])].T
    counts, owner = np.bincount(instance, minlength=len(found)), len(rows) + chain
    owner[instance] = track
    labels = owner[pieces.instance]
    single = counts[instance] == 1
    alone = {i: instance[single & (track == i)] for i in np.unique(track[~single]).tolist()}
    waiting = dict.fromkeys(np.flatnonzero(counts > 1).tolist())
    for step in (1, -1):  # Tracks that begin together are known only from later frames.
        expected: dict[int, tuple[int, np.ndarray]] = {}
        for shared in list(waiting)[::step]:
            tracks = track[slice(*instance.searchsorted([shared, shared + 1]))].tolist()
            sides = {i: _either_side(alone[i], shared)[::step] for i in tracks if len(alone[i])}
            if sides and (step < 0 or all(came is not None for came, _ in sides.values())):
                chosen = _part(found, pieces, shared, sides, expected)
                labels[pieces.of(shared)] = np.take(list(sides), chosen)
                del waiting[shared]

    a, b, distance = _neighbours(found)
    near = (counts[a] == 0) & (counts[b] > 0) & (distance < _APART)
    a, b = (each[near][best_rows(a[near], -distance[near])] for each in (a, b))
    for own, host in zip(map(pieces.of, a), map(pieces.of, b), strict=True):
        labels[own] = labels[host][cdist(pieces.place[own], pieces.place[host]).argmin(axis=1)]
    return labels


def _either_side(instances: np.ndarray, instance: int) -> tuple[int | None, ...]:
    """Return the last of the rising `instances` before `instance`, and the first after it."""
    i = instances.searchsorted(instance)
    return instances[i - 1] if i else None, instances[i] if i < len(instances) else None


def _part(
    found: Instances,
    pieces: Pieces,
    shared: int,
    sides: dict[int, tuple],
    expected: dict[int, tuple[int, np.ndarray]],
) -> np.ndarray:
    """Return, for each piece of an instance, its track's place in `sides`.

    `sides` holds the instances in which each track was last alone, and will be next. `expected`
    holds the frame and place at which each was last put in a shared instance, and is updated.
    """
    t, own, covariance = found.frame[shared], pieces.of(shared), found.nodes["pixel_covariance"]
    centres, models, unlike = [], [], []
    for i, (came, goes) in sides.items():
        known = [each for each in (came, goes) if each is not None]
        when, place = found.frame[known[0]], found.place[known[0]]
        if i in expected and abs(expected[i][0] - t) < abs(when - t):
            when, place = expected[i]
        if len(known) == 2:
            place = place + (found.place[goes] - place) * (t - when) / (found.frame[goes] - when)
        looks = np.vstack([pieces.look[pieces.of(each)] for each in known])
        centres.append(place)
        models.append(max(known, key=found.area.__getitem__))
        unlike.append(cdist(pieces.look[own], looks).min(axis=1) / _LOOK_UNIT)
    area = found.area[models]
    offsets = centres - np.average(centres, 0, area)
    for i, offset in zip(sides, offsets, strict=True):
        expected[i] = t, found.place[shared] + offset

    # Scale the shapes to the instance's area, and their distances to its spread.
    shapes = covariance[models] * found.area[shared] / area.sum()
    spread = covariance[shared, ::2].sum() - np.average(shapes[:, ::2].sum(axis=1), 0, area)
    scale = np.sqrt(max(spread, 0) / (np.average((offsets**2).sum(axis=1), 0, area) + 1))
    places = found.place[shared] + scale * offsets
    for _ in range(_N_ROUNDS):
        distance = _deviations(pieces.place[own, None] - places, shapes)
        chosen = (distance**2 + np.transpose(unlike) ** 2).argmin(axis=1)
        means = mean_rows(chosen, pieces.place[own], len(sides), pieces.area[own])
        places[chosen] = (places[chosen] + means[chosen]) / 2
    return chosen
