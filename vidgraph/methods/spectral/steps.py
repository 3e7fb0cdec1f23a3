"""Spectral clustering on plain arrays: combine affinities, embed the nodes, and run k-means.

References
----------
Galasso, Cipolla and Schiele, "Video segmentation with superpixels", ACCV 2012.

Shi and Malik, "Normalized cuts and image segmentation", PAMI 22(8), 2000.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.kmeans import kmeans
from vidgraph.algorithms.regions import Regions, table
from vidgraph.algorithms.spectral import Embedding, spectral_embedding
from vidgraph.segmenters.terms import Term, joined_pairs

PUBLISHED_CLAMP = 1e-7  # From Galasso et al.'s code.
CLAMP = 0.05  # Ours: no single cue may overrule all the others.
NEUTRAL_QUANTILE = 0.95  # Ours: this share of the pairs gets an affinity below 1/2.
LEAST_AFFINITY = 1e-12  # Keeps a pair an edge, so that the components are the graph's.


def combine(n_nodes: int, terms: Sequence[Term], *, shifted: bool = True) -> Term:
    """Step 1: multiply the odds of the terms that each pair has; an absent term is neutral.

    That is, ``W = prod(a) / (prod(a) + prod(1 - a))``, or ``logit W = sum of logit a``. Most cues
    call most neighbours alike, so nearly every W is 1 unless the sum is `shifted`.

    Examples
    --------
    >>> pair = np.array([[0, 1]])
    >>> terms = [Term(pair, np.array([0.75])), Term(pair, np.array([0.75]))]
    >>> combine(2, terms, shifted=False).affinity.round(3).tolist()
    [0.9]
    """
    if len(terms) == 1:
        return terms[0]
    pairs, row = joined_pairs(n_nodes, terms)
    clamp = CLAMP if shifted else PUBLISHED_CLAMP
    logits = [logit(term.affinity.clip(clamp, 1 - clamp)) for term in terms]
    total = sum_rows(row, np.concatenate([[], *logits]), len(pairs))
    if shifted and len(total):
        return Term(pairs, expit(total - np.quantile(total, NEUTRAL_QUANTILE)))
    return Term(pairs, expit(total).clip(clamp, 1 - clamp))


def embed(term: Term, group: np.ndarray, n_dimensions: int) -> Embedding:
    """Step 2: embed each `group` of nodes by the eigenvectors of the normalised Laplacian.

    A group keeps the summed degree of its nodes: the edges inside it become its loop. So a cut
    between groups has the normalised cost that it has between their nodes.
    """
    affinity = term.affinity.clip(LEAST_AFFINITY)
    u, v = group[term.pairs].T
    # Each node has a loop of 1. An edge inside a group counts twice, once for each end's degree.
    loop = 1 + 2 * sum_rows(term.pairs[:, 0], affinity * (u == v), len(group))
    groups = Regions(term.pairs, table(loop=loop), table(affinity=affinity)).merged(group)
    return spectral_embedding(
        len(groups),
        groups.pairs,
        groups.edges["affinity"],
        n_dimensions,
        loops=groups.nodes["loop"],
    )


def on_sphere(embedding: Embedding, count: int) -> Embedding:
    """Keep the eigenvectors that `count` clusters call for, and scale each row to length 1."""
    n_components = int(embedding.component.max()) + 1
    points = embedding.eigenvectors[:, : max(count - n_components, 1)]
    length = np.linalg.norm(points, axis=1, keepdims=True)
    return replace(embedding, eigenvectors=points / (length + 1e-300))


def cluster(embedding: Embedding, count: int, seed: int = 0, n_starts: int = 3) -> np.ndarray:
    """Step 3: run k-means in each component, sharing out `count` by size, at least one each."""
    component, size = embedding.component, np.bincount(embedding.component)
    quota = np.ones(len(size), int)
    for _ in range(min(count, len(component)) - len(size)):
        quota[np.where(quota < size, size / quota, 0).argmax()] += 1
    labels = (quota.cumsum() - quota)[component]
    for part in np.flatnonzero(quota > 1):
        points = embedding.eigenvectors[component == part]
        labels[component == part] += kmeans(points, quota[part], seed, n_starts=n_starts)[0]
    return labels
