"""Where an instance should be next: by the flow, by its own velocity, or where it was."""

import numpy as np

from vidgraph.linking.instances import Instances
from vidgraph.linking.student import FREEDOM, Student, planar_log_density

_VELOCITY_LINKS = 3  # A velocity is the mean over this many links, so that outlines may jitter.
_SPAN_POWER = 0.6  # Errors grow with time: as 0.5 in a random walk, and as 1 on a steady course.
_GUESSED_ERROR, _LEAST_ERROR = 0.4, 0.03  # In radii.
_REACH_RADII, _REACH_ERRORS = 2, 8  # Past their sum, the density falls like a Gaussian's.
_SURPRISE = 4.0  # The log odds past which a step is very unusual, and the most that this costs.
_RIDGE = 0.1  # It holds a weight at 1/2 where its predictor never moves.


class Motion:
    """Two predictions of a step, fitted to `links`: one with the flow, and one for when it fails.

    Each is ``w_flow * flow + w_velocity * velocity * frames``. So cells that wander get no weight
    on velocity, and cars too fast for the flow get all of it.

    Attributes
    ----------
    weights : (2, 2) ndarray
        (w_flow, w_velocity) of each prediction.
    errors : (2,) ndarray
        Their scales, in radii.
    before, after : (n, 2) ndarray
        Each instance's velocity on its way in and on its way out; NaN where it has no such link.
    """

    def __init__(self, found: Instances, links: np.ndarray, use_velocity: bool) -> None:
        self._found = found
        earlier, later = links.T
        known = links if use_velocity else links[:0]
        self.before, self.after = _velocities(found, known[:, ::-1]), _velocities(found, known)
        unit = self._unit(earlier, later)[:, None]
        steps = (found.place[later] - found.place[earlier]) / unit
        predictors = self._predictors(earlier, later) / unit[..., None]
        fits = [_regress(predictors * used, steps) for used in ([1, 1], [0, 1])]
        self.weights, self.errors = map(np.array, zip(*fits, strict=True))

    def log_density(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return the log density, per square pixel, of each `later` instance's place."""
        found = self._found
        steps = found.place[later] - found.place[earlier]
        predictors, unit = self._predictors(earlier, later), self._unit(earlier, later)
        # When part of an instance is hidden or missed, its centroid moves too.
        resized = found.radius[later] - found.radius[earlier]
        densities = []
        for weights, error in zip(self.weights, self.errors, strict=True):
            offsets, scale = steps - predictors @ weights, np.hypot(error * unit, resized)
            # Heavy tails alone would join lone instances across the whole frame.
            beyond = np.hypot(*offsets.T) / (_REACH_RADII * unit + _REACH_ERRORS * scale)
            densities.append(planar_log_density(offsets, scale) - beyond**2)
        with_flow, without = densities
        # The flow finds a match however far off, so a very unusual step still counts against it.
        unusual = without - planar_log_density(0 * steps, scale)
        with_flow += np.clip(unusual + _SURPRISE, -_SURPRISE, 0)
        return np.logaddexp(with_flow, without) - np.log(2)

    def coasting(self, velocities: np.ndarray, step: int) -> np.ndarray:
        """Return the shifts that `velocities` predict over `step` frames, without the flow."""
        return np.nan_to_num(velocities) * self.weights[1, 1] * step

    def _unit(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Large instances, such as near ones, move further, though not in proportion."""
        found = self._found
        radius = np.maximum(found.radius[earlier], found.radius[later])
        return np.sqrt(radius * found.usual_radius) * found.span(earlier, later) ** _SPAN_POWER

    def _predictors(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return (n, 2 axes, 2 predictors). Neither velocity rests on the link that it judges."""
        span = self._found.span(earlier, later)
        way_in, way_out = self.before[earlier], self.after[later]
        # Where one is NaN, fmin and fmax both give the other.
        velocity = np.nan_to_num(np.fmin(way_in, way_out) + np.fmax(way_in, way_out)) / 2
        return np.stack([self._found.travel(later, span), velocity * span[:, None]], axis=-1)


def _velocities(found: Instances, arrows: np.ndarray) -> np.ndarray:
    """Return each instance's mean velocity over the next few `arrows`; NaN where it has none."""
    following = np.arange(len(found))  # An instance with no arrow leads to itself.
    following[arrows[:, 0]] = arrows[:, 1]
    end = np.arange(len(found))
    for _ in range(_VELOCITY_LINKS):
        end = following[end]
    frames = (found.frame[end] - found.frame)[:, None]
    return (found.place[end] - found.place) / np.where(frames, frames, np.nan)


def _regress(predictors: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float]:
    """Return weights from 0 to 1 and the error's scale, by iteratively reweighted least squares."""
    used = predictors.any(axis=(0, 1))
    belief = 1 / (1 + (predictors**2).sum(axis=(1, 2)))  # A wild flow must not set the first fit.
    for _ in range(4):
        weighted = (predictors * belief[:, None, None]).reshape(-1, 2).T
        normal = weighted @ predictors.reshape(-1, 2) + _RIDGE * np.eye(2)
        weights = np.linalg.solve(normal, weighted @ steps.ravel() + _RIDGE / 2).clip(0, 1) * used
        residuals = steps - predictors @ weights
        error = float(np.hypot(Student.fit(residuals.ravel(), _GUESSED_ERROR).scale, _LEAST_ERROR))
        belief = 1 / (1 + (residuals**2).sum(axis=1) / (FREEDOM * error**2))
    return weights, error
