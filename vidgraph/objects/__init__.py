"""Results with a background: objects that are found, marked or tracked."""
