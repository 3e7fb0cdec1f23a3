"""Mathematics on arrays and any weighted graph, with no idea of video."""
