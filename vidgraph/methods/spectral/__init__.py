"""Spectral clustering on six affinities (Galasso et al. 2012), as Le et al. (2016) use it.

Le et al.'s section 4.1 is here: `cues` has the six features and their seventh, and `steps`
combines, embeds and clusters. Their equations 1 and 2 are in `features.geodesic`.
"""
