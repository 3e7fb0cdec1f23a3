"""Functions from a graph to node values, edge values and edge sets."""
