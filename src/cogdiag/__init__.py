"""Which mental operations make an item hard, and which of them each examinee has mastered."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that `cogdiag --help` doesn't wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
