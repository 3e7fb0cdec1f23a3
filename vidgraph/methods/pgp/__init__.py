"""Parametric graph partitioning (Yu et al. 2015), as Le et al. (2016) use it."""
