"""Graphs made from another: a part of it, or the same nodes with other edges.

A derived graph knows its ``parent``, and which of its nodes each of the parent's became. It shares
the parent's read-only arrays where it can, and each takes time in proportion to the parent.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import check_edges
from vidgraph.algorithms.grouping import count_rows, group_pairs, mean_rows, sum_rows
from vidgraph.graph.attributes import EdgeAttribute, EdgeSet, checked_values, default_role
from vidgraph.graph.distances import standard_affinity, standard_distances
from vidgraph.graph.pooling import find_pairs
from vidgraph.graph.structure import Graph, Structure
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError

_AMOUNTS = ("length", "overlap")  # In pixels, so they add up where edges merge.


def subgraph(graph: Graph, frames: int | range | None, kind: str | None, nodes: Any) -> Graph:
    """See `VideoGraph.subgraph`."""
    if not isinstance(frames, range):
        if frames is not None:
            check_count("frames", frames, 0, graph.n_frames - 1)
        frames = range(graph.n_frames) if frames is None else range(frames, frames + 1)
    if frames.step != 1 or not 0 <= frames.start < frames.stop <= graph.n_frames:
        raise InputError(f"frames must be consecutive, within range({graph.n_frames})")
    inside = (graph.frame >= frames.start) & (graph.frame < frames.stop)
    if nodes is not None:
        inside &= _chosen("nodes", nodes, graph.n_nodes)
    if not inside.any():
        raise InputError("the subgraph would have no nodes")
    part = _part(graph, inside, graph.base.mask(kind), frames, kind)
    part.set_node_values("parent_node", np.flatnonzero(inside))
    return part


def without_edges(graph: Graph, dropped: Any) -> Graph:
    """See `VideoGraph.without_edges`."""
    dropped = dropped.pairs() if isinstance(dropped, EdgeSet) else _as_array(dropped)
    if dropped.ndim == 2:
        pairs = check_edges(dropped, graph.n_nodes)
        dropped = find_pairs(graph.edges, pairs, graph.n_nodes)
        if (dropped < 0).any():
            raise InputError(f"{tuple(pairs[dropped.argmin()].tolist())} is not an edge")
    kept = ~_chosen("edges", dropped, graph.n_edges)
    return _part(graph, np.ones(graph.n_nodes, bool), kept, range(graph.n_frames))


def with_edges(graph: Graph, edges: Any, attributes: Mapping[str, ArrayLike]) -> Graph:
    """See `VideoGraph.with_edges`."""
    pairs, given = _new_edges(graph, edges, attributes)
    built = graph.built
    if built is not None and {"lab", "flow"} <= graph.node_attributes.keys():
        computed = standard_distances(graph, pairs, built.pixels.zoom)
        distance = given["distance"].values if "distance" in given else computed["distance"]
        for name, values in (computed | {"affinity": standard_affinity(distance)}).items():
            old = graph.edge_attributes.get(name)
            if old and old.kind is None and old.role == default_role(name, "distance"):
                given.setdefault(name, EdgeAttribute(values, old.role, None))

    whole = _part(graph, np.ones(graph.n_nodes, bool), graph.base.mask(), range(graph.n_frames))
    whole.dropped = graph.dropped[find_pairs(pairs, graph.dropped, graph.n_nodes) < 0]
    if not len(pairs):
        return whole
    added = np.append(graph.base.mask("added"), np.ones(len(pairs), bool))
    whole.base = EdgeSet(np.vstack([graph.edges, pairs]), graph.frame, added)
    for name in graph.edge_attributes | given:
        _extend(whole.base, graph.base, name, given.get(name))
    return whole


def merged_edges(
    edges: EdgeSet, group: np.ndarray, n: int, contact: np.ndarray | None = None
) -> EdgeSet:
    """Return the edges between `n` groups of nodes, all in frame 0; group -1 is left out.

    Amounts and signed values are added up, so a multicut's energy stays what it was. Other
    attributes become means by `contact`, in pixels. Groups that only added edges join get an
    added edge.
    """
    u, v = group[edges.pairs().T]
    pairs, row = group_pairs(u, v, n)
    added = count_rows(row[edges.mask("touching")], len(pairs)) == 0
    merged = EdgeSet(pairs, np.zeros(n, int), added)
    weights = np.ones(len(edges)) if contact is None else contact
    if contact is not None:
        merged.set("contact", sum_rows(row, contact * edges.mask("touching"), len(pairs)), "other")
    for name, old in edges.attributes.items():
        if name in merged.attributes:
            continue
        defined = edges.mask(old.kind)
        rows = row[defined]
        kind = old.kind if old.kind in (None, "added") else "touching" if added.any() else None
        if name in _AMOUNTS or old.role == "signed":
            values = sum_rows(rows, old.values, len(pairs))
        else:
            known = count_rows(rows, len(pairs)) > 0
            means = mean_rows(rows, old.values, len(pairs), weights[defined])
            values = _filled(means[known], known, old.role)
        merged.set(name, values[merged.mask(kind)], old.role, kind)
    return merged


def _as_array(given: Any) -> np.ndarray:
    """Take sets, ranges and networkx's views as well as arrays."""
    listed = list(given) if np.iterable(given) and not hasattr(given, "__array__") else given
    return np.asarray(listed)


def _chosen(what: str, given: Any, count: int) -> np.ndarray:
    """Return (count,) bools, from those or from a list of numbers."""
    array = _as_array(given)
    if array.dtype == bool and array.shape == (count,):
        return array
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(
            f"choose {what} by a bool for each of the {count}, or by their numbers; "
            f"got {array.shape} {array.dtype}"
        )
    if len(wrong := array[(array < 0) | (array >= count)]):
        raise InputError(f"the {what} are 0 to {count - 1}, got {wrong[0]}")
    if len(array) == count > 2 and array.max() <= 1:
        raise InputError(f"0 and 1 would be read as the numbers of {what}; use .astype(bool)")
    return np.bincount(array.astype(np.int64), minlength=count) > 0


def _part(
    graph: Graph, inside: np.ndarray, kept: np.ndarray, frames: range, kind: str | None = None
) -> Graph:
    """Return the nodes `inside`, with the `kept` base edges and the named edges of `kind`."""
    new_id = np.where(inside, inside.cumsum() - 1, -1).astype(np.int32)
    rows = slice(None) if inside.all() else np.flatnonzero(inside)
    pixels = graph.pixels.select(frames.start, frames.stop, new_id) if graph.has_pixels else None
    part = type(graph)(graph.frame[rows] - frames.start, [], pixels)
    part.base = graph.base.select(kept, new_id, part.frame)
    for name, edges in graph.edge_sets.items():
        part._edge_sets[name] = edges.select(edges.mask(kind), new_id, part.frame)
    for name, values in graph.node_attributes.items():
        if name != "frame":
            part.set_node_values(name, values[rows])
    dropped = new_id[np.vstack([graph.dropped, graph.edges[~kept & graph.base.mask("touching")]])]
    part.dropped = dropped[(dropped >= 0).all(axis=1)]
    # Some frames of a video are a clip of their own, which must not hold or save the others.
    if pixels is None or len(frames) == graph.n_frames:
        part.descend_from(graph, new_id)
    return part


def _new_edges(
    graph: Structure, edges: Any, attributes: Mapping[str, ArrayLike]
) -> tuple[np.ndarray, dict[str, EdgeAttribute]]:
    """Return the pairs that `graph` lacks, each once, and the attributes given for them."""
    pairs = edges.pairs() if isinstance(edges, EdgeSet) else _as_array(edges)
    pairs, given = check_edges(pairs, graph.n_nodes), {}
    for name, each in edges.attributes.items() if isinstance(edges, EdgeSet) else ():
        given[name] = _filled(each.values, edges.mask(each.kind), each.role), each.role
    for name, values in attributes.items():
        old = graph.edge_attributes.get(name)
        role = old.role if old else default_role(name, "distance")
        given[name] = checked_values(name, values, len(pairs), "pairs"), role

    both = np.vstack([graph.edges, pairs])
    distinct, group = group_pairs(both[:, 0], both[:, 1], graph.n_nodes)
    first = np.full(len(distinct), len(both))
    np.minimum.at(first, group, np.arange(len(both)))
    new = (first[group] == np.arange(len(both)))[graph.n_edges :]
    return pairs[new], {k: EdgeAttribute(v[new], role, None) for k, (v, role) in given.items()}


def _extend(whole: EdgeSet, base: EdgeSet, name: str, new: EdgeAttribute | None) -> None:
    """Set an attribute on `whole`, from its values on `base` and on the `new` edges after those."""
    old = base.attributes.get(name)
    if old is None:
        assert new is not None
        old = EdgeAttribute(new.values[:0], new.role, "added")
        on_old = np.zeros(len(base), bool)
    else:
        on_old = base.mask(old.kind)
    if new is None:
        # Every method reads ``distance`` or ``affinity``, so they stay defined on all edges.
        stays = old.kind or name in ("distance", "affinity") or base.mask("added").any()
        kind, values = old.kind if stays else "touching", old.values
    elif old.kind in ("spatial", "temporal"):
        raise InputError(f"{name!r} is an attribute of the {old.kind} edges; choose another name")
    elif (new.role, new.values.shape[1:]) != (old.role, old.values.shape[1:]):
        raise InputError(
            f"the graph's {name!r} has the role {old.role!r} and rows of shape "
            f"{old.values.shape[1:]}, and that of the new edges differs; choose another name"
        )
    else:
        kind = "added" if old.kind == "added" else None
        values = np.concatenate([old.values, new.values])
    known = np.append(on_old, np.full(len(whole) - len(base), new is not None))
    whole.set(name, _filled(values, known[whole.mask(kind)], old.role), old.role, kind)


def _filled(values: np.ndarray, known: np.ndarray, role: str) -> np.ndarray:
    """Spread `values` over the `known` edges, and give the others a value that takes no side."""
    if known.all():
        return values
    mean = values.mean() if values.size else 0.0
    filled = np.full(
        (len(known), *values.shape[1:]), {"signed": 0.0, "other": np.nan}.get(role, mean)
    )
    filled[known] = values
    return filled
