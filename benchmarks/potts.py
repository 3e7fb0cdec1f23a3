"""The MRF's moves beside plain expansion of every label over the whole graph, on Chen.

python benchmarks/potts.py DATA_DIR
"""

import sys
import time
from pathlib import Path
from unittest import mock

import vidgraph as vg
from vidgraph.methods.msp_mrf import method, steps
from vidgraph.support.spreadsheets import markdown

rows = []
for clip in vg.read_dataset("chen", Path(sys.argv[1], "chen"), clips=["bus", "soccer"]):
    graph = vg.build_graph(clip.video, **vg.MSPMRF.graph_options)
    for threshold in (0.8, 0.7):
        with mock.patch.object(method, "infer", wraps=steps.infer) as spy:
            vg.segment(graph, "msp-mrf", n_labels=150, threshold=threshold)
        likelihood, psi = spy.call_args.args
        problem = 1 - likelihood.toarray(), psi.pairs, psi.affinity
        row = {"clip": clip.name, "edges": len(psi.pairs)}
        for solver in ("ours", "maxflow", "gco"):
            start = time.perf_counter()
            if solver == "ours":
                found = steps.infer(likelihood, psi)
            else:
                found = vg.minimize_potts(*problem, solver=solver)
            row |= {
                f"{solver} (s)": time.perf_counter() - start,
                f"{solver} energy": found.energies[-1],
            }
        rows.append(row)
print(markdown(rows))
