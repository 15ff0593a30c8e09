"""Maximisers for plain NumPy callables: Newton, L-BFGS and accelerated EM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ValueAndGradient = Callable[[np.ndarray], tuple[float, np.ndarray]]

MAX_ITERATIONS = 3000


@dataclass(frozen=True)
class Optimum:
    position: np.ndarray
    value: float
    converged: bool


def newton(
    evaluate: Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]],
    start: np.ndarray,
    *,
    tolerance: float = 1e-10,
    max_iterations: int = 100,
) -> Optimum:
    """Maximise by Newton steps, halved until they gain.

    `evaluate` gives the value, the gradient and a positive semi-definite information matrix.
    It has converged when a full step promises less than `tolerance`.
    """
    position = np.asarray(start, dtype=float)
    value, gradient, information = evaluate(position)
    for _ in range(max_iterations):
        step = np.linalg.lstsq(information, gradient)[0]
        if gradient @ step < 2 * tolerance:
            return Optimum(position, value, True)
        rounding = 1e-13 * abs(value)
        for _ in range(40):
            trial = evaluate(position + step)
            if trial[0] >= value - rounding:
                break
            step = step / 2
        else:
            return Optimum(position, value, False)
        position = position + step
        value, gradient, information = trial
    return Optimum(position, value, False)


def lbfgs(
    value_and_gradient: ValueAndGradient,
    start: np.ndarray,
    *,
    tolerance: float = 1e-9,
    max_iterations: int = MAX_ITERATIONS,
) -> Optimum:
    """Maximise by L-BFGS, until an iteration gains less than `tolerance`."""
    from scipy.optimize import minimize

    scale = max(abs(value_and_gradient(start)[0]), 1.0)

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = value_and_gradient(position)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return -value, -gradient
        # A finite wall makes the line search back off; it would give up at a NaN.
        return 10 * scale, np.zeros_like(position)

    options = {"maxiter": max_iterations, "ftol": tolerance / scale, "gtol": 1e-7, "maxcor": 30}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    is_finite = bool(found.fun < 10 * scale)
    return Optimum(
        found.x, -float(found.fun) if is_finite else -np.inf, is_finite and found.success
    )


def squarem(
    step: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    *,
    tolerance: float,
    max_iterations: int = MAX_ITERATIONS,
) -> Optimum:
    """Maximise over probabilities by EM, with Varadhan and Roland's squared extrapolation.

    `step` gives the value at a vector, and the next vector. An iteration takes two steps, leaps
    along them and takes a third, and keeps the leap only if it gains. It has converged when an
    iteration gains less than `tolerance`.
    """
    here, (value, first), reach = start, step(start), 4.0
    for iteration in range(max_iterations):
        plain, second = step(first)
        move, bend = first - here, second - 2 * first + here
        length = np.clip(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-300), 1, reach)
        # A probability thrown close to 0 or 1 would take EM an age to bring back.
        leap = np.clip(here + 2 * length * move + length**2 * bend, second / 10, 0.9 + second / 10)
        before, here = value, step(leap)[1]
        value, first = step(here)
        if value >= plain:
            reach *= 4 if length == reach else 1
        else:
            here, (value, first), reach = second, step(second), max(length / 4, 1)
        if iteration and value - before < tolerance:
            return Optimum(first, value, True)
    return Optimum(first, value, False)
