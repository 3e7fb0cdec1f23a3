# With 0 the noise stays. With too much, whole objects are cheaper to drop than to cut out.
for factor in (0, 1, 10, 100, 1000):
    labels = vg.minimize_potts(noisy, graph.edges, factor * graph.edge_values("affinity")).labels
    print(factor, (labels == shares.argmax(axis=1)).mean())
