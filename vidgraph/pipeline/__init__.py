"""Whole jobs: writing results, long video, batches, benchmarks and the demo."""
