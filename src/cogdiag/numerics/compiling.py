"""Compile a JAX function once per shape, in float64, and keep count of the time that it takes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, dataclass_transform

import jax
import numpy as np

_OPTIONS: dict[str, Any] = {"xla_backend_optimization_level": 1, "xla_cpu_prefer_vector_width": 512}
"""On a CPU the level compiles a sixth sooner than the default, and runs as fast. The width makes
exponentials quicker where there are such registers, and elsewhere does nothing."""

_waited = threading.local()


def compile_seconds() -> float:
    """How long this thread has waited for compilation so far."""
    return getattr(_waited, "seconds", 0.0)


@contextmanager
def counted_as_compiling() -> Iterator[None]:
    before, began = compile_seconds(), time.perf_counter()
    try:
        yield
    finally:
        _waited.seconds = before + time.perf_counter() - began


@contextmanager
def _full_precision() -> Iterator[None]:
    # Both settings hold for this thread alone. GPUs would otherwise multiply float32 matrices
    # with ten bits of mantissa.
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def on_device(tree: Any) -> Any:
    """Move arrays that many calls will read to the device, once."""
    with _full_precision():
        return jax.device_put(tree)


class compiled:
    """Decorates a function of array trees. Calls take and return NumPy arrays."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._jitted = jax.jit(function)
        self._executable = lru_cache(maxsize=32)(self._compile)
        self.__doc__ = function.__doc__

    def _compile(self, structure: Any, shapes: tuple[Any, ...]) -> Any:
        arguments = structure.unflatten([jax.ShapeDtypeStruct(*shape) for shape in shapes])
        with counted_as_compiling(), _full_precision():
            return self._jitted.lower(*arguments).compile(_OPTIONS)

    def prepare(self, *arguments: Any) -> Callable[..., Any]:
        """The function, compiled for arguments shaped like these."""
        leaves, structure = jax.tree.flatten(arguments)
        shapes: Any = tuple((np.shape(x), getattr(x, "dtype", type(x))) for x in leaves)
        executable = self._executable(structure, shapes)

        def call(*arguments: Any) -> Any:
            with _full_precision():
                return jax.tree.map(np.asarray, executable(*arguments))

        return call

    def __call__(self, *arguments: Any) -> Any:
        return self.prepare(*arguments)(*arguments)


def static() -> Any:
    """Marks a field of an `array_tree` that shapes the compiled code: it must be hashable."""
    return field(metadata={"static": True})


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
def array_tree[T](cls: type[T]) -> type[T]:
    """Makes a frozen record that compiled functions take as an argument."""
    return jax.tree_util.register_dataclass(dataclass(frozen=True, eq=False)(cls))
