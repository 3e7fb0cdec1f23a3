"""Spectral clustering on six affinities (Galasso et al. 2012)."""
