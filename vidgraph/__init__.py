"""Unsupervised video segmentation on an explicit spatio-temporal superpixel graph."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi and load on first use, which keeps the import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
