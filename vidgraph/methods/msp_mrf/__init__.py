"""The multi-cue structure-preserving MRF (Yi and Pavlovic 2015)."""
