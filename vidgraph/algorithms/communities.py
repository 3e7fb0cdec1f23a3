"""Leiden communities from igraph, in a process of their own.

igraph has one random generator for a whole process, and no way to ask which it is. Seeding it here
would throw away the generator that the user's program had installed.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from vidgraph.support.errors import VidgraphError

# It reads a graph, and then answers each resolution. It starts in a tenth of a second, because
# igraph is kept from importing the libraries that it can do without.
_PROGRAM = """
import pickle, random, sys
sys.path, n_nodes, ends, weights, seed = pickle.load(sys.stdin.buffer)
sys.modules.update(dict.fromkeys(["matplotlib", "numpy", "plotly", "cairo", "cairocffi"]))
import igraph
network = igraph.Graph(n_nodes, list(zip(*ends)))
while True:
    resolution = pickle.load(sys.stdin.buffer)
    random.seed(seed)
    labels = network.community_leiden("modularity", weights, resolution).membership
    pickle.dump((labels, network.modularity(labels, weights, resolution)), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


@contextmanager
def leiden(
    n_nodes: int, pairs: np.ndarray, weights: np.ndarray, seed: int
) -> Iterator[Callable[[float], tuple[list[int], float]]]:
    """Yield a function from a resolution to each node's community, and their modularity.

    Examples
    --------
    >>> with leiden(4, np.array([(0, 1), (1, 2), (2, 3)]), np.array([1, 0.1, 1]), 0) as solve:
    ...     solve(1.0)[0]
    [0, 0, 1, 1]
    """
    pipe = subprocess.PIPE
    # -P keeps a user's own random.py, in the working folder, from being imported.
    child = subprocess.Popen([sys.executable, "-P", "-c", _PROGRAM], -1, None, pipe, pipe, pipe)
    requests, answers, errors = child.stdin, child.stdout, child.stderr
    assert requests and answers and errors  # noqa: PT018
    unsent: list = [(sys.path, int(n_nodes), pairs.T.tolist(), weights.tolist() or None, int(seed))]

    def solve(resolution: float) -> tuple[list[int], float]:
        unsent.append(float(resolution))
        try:
            while unsent:
                pickle.dump(unsent.pop(0), requests)
            requests.flush()
            return pickle.load(answers)
        except (OSError, EOFError) as error:
            said = errors.read().decode(errors="replace").splitlines() or ["it was killed"]
            raise VidgraphError(f"igraph's Leiden algorithm failed: {said[-1]}") from error

    with suppress(BrokenPipeError), child:
        try:
            yield solve
        finally:
            child.kill()
