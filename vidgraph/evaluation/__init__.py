"""Metrics and data-set readers."""
