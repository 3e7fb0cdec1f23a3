"""The measurements behind the manual's figures. Run ``python -m benchmarks --help`` in a clone."""
