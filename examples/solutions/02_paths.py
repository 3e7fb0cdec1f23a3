# Every further step adds to a sum, but the highest wall stays much the same.
for count in (100, 1600):
    graph = vg.build_graph(vg.sample_clip(1), count)
    source, target = graph.node_at(0, 15, 20), graph.node_at(0, 58, 160)
    for metric in ("geodesic", "minimax"):
        print(
            count,
            metric,
            vg.distances_from(graph, source, weight="boundary", metric=metric)[target],
        )
