"""Spectral clustering on six affinities (Galasso et al. 2012), as Le et al. (2016) use it.

==========================================  ====================================
In Le et al.                                Here
==========================================  ====================================
Section 3, equations 1 and 2                `features.geodesic`
Section 4.1, short and long term temporal   `cues.stt`, `cues.ltt`
Spatio-temporal appearance and motion       `cues.sta`, `cues.stm`
Across-boundary appearance and motion       `cues.aba`, `cues.abm`
The histogram as a seventh, by chi-square   `cues.geodesic`
Combining the affinity matrices             `steps.combine`
Spectral clustering                         `steps.embed`, then `steps.cluster`
==========================================  ====================================
"""
