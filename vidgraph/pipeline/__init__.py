"""Batches and the demo."""
