"""What the learned merge score sees of two neighbouring regions.

Every feature comes from the sums of `region_sums`, so it is refreshed after a merge by adding
rows. None grows with the length of the clip. Roots and ``x / (x + 1)`` tame long tails.
"""

import numpy as np

from vidgraph.cues.semantics import N_COMPONENTS
from vidgraph.features.region_sums import gap
from vidgraph.support.jit import kernel, subroutine

_TRAITS = (
    *("area", "brevity", "color_spread", "texture", "contour"),
    *("speed", "compactness", "moving", "semantic_spread"),
)
# One region's means and traits. The traits go to the score as they are.
SUMMARY = np.dtype(
    [(name, np.float32) for name in ("size", "perimeter", "scatter", "time", "duration")]
    + [(name, np.float32, (2,)) for name in ("centre", "chroma", "flow")]
    + [(name, np.float32) for name in ("overlap", "lightness", "object", *_TRAITS)]
    + [
        ("embedding", np.float32, (12,)),
        ("semantic", np.float32, (N_COMPONENTS,)),
        ("lightness_histogram", np.float32, (8,)),
        ("chroma_histogram", np.float32, (16,)),
    ]
)
FEATURES = (
    # Means along the shared border.
    *("boundary", "color_step", "embedding_step", "semantic_step", "flow_step", "motion_boundary"),
    *("boundary_squared", "boundary_root"),
    # Means over the overlaps in time.
    *("visible", "color_change", "embedding_change", "semantic_change", "flow_change"),
    *("share_of_both", "share_of_smaller"),
    # How the two touch.
    *("in_space", "in_time", "time_share", "perimeter_share", "overlap_share", "coexistence"),
    # How they differ as wholes.
    *("lightness_gap", "chroma_gap", "embedding_gap", "semantic_gap", "flow_gap"),
    *("lightness_histogram_gap", "chroma_histogram_gap", "centre_gap", "size_ratio"),
    *("object_gap", "moving_gap"),
    *(f"{which}_{trait}" for which in ("smaller", "larger") for trait in _TRAITS),
)
PAIR = np.dtype([(name, np.float32) for name in FEATURES])
_LASTING = 8  # frames; a region that lasts longer is no less brief


@subroutine
def _root4(x: float) -> float:
    """A cheap stand-in for the logarithm."""
    return np.sqrt(np.sqrt(np.float32(x)))


@subroutine
def extent(region: np.record, axis: int) -> float:
    """Return a region's width, height or duration, were it a box: a box has variance w**2 / 12."""
    variance = region.position_squared[axis] / region.size
    variance -= (region.position[axis] / region.size) ** 2
    return np.sqrt(12 * max(variance, 0.0) + 1)


@subroutine
def _scale_into(means: np.ndarray, sums: np.ndarray, factor: float) -> None:
    for k in range(len(means)):
        means[k] = sums[k] * factor


@subroutine
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@kernel
def summarise(regions: np.ndarray) -> np.ndarray:
    """Turn each `REGION` into a `SUMMARY`, once for all of its pairs."""
    summaries = np.empty(len(regions), SUMMARY)
    for i in range(len(regions)):
        sums, mean = regions[i], summaries[i]
        per_voxel = 1 / sums.size
        mean.size, mean.perimeter, mean.overlap = sums.size, sums.perimeter, sums.overlap
        mean.lightness = sums.lab[0] * per_voxel
        for k in range(2):
            mean.chroma[k] = sums.lab[k + 1] * per_voxel
            mean.flow[k] = sums.flow[k] * per_voxel
            mean.centre[k] = sums.position[k] * per_voxel
        _scale_into(mean.embedding, sums.embedding, per_voxel)
        # The mean of unit vectors is the shorter, the more they differ.
        length = np.sqrt(_dot(sums.semantic, sums.semantic))
        _scale_into(mean.semantic, sums.semantic, 1 / max(length, 1e-9))
        mean.semantic_spread = np.sqrt(max(1 - length * per_voxel, 0.0) + 1e-4)
        _scale_into(mean.lightness_histogram, sums.lightness_histogram, per_voxel)
        _scale_into(mean.chroma_histogram, sums.chroma_histogram, per_voxel)

        width, height, duration = extent(sums, 0), extent(sums, 1), extent(sums, 2)
        mean.scatter = (width**2 + height**2 - 2) / 12  # The variance of position.
        mean.time, mean.duration = sums.position[2] * per_voxel, duration
        squared_mean = mean.lightness**2 + mean.chroma[0] ** 2 + mean.chroma[1] ** 2
        speed = np.sqrt(mean.flow[0] ** 2 + mean.flow[1] ** 2)
        mean.area = _root4(sums.size / duration)
        mean.brevity = 1 / min(duration, _LASTING)
        mean.color_spread = _root4(max(sums.lab_squared * per_voxel - squared_mean, 0.0))
        mean.texture = np.sqrt(sums.texture * per_voxel)
        mean.contour = np.sqrt(sums.contour * per_voxel)
        mean.speed = speed / (speed + 1)
        mean.object, mean.moving = sums.object * per_voxel, sums.moving * per_voxel
        mean.compactness = np.sqrt(sums.size / (duration * width * height))
    return summaries


@kernel
def describe_pairs(pairs: np.ndarray, summaries: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """Return a `PAIR` for each of (n, 2) `pairs`, from their summaries and their `BORDER` rows."""
    features = np.empty(len(pairs), PAIR)
    one, tiny = np.float32(1), np.float32(1e-6)
    for e in range(len(pairs)):
        larger = int(summaries[pairs[e, 0]].size <= summaries[pairs[e, 1]].size)
        a, b = summaries[pairs[e, 1 - larger]], summaries[pairs[e, larger]]
        f, border = features[e], borders[e]

        per_length = one / max(border.length, tiny)
        f.boundary = border.boundary * per_length
        f.boundary_squared = border.boundary_squared * per_length
        f.boundary_root = border.boundary_root * per_length
        f.motion_boundary = border.motion_boundary * per_length
        f.color_step = border.color_step * per_length
        f.embedding_step = border.embedding_step * per_length
        f.semantic_step = border.semantic_step * per_length
        f.flow_step = border.flow_step * per_length

        per_overlap = one / max(border.overlap, tiny)
        f.visible = border.visible * per_overlap
        f.share_of_both = border.share_of_both * per_overlap
        f.share_of_smaller = border.share_of_smaller * per_overlap
        f.color_change = border.color_change * per_overlap
        f.embedding_change = border.embedding_change * per_overlap
        f.semantic_change = border.semantic_change * per_overlap
        f.flow_change = border.flow_change * per_overlap

        f.in_space, f.in_time = min(border.length, one), min(border.overlap, one)
        f.time_share = border.overlap / (border.overlap + np.float32(3) * border.length + tiny)
        f.perimeter_share = np.sqrt(border.length / (a.perimeter + one))
        f.overlap_share = np.sqrt(border.overlap / (a.overlap + one))
        # The share of the shorter life that both live through: 0 if one follows the other.
        shared = (a.duration + b.duration) / np.float32(2) - abs(a.time - b.time)
        f.coexistence = min(max(shared / min(a.duration, b.duration), np.float32(0)), one)

        f.lightness_gap = np.sqrt(abs(a.lightness - b.lightness))
        f.chroma_gap = np.sqrt(gap(a.chroma, b.chroma))
        f.embedding_gap = gap(a.embedding, b.embedding)
        f.semantic_gap = gap(a.semantic, b.semantic)
        flow = gap(a.flow, b.flow)
        f.flow_gap = flow / (flow + one)
        f.lightness_histogram_gap = gap(a.lightness_histogram, b.lightness_histogram)
        f.chroma_histogram_gap = gap(a.chroma_histogram, b.chroma_histogram)
        f.centre_gap = np.sqrt(gap(a.centre, b.centre))
        f.size_ratio = _root4(a.size / b.size)
        f.object_gap, f.moving_gap = abs(a.object - b.object), abs(a.moving - b.moving)

        f.smaller_area, f.larger_area = a.area, b.area
        f.smaller_brevity, f.larger_brevity = a.brevity, b.brevity
        f.smaller_color_spread, f.larger_color_spread = a.color_spread, b.color_spread
        f.smaller_texture, f.larger_texture = a.texture, b.texture
        f.smaller_contour, f.larger_contour = a.contour, b.contour
        f.smaller_speed, f.larger_speed = a.speed, b.speed
        f.smaller_compactness, f.larger_compactness = a.compactness, b.compactness
        f.smaller_moving, f.larger_moving = a.moving, b.moving
        f.smaller_semantic_spread, f.larger_semantic_spread = a.semantic_spread, b.semantic_spread
    return features


@kernel
def joint_extent(pairs: np.ndarray, summaries: np.ndarray) -> np.ndarray:
    """Return, per pair, the standard deviation of position in its union, in working pixels."""
    extent = np.empty(len(pairs), np.float32)
    for e in range(len(pairs)):
        a, b = summaries[pairs[e, 0]], summaries[pairs[e, 1]]
        share = a.size / (a.size + b.size)
        within = share * a.scatter + (1 - share) * b.scatter
        extent[e] = np.sqrt(within + share * (1 - share) * gap(a.centre, b.centre) ** 2)
    return extent
