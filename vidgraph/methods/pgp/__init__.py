"""Parametric graph partitioning (Yu et al. 2015), as Le et al. (2016) use it.

========================================  =====================================================
In Le et al.                              Here
========================================  =====================================================
Section 3, the geodesic distance          `features.geodesic.geodesic_weights`
Sections 3.1-3.2, 1D and 2D histograms    `features.geodesic.geodesic_histograms`
Equation 1, chi-square; the EMD after it  `features.geodesic.geodesic_histogram_distance`
Equation 2, the voting weight             `features.geodesic.cell_shares` times ``nearness``
Section 3.3, the spatial pyramid          `features.geodesic.cell_shares`
Section 4.2, the four features of PGP     `cues`
Section 4.2, the histogram as a fifth     `cues.geodesic`
Section 4.2, the mixture of Weibulls      `steps.score_cue`, `algorithms.weibull.fit_weibull`
Section 4.2, PGP itself                   `steps.partition`
========================================  =====================================================
"""
