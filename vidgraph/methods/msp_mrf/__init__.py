"""The multi-cue structure-preserving MRF (Yi and Pavlovic 2015).

==========================================  ===================================================
In the paper                                Here
==========================================  ===================================================
Equations 1-5, the energy                   `steps.infer`
Equations 6-8, node potentials              `steps.label_likelihood`, `steps.node_potentials`
Equations 9, 14 and 15, edge potentials     `steps.mean_of_channels`, `steps.edge_potentials`
Equation 10 and Algorithm 1, boundary       `cues.boundary`, `pairs.minimax_path_weights`
Equations 11 and 17, colour                 `cues.color`
Equation 12, optical flow                   `cues.flow`
Equation 13, texture                        `cues.texture`, `vidgraph.cues.words`
Equation 16, trajectories                   `cues.trajectory`
Section 3.2, the label set                  ``MSPMRF.data``, by default `methods.gbh`
Section 3.1, the edge set                   `pairs`
Section 3.5, levels from the threshold      ``MSPMRF.threshold``, ``method._Levels``
Section 4.5, the hybrid                     ``MSPMRF.hybrid``, ``method._Levels``
==========================================  ===================================================
"""
