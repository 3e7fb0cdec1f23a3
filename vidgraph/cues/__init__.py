"""Per-pixel evidence: contours, flow, superpixels, trajectories and visual words."""
