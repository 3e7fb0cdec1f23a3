"""Link per-frame instance masks into tracks and lineages."""
