"""Overlays, plots and the explorer page."""
