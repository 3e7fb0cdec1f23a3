# Temporal edges mostly join a patch to itself a frame later, so their distances are smaller.
for kind in ("spatial", "temporal"):
    print(kind, vg.fit_weibull(graph.edge_values("color", kind)).threshold)
