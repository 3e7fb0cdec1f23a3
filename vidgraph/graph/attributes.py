"""Edge sets and their attributes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import check_edges, check_weights
from vidgraph.algorithms.grouping import group_pairs
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only

KINDS = ("spatial", "temporal", "added")
# Wherever a kind is asked for, "touching" stands for the spatial and temporal edges together.
SELECTIONS = (*KINDS, "touching")
ROLES = ("distance", "affinity", "signed", "other")
RESERVED = ("node", "source", "target", "kind")
# The standard attributes that compiled loops read, and trust to be finite.
MEASURED_ON_NODES = (
    *("area", "y", "x", "lab", "lab_std", "flow", "contour"),
    *("lab_histogram", "flow_histogram", "contour_embedding", "semantic", "object", "own_motion"),
)
MEASURED_ON_EDGES = ("length", "overlap", "visible", "boundary", "motion_boundary")


def default_role(name: str, otherwise: str) -> str:
    """Return the role that an attribute's name states."""
    return name if name in ("distance", "affinity") else otherwise


def checked_values(
    name: str, values: ArrayLike, count: int, what: str, copy: bool | None = True
) -> np.ndarray:
    """Return `values` read-only, by default as a copy. It needs `count` rows."""
    if not isinstance(name, str) or not name.isprintable() or not name or name in RESERVED:
        raise InputError(f"an attribute's name is text other than {RESERVED}, got {name!r}")
    array = np.array(values, copy=copy)
    if array.shape[:1] != (count,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name!r} needs numbers, one row for each of {count} {what}, "
            f"got {array.shape} {array.dtype}"
        )
    return read_only(array)


def check_finite(name: str, values: np.ndarray, what: str) -> None:
    """Refuse NaN and infinity, naming the first node or edge that has one."""
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise InputError(f"{name!r} must be finite, but is NaN or infinite on {what} {row}")


@dataclass(frozen=True, eq=False)
class EdgeAttribute:
    """Values on the edges of one kind, or on all.

    Attributes
    ----------
    values : ndarray
        One row for each edge that it is defined on.
    role : {"distance", "affinity", "signed", "other"}
        A smaller distance or a larger affinity means more alike. A signed value attracts where it
        is positive, and repels where it is negative.
    kind : {"spatial", "temporal", "added", "touching", None}
        "touching" stands for the first two, and None for all.
    """

    values: np.ndarray
    role: str
    kind: str | None


class EdgeSet:
    """Pairs of nodes, each once, with named attributes.

    Parameters
    ----------
    pairs : (n_edges, 2) array_like of int
    frame : (n_nodes,) ndarray of int
        Each node's frame. An edge within a frame is spatial; any other is temporal.
    added : (n_edges,) ndarray of bool, optional
        The edges that are neither, since they stand for no border: see `VideoGraph.with_edges`.

    Examples
    --------
    >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
    >>> len(edges)
    2
    """

    def __init__(
        self, pairs: ArrayLike, frame: np.ndarray, added: np.ndarray | None = None
    ) -> None:
        self._pairs = read_only(check_edges(pairs, len(frame)).copy())
        u, v = self._pairs.T
        distinct, group = group_pairs(u, v, len(frame))
        if len(distinct) < len(u):
            twice = distinct[np.bincount(group).argmax()].tolist()
            raise InputError(f"edge {tuple(twice)} is listed more than once")
        kinds = (frame.take(u) != frame.take(v)).astype(np.int8)
        if added is not None:
            kinds[added] = KINDS.index("added")
        self._kinds = read_only(kinds)
        self._attributes: dict[str, EdgeAttribute] = {}
        self.edition = 0  # It counts replaced attributes, so that caches notice them.

    def __len__(self) -> int:
        return len(self._pairs)

    def __repr__(self) -> str:
        return f"<EdgeSet: {len(self):,} edges; {', '.join(self._attributes) or 'no attributes'}>"

    @property
    def attributes(self) -> dict[str, EdgeAttribute]:
        """The attributes by name."""
        return dict(self._attributes)

    @property
    def kinds(self) -> np.ndarray:
        """(n_edges,) 0 for a spatial edge, 1 for a temporal and 2 for an added one."""
        return self._kinds

    def mask(self, kind: str | None = None) -> np.ndarray:
        """Return (n_edges,) bools that mark the edges of `kind`, or all of them.

        Examples
        --------
        >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
        >>> edges.mask("temporal").tolist()
        [False, True]
        """
        if kind is None:
            return np.ones(len(self), bool)
        check_choice("edge kind", kind, SELECTIONS)
        return ~self.mask("added") if kind == "touching" else self._kinds == KINDS.index(kind)

    def pairs(self, kind: str | None = None) -> np.ndarray:
        """Return the (n, 2) ends of the edges of `kind`, or of all.

        Examples
        --------
        >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
        >>> edges.pairs("spatial").tolist()
        [[0, 1]]
        """
        if kind is None:
            return self._pairs
        return read_only(self._pairs.compress(self.mask(kind), axis=0))

    def attribute(self, name: str) -> EdgeAttribute:
        """Return one attribute, or list the real names.

        Examples
        --------
        >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
        >>> edges.set("gap", [1.0, 2.0])
        >>> edges.attribute("gap").role
        'distance'
        """
        check_choice("edge attribute", name, self._attributes)
        return self._attributes[name]

    def values(self, name: str, kind: str | None = None) -> np.ndarray:
        """Return an attribute's values on ``pairs(kind)``; it must be defined on all of them.

        Parameters
        ----------
        name : str
        kind : {"spatial", "temporal", "added", "touching"}, optional

        Examples
        --------
        >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
        >>> edges.set("gap", [1.0, 2.0])
        >>> edges.values("gap", "temporal").tolist()
        [2.0]
        """
        attribute = self.attribute(name)
        if attribute.kind == kind:
            return attribute.values
        wanted, defined = self.mask(kind), self.mask(attribute.kind)
        if (wanted & ~defined).any():
            raise InputError(
                f"{name!r} is defined on {attribute.kind} edges only; pass kind={attribute.kind!r}"
            )
        return read_only(attribute.values[wanted[defined]])

    def set(
        self, name: str, values: ArrayLike, role: str | None = None, kind: str | None = None
    ) -> None:
        """Add or replace an attribute, with one row for each of ``pairs(kind)``.

        Parameters
        ----------
        name, values, role, kind
            As for `VideoGraph.set_edge_values`.

        Examples
        --------
        >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
        >>> edges.set("shared", [0.8], "affinity", "temporal")
        >>> edges
        <EdgeSet: 2 edges; shared>
        """
        if role is None:
            old = self._attributes.get(name)
            role = old.role if old else default_role(name, "distance")
        check_choice("role", role, ROLES)
        pairs = self.pairs(kind)
        array = checked_values(name, values, len(pairs), f"{kind} edges" if kind else "edges")
        if role in ("distance", "affinity"):
            check_weights(array, pairs, name)
        elif role == "signed" or name in MEASURED_ON_EDGES:
            check_finite(name, array, "edge")
        if role == "signed" and array.ndim != 1:
            raise InputError(f"{name!r} needs one number for each edge, got {array.shape}")
        self.edition += name in self._attributes
        self._attributes[name] = EdgeAttribute(array, role, kind)

    def select(self, keep: np.ndarray, new_id: np.ndarray, frame: np.ndarray) -> "EdgeSet":
        """Return the `keep` edges whose ends both have a `new_id` that is not negative.

        Parameters
        ----------
        keep : (n_edges,) ndarray of bool
        new_id : (n_nodes,) ndarray of int
        frame : ndarray of int
            Each new node's frame.

        Examples
        --------
        >>> edges = EdgeSet([(0, 1), (1, 2)], frame=np.array([0, 0, 1]))
        >>> edges.select(edges.mask(), np.array([-1, 0, 1]), np.array([0, 1])).pairs().tolist()
        [[0, 1]]
        """
        pairs = new_id[self._pairs]
        keep = keep & (pairs[:, 0] >= 0) & (pairs[:, 1] >= 0)
        chosen = EdgeSet(pairs[keep], frame, self.mask("added")[keep])
        for name, old in self._attributes.items():
            chosen.set(name, old.values[keep[self.mask(old.kind)]], old.role, old.kind)
        return chosen
