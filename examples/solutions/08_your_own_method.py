count = comparison.results["short-edges"].n_segments
print(vg.compare(graph, ["short-edges", "agglomerative"], count, vg.sample_truth(12)))
