truth = vg.sample_truth(16) - 1
print(vg.evaluate_masks(vg.propagate(first.graph, {0: truth[0]}), truth))
