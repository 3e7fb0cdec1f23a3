"""Lloyd's k-means from k-means++ seeds, through OpenCV."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np


def kmeans(
    points: np.ndarray, k: int, seed: int = 0, *, n_rounds: int = 30, n_starts: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Group (n, depth) points round `k` centres, and keep the tightest of `n_starts` tries.

    Returns
    -------
    labels : (n,) ndarray of int32
    centres : (k, depth) ndarray of float32

    Examples
    --------
    >>> sorted(kmeans(np.array([[0.0], [2], [8], [8]]), 2)[1].ravel().tolist())
    [1.0, 8.0]
    """
    unit = float(np.abs(points).max(initial=0)) or 1.0  # The tolerance below is absolute.
    # A column of zeros keeps OpenCV from misreading a single row or column.
    scaled = np.column_stack([points / unit, np.zeros(len(points))]).astype(np.float32)
    if len(points) == 1:
        return np.zeros(1, np.int32), points.astype(np.float32)
    stop = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, n_rounds, 1e-6)
    # OpenCV has a random generator for each thread, and the caller's is not ours to seed.
    with ThreadPoolExecutor(1, initializer=cv2.setRNGSeed, initargs=(int(seed),)) as thread:
        job = thread.submit(cv2.kmeans, scaled, int(k), None, stop, n_starts, cv2.KMEANS_PP_CENTERS)
        _, labels, centres = job.result()
    return labels.ravel(), centres[:, :-1] * unit
