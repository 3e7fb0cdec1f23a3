"""From seeds on nodes, or strokes on frames, to a class for every node."""
