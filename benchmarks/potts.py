"""The two Potts solvers on the problems that `msp-mrf` poses on Chen.

python benchmarks/potts.py DATA_DIR
"""

import sys
import time
from pathlib import Path
from unittest import mock

import vidgraph as vg
from vidgraph.methods.msp_mrf import method as msp_mrf
from vidgraph.support.spreadsheets import markdown

rows = []
for clip in vg.read_dataset("chen", Path(sys.argv[1], "chen"), clips=["bus", "soccer"]):
    graph = vg.build_graph(clip.video, 100)
    for threshold in (0.8, 0.6):
        with mock.patch.object(msp_mrf, "minimize_potts", wraps=vg.minimize_potts) as spy:
            vg.segment(graph, "msp-mrf", n_labels=150, threshold=threshold)
        row = {"clip": clip.name, "edges": len(spy.call_args.args[1])}
        for solver in ("maxflow", "gco"):
            start = time.perf_counter()
            found = vg.minimize_potts(*spy.call_args.args, solver=solver)
            row |= {
                f"{solver} (s)": time.perf_counter() - start,
                f"{solver} energy": found.energies[-1],
            }
        rows.append(row)
print(markdown(rows))
