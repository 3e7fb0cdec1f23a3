"""The gain of a link or a division: how much likelier it is than tracks that end and begin.

Gains are logarithms of likelihood ratios, as in multiple hypothesis tracking (Reid 1979), so
they add up, and an event is worth taking when its gain is above 0. Every scale and rate is fitted
to an earlier guess at the links, and the guesses below matter only while those are few. The weights
are the same for every video; docs/tracks.md says how they were chosen.
"""

import numpy as np

from vidgraph.algorithms.edges import components
from vidgraph.linking.instances import Instances
from vidgraph.linking.motion import Motion
from vidgraph.linking.student import Student, planar_log_density

# For each of `TRAITS`: the least change along a track, a guess at the usual one, and a guess at
# the difference between two instances.
_LEAST_CHANGE = np.array([0.03, 0.02, 0.03, 0.03, 0.03, 0.03, 0.03])
_USUAL_CHANGE = np.array([0.15, 0.1, 0.15, 0.1, 0.1, 0.15, 0.15])
_USUAL_DIFFERENCE = np.array([0.4, 0.25, 0.3, 0.1, 0.1, 0.25, 0.25])

# Cues that partly repeat others count for less: shape and overlap say much the same as place.
_LINK_WEIGHTS = np.array([1, 1, 1, 1, 1, 0.6, 0.6])
_DIVISION_WEIGHTS = np.array([1.5, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6])
_OVERLAP_WEIGHT, _MOST_OVERLAP_EVIDENCE = 0.3, 4.0

# The chance that a mask is so poor that its traits say nothing: when whole, and when cropped.
_BAD_MASK = np.array([0.03, 0.2])
_TRAIT_SPAN_POWER = 0.3  # Traits drift with time, though more slowly than a random walk.
_IOU_BINS = (0.02, 0.2, 0.4, 0.6)
# Guessed counts of links and of strangers in those bins.
_LINKS_BY_IOU, _STRANGERS_BY_IOU = (1, 1, 2, 3, 3), (6, 2, 1, 0.5, 0.5)

# Guessed rates, each with the number of observations that it counts as.
_TURNOVER, _TURNOVER_WEIGHT = np.array([0.01, 0.1]), 20  # Inside, and near the frame's edge.
_MISSED, _MISSED_WEIGHT = 0.04, 50
_DIVIDING, _DIVIDING_WEIGHT = 0.01, 100

# Guesses at a division. Distances are in the mother's radii; the pairs are of logarithms.
_OFF_CENTRE = 0.3
_APART, _APART_SPREAD = np.log(2), 0.35
_AREA_KEPT, _AREA_SPREAD = -0.65, 0.3
_WITHIN_AS_IOU, _WITHIN_WEIGHT = 0.7, 2.0  # A daughter wholly within her mother is a good match.
_NEWBORN_FRAMES, _NEWBORN_COST = 3, 4.0  # A daughter seldom divides at once.


class LinkModel:
    """Scales and rates fitted to (n, 2) `links` and (m, 3) `divisions`, and gains under them.

    With `rough`, the links are mere nearest neighbours, which give scales but no rates.
    """

    def __init__(
        self, found: Instances, links: np.ndarray, divisions: np.ndarray, rough: bool
    ) -> None:
        self.found = found
        self.motion = Motion(found, links, use_velocity=not rough)
        self._fit_looks(*links.T)
        self._fit_rates(links, divisions, rough)

    def _fit_looks(self, earlier: np.ndarray, later: np.ndarray) -> None:
        """Compare the pairs that are linked with the strangers that they might be mistaken for."""
        found = self.found
        change = found.traits[later] - found.traits[earlier]
        cropped = found.cropped[earlier] | found.cropped[later]
        scale = np.hypot(Student.fit(change[~cropped], _USUAL_CHANGE).scale, _LEAST_CHANGE)
        self.same = Student(np.zeros(1), scale)
        self._cropping = np.maximum(Student.fit(change[cropped], 3 * scale).scale / scale, 1)

        near = found.nearest(later, -found.span(earlier, later), 0, 3)
        linked_to = np.full(len(found), -1)
        linked_to[later] = earlier
        u, v = near[near[:, 0] != linked_to[near[:, 1]]].T
        strangers = Student.fit(found.traits[v] - found.traits[u], _USUAL_DIFFERENCE)
        self.other = strangers.at_least(scale)
        odds = _shares(found.iou(earlier, later), _LINKS_BY_IOU)
        odds /= _shares(found.iou(u, v), _STRANGERS_BY_IOU)
        most = _MOST_OVERLAP_EVIDENCE
        self._by_iou = _OVERLAP_WEIGHT * np.log(odds).clip(-most, most)

    def _fit_rates(self, links: np.ndarray, divisions: np.ndarray, rough: bool) -> None:
        """Find how often instances are missed, and how often tracks begin, end and divide."""
        found, frame = self.found, self.found.frame
        span, trust = found.span(*links.T), float(not rough)
        guess = np.append(1, _MISSED * 0.5 ** np.arange(found.reach - 1))
        spans = trust * np.bincount(span - 1, minlength=found.reach) + _MISSED_WEIGHT * guess
        chance = spans / spans.sum()
        self.by_span = np.log(chance)
        dividing = len(divisions) + _DIVIDING * _DIVIDING_WEIGHT
        self.dividing = np.log(dividing / (trust * len(links) + _DIVIDING_WEIGHT))

        speeds = np.hypot(*(found.place[links[:, 1]] - found.place[links[:, 0]]).T) / span
        margin = np.minimum(found.place, np.subtract(found.size, 1) - found.place).min(axis=1)
        band = found.radius + 2 * (np.median(speeds) if len(speeds) else 0)
        zone = (found.cropped | (margin < band)).astype(int)
        longer = np.append(chance[::-1].cumsum()[::-1], 0)

        def unlinked(linked: np.ndarray, frames_left: np.ndarray) -> np.ndarray:
            """The chance of no link: by the zone's rate, or by being missed in the frames left."""
            counted = trust * (frames_left > 0)
            lone = counted * (np.bincount(linked, minlength=len(found)) == 0)
            rate = np.bincount(zone, lone, 2) + _TURNOVER_WEIGHT * _TURNOVER
            rate /= np.bincount(zone, counted, 2) + _TURNOVER_WEIGHT
            return rate[zone] + longer[np.minimum(frames_left, found.reach)]

        # A new track could be anywhere, so its density is that of the instances of its frame.
        density = np.bincount(frame)[frame] / np.prod(found.size)
        self.begins = np.log(unlinked(np.append(links[:, 1], divisions[:, 1:]), frame) * density)
        self.ends = np.log(unlinked(np.append(links[:, 0], divisions[:, 0]), frame[-1] - frame))

    def by_overlap(self, iou: np.ndarray) -> np.ndarray:
        """Return the evidence that an intersection over union gives."""
        return self._by_iou[np.searchsorted(_IOU_BINS, iou)]

    def gain(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return the gain of each link."""
        found, span = self.found, self.found.span(earlier, later)
        change = found.traits[later] - found.traits[earlier]
        cropped = found.cropped[earlier] | found.cropped[later]
        widen = np.where(cropped[:, None], self._cropping, 1) * span[:, None] ** _TRAIT_SPAN_POWER
        at_least_as_wide = np.maximum(widen * self.same.scale / self.other.scale, 1)
        looks = self.same.log_density(change, widen)
        looks -= self.other.log_density(change, at_least_as_wide)
        return (
            self.motion.log_density(earlier, later)
            + np.logaddexp(looks @ _LINK_WEIGHTS, np.log(_BAD_MASK[cropped.astype(int)]))
            + self.by_overlap(found.iou(earlier, later))
            + self.by_span[span - 1]
            - self.ends[earlier]
            - self.begins[later]
        )


def _shares(iou: np.ndarray, guess: tuple[float, ...]) -> np.ndarray:
    counts = np.bincount(np.searchsorted(_IOU_BINS, iou), minlength=len(guess)) + np.array(guess)
    return counts / counts.sum()


class DivisionModel:
    """How daughters lie and look beside their mother, fitted to (m, 3) `divisions`.

    The guess: they lie on either side of her, two of her radii apart, each with about
    half her area, and they resemble her and each other more than strangers do, except in shape.
    """

    def __init__(self, model: LinkModel, links: np.ndarray, divisions: np.ndarray) -> None:
        self._model, found = model, model.found
        offset, separation, inherited, unlike = self._describe(*divisions.T)
        scale = np.sqrt(model.same.scale * model.other.scale)
        scale[0], scale[5:] = _AREA_SPREAD, model.other.scale[5:]
        self._offset = Student.fit(offset.ravel(), np.hypot(model.motion.errors[1], _OFF_CENTRE))
        self._separation = Student.fit(separation, _APART_SPREAD, centre=_APART)
        # Kin are no more alike than one instance is to itself. Without that floor, a trait that
        # never varies would speak for every division.
        fitted = Student.fit(inherited, scale, centre=_AREA_KEPT * np.eye(len(scale))[0])
        self._inherited = fitted.at_least(model.same.scale)
        self._unlike = Student.fit(unlike, scale).at_least(model.same.scale)

        track, daughters = components(len(found), links), divisions[:, 1:]
        born = np.full(len(found), -np.inf)
        born[track[daughters]] = found.frame[daughters]
        self._newborn = found.frame - born[track] < _NEWBORN_FRAMES

    def _unit(self, mother: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        found = self._model.found
        span = (found.span(mother, a) + found.span(mother, b)) / 2
        return np.sqrt(found.radius[mother] * found.usual_radius * span)

    def _describe(self, mother: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the daughters' midpoint and log distance, and their traits' mean and difference.

        The flow is of no use here: it tends to follow one of the two.
        """
        place, traits = self._model.found.place, self._model.found.traits
        unit = self._unit(mother, a, b)
        return (
            ((place[a] + place[b]) / 2 - place[mother]) / unit[:, None],
            np.log((np.hypot(*(place[a] - place[b]).T) + 0.5) / unit),
            (traits[a] + traits[b]) / 2 - traits[mother],
            traits[a] - traits[b],
        )

    def gain(self, mother: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the gain of each division into daughters `a` and `b`."""
        model, found = self._model, self._model.found
        offset, separation, inherited, unlike = self._describe(mother, a, b)
        # To densities per square pixel: the midpoint's, and that of a line in any direction.
        places = planar_log_density(offset, self._offset.scale)
        places += self._separation.log_density(separation) - np.log(np.pi) - 2 * separation
        places -= 4 * np.log(self._unit(mother, a, b))
        looks = self._inherited.log_density(inherited) + self._unlike.log_density(unlike)
        looks -= model.other.log_density(inherited) + model.other.log_density(unlike)
        gain = places + looks @ _DIVISION_WEIGHTS + model.dividing - model.ends[mother]
        for daughter in (a, b):
            within = found.overlap(mother, daughter) / found.area[daughter]
            gain += _WITHIN_WEIGHT * model.by_overlap(_WITHIN_AS_IOU * within)
            gain += model.by_span[found.span(mother, daughter) - 1] - model.begins[daughter]
        return gain - _NEWBORN_COST * self._newborn[mother]
