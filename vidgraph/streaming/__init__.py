"""Long video: windows, checkpoints, and the hierarchy over them."""
