"""A priority queue for kernels, in which a waiting item's key can change.

`heapq` must queue a second copy instead, which makes a search three times slower. Here ``items``
and ``keys`` are a heap in which no key is below its parent's, and ``place[item]`` says where an
item waits, or is -1. The caller keeps the size.
"""

import numpy as np

from vidgraph.support.jit import subroutine

Heap = tuple[np.ndarray, np.ndarray, np.ndarray]  # keys, items, place
_CHILDREN = 4  # A shallower heap than the binary one, whose siblings share a cache line.


@subroutine
def empty_heap(n_items: int) -> Heap:
    """Return a heap with room for the items from 0 to ``n_items - 1``."""
    return np.empty(n_items), np.empty(n_items, np.int32), np.full(n_items, -1, np.int32)


@subroutine
def offer(heap: Heap, size: int, item: int, key: float) -> int:
    """Queue `item`, or lower its key if it waits already. Return the new size."""
    keys, items, place = heap
    i = place[item]
    if i < 0:
        i, size = size, size + 1
    while i > 0 and key < keys[(i - 1) // _CHILDREN]:
        parent = (i - 1) // _CHILDREN
        keys[i], items[i], place[items[parent]] = keys[parent], items[parent], i
        i = parent
    keys[i], items[i], place[item] = key, item, i
    return size


@subroutine
def pop(heap: Heap, size: int) -> tuple[int, int]:
    """Remove the item of least key. Return it, and the new size."""
    keys, items, place = heap
    least, last = items[0], size - 1
    # The last item takes the root's place, and sinks.
    key, item, i = keys[last], items[last], 0
    while _CHILDREN * i + 1 < last:
        child = first = _CHILDREN * i + 1
        for sibling in range(first + 1, min(first + _CHILDREN, last)):
            child = sibling if keys[sibling] < keys[child] else child
        if keys[child] >= key:
            break
        keys[i], items[i], place[items[child]] = keys[child], items[child], i
        i = child
    keys[i], items[i], place[item] = key, item, i
    place[least] = -1
    return least, last
