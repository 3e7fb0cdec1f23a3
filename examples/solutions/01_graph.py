node = graph.node_at(0, 58, 150)
print((graph.edges_of("temporal") == node).any(axis=1).sum(), "temporal edges")
print("(dx, dy) in pixels a frame:", graph.node_values("flow")[node])
