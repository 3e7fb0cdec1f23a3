"""Outlines finer than superpixels: a small network decides the band along each object's edge."""

import cv2
import numpy as np

from vidgraph.cues.network import run_network
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.runs import cross, decode, encode, relabel
from vidgraph.objects.evidence import subtraction
from vidgraph.video.pixels import resize_labels

CHANNELS = (
    *("red", "green", "blue", "contour", "mask", "chance"),
    *("neighbouring_masks", "color_odds", "motion_odds", "change", "shadow"),
)
BAND = 7  # Working pixels either side of the superpixels' outline.
MARGIN = 12  # What the network sees beyond the objects.
_STRIDE = 8
_SURE = 8.0  # log odds
_DETAIL = 3.0  # log odds
_COLOR_BINS = 16

Window = tuple[slice, slice]


class Outliner:
    """Paints a labelling of the nodes with refined outlines.

    Parameters
    ----------
    graph : VideoGraph
    labels : (n_nodes,) ndarray of int
        0 is the background.
    chance : (n_nodes,) ndarray
        That a node lies on any object.
    """

    def __init__(self, graph: VideoGraph, labels: np.ndarray, chance: np.ndarray) -> None:
        self._pixels, self._changes = graph.pixels, subtraction(graph).of_pixels
        # The last entry of each table serves the pixels that are in no node.
        self._labels = np.append(labels, 0).astype(np.int32)
        self._inside = np.uint8(self._labels > 0)
        # On new footage the scores are less sure than in training, so the labels weigh in.
        self._chance = np.float32(np.append(chance, 0) + self._inside) / 2

    def draw(
        self, t: int, refine: bool = True, watched: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return frame `t`'s labels at the working size, and as runs at the video's size.

        Pixels outside an (H, W) mask `watched` are 0.
        """
        pixels = self._pixels
        ids, runs = (
            self._labels.take(pixels.node_map[t]),
            relabel(pixels.node_runs(t), self._labels),
        )
        if refine and (window := self.window(t)):
            mask = ids > 0
            odds = np.where(mask, np.float32(_SURE), np.float32(-_SURE))
            # The empty scene, where there is one, is worth trusting further from the outline.
            band = band_of(
                mask[window].view(np.uint8), BAND if self._changes[t] is None else MARGIN
            )
            np.copyto(odds[window], _network_odds(self.features(t, window)), where=band)
            odds[pixels.node_map[t] < 0] = -_SURE
            inside = _at_full_size(odds, mask, decode(runs, pixels.size, bool))
            # A pixel that is gained takes the nearest label.
            _, nearest = cv2.distanceTransformWithLabels(
                np.uint8(~mask[window]), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )
            ids[window] = np.append(0, ids[window][mask[window]])[nearest]
            label, kept, lengths = cross(runs, encode(inside.view(np.uint8)))
            middle = np.divmod(lengths.cumsum() - (lengths + 1) // 2, pixels.size[1])
            beneath = ids[tuple(((np.transpose(middle) + 0.5) / pixels.zoom).astype(int).T)]
            runs = _joined(np.where(label, label, beneath) * kept, lengths)
            ids *= odds > 0
        if watched is not None:
            label, kept, lengths = cross(runs, encode(watched.view(np.uint8)))
            ids, runs = ids * resize_labels(watched, ids.shape), _joined(label * kept, lengths)
        return ids, runs

    def window(self, t: int) -> Window | None:
        """Return the part of working frame `t` that holds the bands, if there are any."""
        mask = self._inside.take(self._pixels.node_map[t])
        left, top, width, height = cv2.boundingRect(mask)
        if not width or mask.all():
            return None
        return (
            slice(max(top - MARGIN, 0), min(top + height + MARGIN, mask.shape[0])),
            slice(max(left - MARGIN, 0), min(left + width + MARGIN, mask.shape[1])),
        )

    def features(self, t: int, window: Window) -> np.ndarray:
        """Return the network's (len(CHANNELS), h, w) float32 input, each from about -1 to 1."""
        pixels, change, nodes = self._pixels, self._changes[t], self._pixels.node_map[t][window]
        rgb, mask = pixels.rgb(t)[window], self._inside.take(nodes)
        planes = np.empty((len(CHANNELS), *mask.shape), np.float32)
        named = dict(zip(CHANNELS, planes, strict=True))
        planes[:3] = cv2.dnn.blobFromImage(rgb, 1 / 64, mean=cv2.mean(rgb))[0]
        named["contour"][:] = 2 * pixels.contours[t][window]
        named["mask"][:] = 2 * np.float32(mask) - 1
        named["chance"][:] = 2 * self._chance.take(nodes) - 1
        named["neighbouring_masks"][:] = 2 * self._neighbouring_masks(t, window, mask) - 1
        named["color_odds"][:] = _color_odds(rgb, mask)
        named["motion_odds"][:] = _motion_odds(pixels.motion(t)[window], mask)
        for i, name in enumerate(("change", "shadow")):
            named[name][:] = 0 if change is None else change[window][..., i] / np.float32(128) - 1
        return planes

    def _neighbouring_masks(self, t: int, window: Window, own: np.ndarray) -> np.ndarray:
        """Average the masks either side, along the flow. Their superpixels err in other places."""
        pixels, masks = self._pixels, []
        grid = np.empty((*own.shape, 2), np.float32)
        grid[..., 1], grid[..., 0] = np.ogrid[window]
        for other, link, flows in ((t - 1, t - 1, pixels.backward), (t + 1, t, pixels.forward)):
            if 0 <= link < len(pixels.linked) and pixels.linked[link]:
                source, nodes = grid + flows[link][window], pixels.node_map[other]
                found = cv2.remap(
                    nodes, source, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE
                )
                masks.append(self._inside.take(found))
        return np.array(masks or [own], np.float32).mean(axis=0)


def _joined(labels: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return runs, in which neighbours of one label are one."""
    return relabel(np.column_stack([np.arange(len(labels)), lengths]), labels)


def band_of(mask: np.ndarray, reach: int = BAND) -> np.ndarray:
    """Return where a uint8 mask's outline is within `reach` pixels."""
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _color_odds(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Say, from -1 to 1, how much likelier each pixel's colour is inside the mask than outside."""
    red, green, blue = cv2.split(rgb // (256 // _COLOR_BINS))
    bins = (red.astype(np.int32) * _COLOR_BINS + green) * _COLOR_BINS + blue
    counts = np.bincount((2 * bins + mask).ravel(), minlength=2 * _COLOR_BINS**3)
    outside, inside = (side / (side.sum() + 1) for side in counts.reshape(-1, 2).T)
    return np.float32((inside - outside) / (inside + outside + 4 / mask.size)).take(bins)


def _motion_odds(flow: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Say, from -1 to 1, how much nearer each pixel's flow is to the mean inside than outside."""
    dx, dy = cv2.split(flow)
    means = (cv2.mean(flow, side) for side in (mask, 1 - mask))
    to_inside, to_outside = (cv2.magnitude(dx - mean[0], dy - mean[1]) for mean in means)
    return (to_outside - to_inside) / (to_outside + to_inside + 0.5)


def _network_odds(features: np.ndarray) -> np.ndarray:
    _, height, width = features.shape
    padded = np.pad(features, ((0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE)), "edge")
    return run_network("outlines.onnx", padded[None])[0][0, 0, :height, :width].clip(-_SURE, _SURE)


def _at_full_size(odds: np.ndarray, small_mask: np.ndarray, large_mask: np.ndarray) -> np.ndarray:
    """Enlarge the log odds, and add the detail that the superpixels have at the video's size.

    Their outlines were drawn along the full-size frame's own edges. What they hold beyond the
    enlarged `small_mask` is that detail, and it decides wherever the network is in doubt.
    """
    if odds.shape == large_mask.shape:
        return odds > 0
    smooth = cv2.resize(odds - np.float32(_DETAIL) * small_mask, large_mask.shape[::-1])
    return (smooth > 0) | (large_mask & (smooth > -_DETAIL))
