"""The command line keeps compiled code on disk. The library leaves JAX's settings to its user."""

import os

from platformdirs import user_cache_path


def use_disk_cache() -> None:
    """JAX reads these when it is imported. COGDIAG_CACHE_DIR moves the cache; empty, it is off."""
    folder = os.environ.get("COGDIAG_CACHE_DIR", str(user_cache_path("cogdiag")))
    if folder:
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", folder)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
