"""Plots, HTML pages and terminal tables."""

import lazy_loader

# `cogdiag.plots` is this attribute. Terminal output must not wait for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["plots"])
