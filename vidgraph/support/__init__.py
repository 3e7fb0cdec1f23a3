"""Plumbing that every layer shares: errors, checks, limits, threads and safe writes."""
