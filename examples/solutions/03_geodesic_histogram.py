graph.set_edge_values("geodesic", vg.geodesic_histogram_distance(graph))
result = vg.segment(graph, distance="geodesic", n_segments=20)
print(vg.evaluate(result, vg.sample_truth(12))["acc"])
