"""A graph of instances in, tracks and lineages out."""
