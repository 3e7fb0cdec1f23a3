for cues in (["stt", "ltt", "abm", "stm"], ["stt", "aba", "sta"]):
    result = vg.segment(graph, "spectral", n_segments=8, cues=cues)
    print(cues, vg.evaluate(result, vg.sample_truth(12))["acc"])
