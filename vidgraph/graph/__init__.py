"""The video graph: its arrays, its pixels, and its ways in and out."""
