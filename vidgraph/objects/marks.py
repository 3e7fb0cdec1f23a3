"""From prompts to nodes: which labels each node of a marked frame may take."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from vidgraph.algorithms import paths
from vidgraph.algorithms.grouping import best_rows, count_pairs, count_rows
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.graph.runs import decode
from vidgraph.objects.prompts import UNMARKED, Prompt
from vidgraph.objects.scene import Scene, speed
from vidgraph.support.errors import InputError

_IN_BOX = 0.7  # The share of a node that must lie in a box for the box's object to take it.


@dataclass(frozen=True, eq=False)
class Marks:
    """What the prompts say of one frame's nodes.

    Attributes
    ----------
    labels : (n,) ndarray of int
        A node's label, where 0 is the background, or else `UNMARKED`.
    allowed : (n, n_labels) ndarray of bool
        The labels that an unmarked node may take. A mask or a box bars its objects elsewhere.
    """

    labels: np.ndarray
    allowed: np.ndarray

    @property
    def cleared(self) -> bool:
        """Whether the frame may hold no object at all, as after a mask of zeros."""
        return not self.choices[:, 1:].any()

    @property
    def choices(self) -> np.ndarray:
        """(n, n_labels) bool: what each node may take, marked or not."""
        given = self.labels[:, None]
        return np.where(given == UNMARKED, self.allowed, given == np.arange(self.allowed.shape[1]))


def mark_frames(
    scene: Scene,
    prompts: list[Prompt],
    ids: np.ndarray,
    known: np.ndarray,
    movers: Callable[[], np.ndarray],
) -> tuple[dict[int, Marks], np.ndarray]:
    """Return the marks by frame, and for each label the frame that defines it, or -1.

    That frame is the first with a mask or a box of the object, or else the most fully marked one.
    Clicks and strokes there claim a whole object; elsewhere they are corrections. Labels that are
    `known` were defined in another window. `movers` gives the ids of `find_objects`.
    """
    frames = sorted({prompt.frame for prompt in prompts})
    marks = {t: _marks_of(scene, [p for p in prompts if p.frame == t], ids) for t in frames}
    defined_at = np.full(len(ids), -1)
    for label in 1 + np.flatnonzero(~known[1:]):
        settled = {t: (m.choices[:, label] == (m.labels == label)).mean() for t, m in marks.items()}
        holding = [t for t in frames if label in marks[t].labels]
        defined_at[label] = max(holding, key=settled.__getitem__, default=-1)
    for t, own in marks.items():
        loose = {
            i for p in prompts if p.frame == t and p.kind in ("point", "scribbles") for i in p.ids
        }
        whole = {i for p in prompts if p.frame == t and p.kind in ("mask", "box") for i in p.ids}
        new = np.flatnonzero((defined_at == t) & np.isin(ids, list(loose - whole)))
        _widen(scene, t, own, new, movers)
    return marks, defined_at


def _marks_of(scene: Scene, prompts: list[Prompt], ids: np.ndarray) -> Marks:
    """Apply one frame's prompts in order, so that later ones overrule earlier ones."""
    graph, t = scene.graph, prompts[0].frame
    n = len(scene.area[scene.frames[t]])
    node_map = graph.paint(np.arange(graph.n_nodes) - scene.frames[t].start, t, fill=-1)
    labels, allowed = np.full(n, UNMARKED), np.ones((n, len(ids)), bool)
    boxed = np.zeros(len(ids), bool)
    for prompt in prompts:
        said, own = np.full(n, UNMARKED), ids.searchsorted(prompt.ids)
        if prompt.is_image:
            image = decode(prompt.values, node_map.shape)
            _vote(said, node_map[image >= 0], ids.searchsorted(image[image >= 0]))
        elif prompt.kind == "box":
            said[:] = own[0] * _in_box(scene, t, node_map, prompt.values[:4])
        elif (clicked := node_map[tuple(prompt.values[:2])]) >= 0:
            said[clicked] = ids.searchsorted(prompt.values[2])
        if prompt.kind in ("mask", "box"):
            # It speaks for its own objects and leaves the others alone, unless it holds none.
            spoken_for = own if len(own) else np.arange(1, len(ids))
            allowed[:, spoken_for] = (said == UNMARKED)[:, None]
            labels[np.isin(labels, spoken_for)] = UNMARKED
            said[said == 0] = UNMARKED
            # A box does not say what is in front. Of two objects that claim a node, the smaller is.
            boxed[own] = prompt.kind == "box"
            both = np.flatnonzero((said > 0) & (labels > 0))
            old, new = labels[both], said[both]
            smaller = count_rows(labels, len(ids))[old] < count_rows(said, len(ids))[new]
            said[both[smaller & (boxed[old] | boxed[new])]] = UNMARKED
        # The user may erase an object, but one object may not take another's last node.
        covered = np.setdiff1d(labels[said > 0], [UNMARKED, 0])
        labels = np.where(said == UNMARKED, labels, said)
        if len(lost := np.setdiff1d(np.append(own, covered), labels)):
            raise InputError(
                f"object {ids[lost[0]]} has no superpixel of its own in source frame "
                f"{graph.pixels.frame_numbers[t]}: it lies under another prompt, or on pixels "
                "that the graph leaves out; move it, or use more superpixels"
            )
    return Marks(labels, allowed)


def _vote(said: np.ndarray, nodes: np.ndarray, labels: np.ndarray) -> None:
    """Give each node the label of most of its marked pixels."""
    node, label, shared = count_pairs(nodes, labels)
    most = best_rows(node, shared)
    said[node[most]] = label[most]
    # An object smaller than any superpixel still gets the one that holds most of it.
    for row in best_rows(label, shared):
        if label[row] and label[row] not in label[most]:
            said[node[row]] = label[row]


def _in_box(scene: Scene, t: int, node_map: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Choose the nodes of the object that a box surrounds, by the close-up network and a cut."""
    top, left, bottom, right = box
    nodes, zoom = scene.frames[t], scene.graph.pixels.zoom[::-1]
    area = scene.graph.node_values("area")[nodes]
    share = (
        np.bincount(node_map[top:bottom, left:right].ravel() + 1, None, len(area) + 1)[1:] / area
    )
    centre, half = np.array([[left + right, top + bottom], [right - left, bottom - top]]) / 2 / zoom
    central = (1.2 - speed((scene.place[nodes] + 0.5 - centre) / half) ** 2).clip(0, 1)
    looks = scene.close_up(t, central * share).clip(0.02, 0.98)
    odds = np.where(share < _IN_BOX, -np.inf, logit(looks) + central)
    costs = np.column_stack([np.zeros(len(area)), -odds * scene.area[nodes]])
    chosen = minimize_potts(costs, *scene.spatial_edges(t)).labels > 0
    if not chosen.any():
        chosen[np.argmax(share * (share + central))] = True
    return chosen


def _widen(
    scene: Scene, t: int, marks: Marks, new: np.ndarray, movers: Callable[[], np.ndarray]
) -> None:
    """Grow clicks and strokes into regions, in place. Those of `new` labels define objects."""
    nodes, labels = scene.frames[t], marks.labels
    given, claims = labels.copy(), np.zeros_like(labels)
    if len(new):
        claims = _claims_by_hierarchy(scene, t, given)
        found = movers()[nodes]
        for label in new:
            hit = np.isin(found, np.setdiff1d(found[given == label], 0))
            # A mover is the likelier meaning of a click, unless another mark lies on it too.
            if hit[given == label].mean() > 0.5 and np.isin(given[hit], [UNMARKED, label]).all():
                claims[(claims == label) & (found > 0)] = 0
                claims = np.where(hit, label, np.where(claims == label, 0, claims))
    finest = scene.segments["finest"][nodes]
    for segment in np.unique(finest[given != UNMARKED]):
        said = np.unique(given[(given != UNMARKED) & (finest == segment)])
        if len(said) == 1 and said[0] not in new:
            labels[(given == UNMARKED) & (finest == segment) & marks.allowed[:, said[0]]] = said[0]
    taken = (labels == UNMARKED) & np.isin(claims, new)
    labels[taken] = claims[taken]


def _claims_by_hierarchy(scene: Scene, t: int, marks: np.ndarray) -> np.ndarray:
    """Give each label the longest-lived region that the hierarchy joins to its marks first."""
    tree, nodes = scene.tree, scene.frames[t]

    def joins(sources: np.ndarray) -> np.ndarray:
        """Return how many merges it takes to join each node to one of `sources`."""
        if not len(sources):
            return np.full(len(marks), float(tree.n_leaves))
        order = np.arange(len(tree.merges)) + 1
        found = paths.search(tree.n_leaves, tree.merges, order, nodes.start + sources, "minimax")
        return found[0][nodes]

    # The half of the frame's border that is least like the objects stands for the background.
    border = np.flatnonzero(scene.on_border[nodes])
    late = joins(np.flatnonzero(marks > 0))[border]
    border = border[(late >= np.median(late)) & (late > 0)] if len(late) else border
    background = np.union1d(np.flatnonzero(marks == 0), border)
    times = np.array(
        [joins(background)]
        + [joins(np.flatnonzero(marks == label)) for label in range(1, marks.max() + 1)]
    )
    claims, heights = times.argmin(axis=0), np.sqrt(np.append(0, tree.heights))
    for label in np.unique(claims[claims > 0]):
        # Objects may join each other before the background, so take the longest-lived region.
        end = min(times[label, claims != label].min(initial=np.inf), len(tree.merges))
        steps = np.append(np.unique(times[label, (claims == label) & (times[label] <= end)]), end)
        lasting = steps[np.diff(heights[steps.astype(int)]).argmax()]
        claims[(claims == label) & (times[label] > lasting)] = 0
    return claims
