"""Truth on regions: the voxels of each true id in a region, and whether two regions differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from vidgraph.algorithms.grouping import count_pairs
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError

UNKNOWN, OTHER = 0, -1  # ids in a truth
_UNKNOWN_COLUMN, _OTHER_COLUMN, _FIRST_ID_COLUMN = range(3)
_N_COLUMNS = 2**20


@dataclass(frozen=True, eq=False)
class Votes:
    """For each of several truths, a sparse matrix of voxels, with a row per region.

    Frames that have no label at all are left out, so a few labelled frames can speak for a region.
    """

    tallies: Sequence[sparse.csr_array]

    def merged(self, labels: np.ndarray) -> "Votes":
        """Return the votes of the coarser regions that `labels` make."""
        n = len(labels)
        members = sparse.csr_array((np.ones(n, np.float32), (labels, np.arange(n))))
        return Votes([members @ tally for tally in self.tallies])

    @staticmethod
    def stacked(parts: Sequence["Votes"]) -> "Votes":
        """Number the regions of each part on from those of the one before."""

        def tally(part: Votes, k: int) -> sparse.csr_array:
            empty = sparse.csr_array(part.tallies[0].shape, dtype=np.float32)
            return part.tallies[k] if k < len(part.tallies) else empty

        n_truths = max(len(part.tallies) for part in parts)
        return Votes([sparse.vstack([tally(p, k) for p in parts], "csr") for k in range(n_truths)])

    def disagreement(self, pairs: np.ndarray) -> np.ndarray:
        """Return how far the regions of (n, 2) `pairs` differ, from 0 to 1; NaN where unknown.

        In one truth that is 1 minus the cosine of their votes. So it is 0 or 1 for pure regions,
        and lies between for those that straddle a border. Several truths give their mean.
        """
        (u, v), total, count = pairs.T, np.zeros(len(pairs)), np.zeros(len(pairs))
        for tally in self.tallies:
            voxels = tally.sum(axis=1)
            unknown, other = tally[:, :_FIRST_ID_COLUMN].toarray().T
            is_known, is_other = 2 * unknown < voxels, 2 * other > voxels - unknown
            # What is only "other" may be many things, so it cannot tell that two regions are one.
            known = is_known[u] & is_known[v] & ~(is_other[u] & is_other[v])
            labelled = tally[:, _OTHER_COLUMN:]
            length = np.sqrt(labelled.power(2).sum(axis=1))
            a, b = u[known], v[known]
            total[known] += 1 - (labelled[a] * labelled[b]).sum(axis=1) / (length[a] * length[b])
            count += known
        with np.errstate(invalid="ignore"):
            return (total / count).clip(0, 1)


def count_votes(graph: VideoGraph, truth: Any) -> Votes:
    """Tally one truth of a built graph, or a stack of truths; `fit_merge_score` lists the forms."""
    several = not isinstance(truth, Mapping) and np.ndim(truth) == 4
    return Votes([_tally(graph, each) for each in (truth if several else [truth])])


def _tally(graph: VideoGraph, truth: Any) -> sparse.csr_array:
    nodes, ids, voxels = [], [], []
    for t, mask in _labelled_frames(graph, truth):
        values, compact = np.unique(mask, return_inverse=True)
        node, value, count = count_pairs(graph.paint(np.arange(graph.n_nodes), t, -1), compact)
        nodes.append(node)
        ids.append(values[value].astype(np.int64))
        voxels.append(count)
    if not nodes:
        return sparse.csr_array((graph.n_nodes, _N_COLUMNS), dtype=np.float32)
    found = np.concatenate(ids)
    column = np.unique(found, return_inverse=True)[1] + _FIRST_ID_COLUMN
    column[found == UNKNOWN], column[found == OTHER] = _UNKNOWN_COLUMN, _OTHER_COLUMN
    check_count("the number of true ids", int(column.max()), 0, _N_COLUMNS - 1)
    cells = np.concatenate(voxels).astype(np.float32), (np.concatenate(nodes), column)
    return sparse.csr_array(cells, (graph.n_nodes, _N_COLUMNS))


def _labelled_frames(graph: VideoGraph, truth: Any) -> Iterator[tuple[int, np.ndarray]]:
    if not isinstance(truth, Mapping):
        if np.shape(truth) != graph.shape:
            raise InputError(
                f"a truth needs its graph's shape {graph.shape}, got {np.shape(truth)}; "
                "for some frames only, pass {frame: mask}"
            )
        truth = dict(enumerate(truth))
    for t, given in truth.items():
        check_count("a labelled frame", t, 0, graph.n_frames - 1)
        mask = np.asarray(given)
        if mask.shape != graph.shape[1:] or mask.dtype.kind not in "biu" or mask.min() < OTHER:
            raise InputError(
                f"the truth of frame {t} must be whole ids from -1, of shape {graph.shape[1:]}, "
                f"got {mask.shape} {mask.dtype}"
            )
        if mask.any():
            yield t, mask
