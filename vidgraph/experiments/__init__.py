"""Benchmarks, comparisons and the papers' presets."""
