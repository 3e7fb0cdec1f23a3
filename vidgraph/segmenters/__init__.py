"""The segmenter contract, the registry, results, and one module per method."""
