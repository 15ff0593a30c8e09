"""Chains that move in parallel threads, and share a metric and a step size."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from cogdiag.inference.metric import Metric, rounding
from cogdiag.inference.target import Density
from cogdiag.inference.transitions import LONGEST_RUN, STATISTICS, Chain, Run, advance
from cogdiag.numerics.compiling import compile_seconds, on_device
from cogdiag.numerics.threads import get_cpu_count

_SECONDS_PER_CALL = 0.3
_UNKNOWN = -1e12
"""The log density of a chain that has not met its density yet. Its first transition then moves
for certain and learns the true value, which saves compiling the density a second time."""


@dataclass(frozen=True)
class Draws:
    """(chain, draw, ·) item-side positions, and (chain, draw) statistics."""

    positions: np.ndarray
    statistics: dict[str, np.ndarray]

    def __len__(self) -> int:
        return self.positions.shape[1]

    def __add__(self, later: Draws) -> Draws:
        both = {k: np.hstack([v, later.statistics[k]]) for k, v in self.statistics.items()}
        return Draws(np.hstack([self.positions, later.positions]), both)


def _first_step(coordinates: int) -> np.float64:
    return np.float64(coordinates**-0.25)


class Chains:
    """Results depend on the seed alone: not on the threads, nor on how runs are cut into calls."""

    def __init__(
        self, starts: np.ndarray, size: int, metric: Metric, rng: np.random.Generator
    ) -> None:
        self.size, self.metric = size, metric
        self.seconds = 0.0
        self._recent: list[Run] = []
        zero, step_size = np.zeros(starts.shape[1]), _first_step(starts.shape[1])
        keys = rng.integers(2**32, size=(len(starts), 2), dtype=np.uint32)
        self._chains = [
            Chain(key, np.uint32(0), x, zero, _UNKNOWN, zero, step_size, np.stack([zero] * 4))
            for key, x in zip(keys, starts, strict=True)
        ]
        self._pace = 1

    def follow(self, density: Density) -> None:
        """Sample from this density from now on."""
        self._density = density
        self._chains = [chain._replace(log_density=np.float64(_UNKNOWN)) for chain in self._chains]
        arguments = self._arguments(self._chains[0], np.zeros(1), 0.8)
        self._advance = advance.prepare(density, self.metric, *arguments)

    def _arguments(self, chain: Chain, gains: np.ndarray, aim: float) -> tuple[object, ...]:
        padded = np.resize(gains, LONGEST_RUN)
        return chain, np.zeros(self.size, bool), padded, np.float64(aim), np.int64(len(gains))

    def run(
        self, length: int, report: Callable[[int, int], None], aim: float | None = None
    ) -> Draws:
        """Make `length` transitions in each chain; with an `aim`, tune the step size to it."""
        began = time.perf_counter()
        report(0, length)
        gains = (2.5 * (np.arange(length) + 2.0) ** -0.7) * (aim is not None)
        done, stop, metric = [0] * len(self._chains), threading.Event(), on_device(self.metric)

        def move(c: int) -> Run:
            runs = []
            while done[c] < length and not stop.is_set():
                now, called = gains[done[c] : done[c] + self._pace], time.perf_counter()
                arguments = self._arguments(self._chains[c], now, aim or 0.0)
                self._chains[c], run = self._advance(self._density, metric, *arguments)
                runs.append([part[: len(now)] for part in run])
                done[c] += len(now)
                # Short calls let Ctrl-C and the progress bar in.
                rate = len(now) / (time.perf_counter() - called)
                self._pace = int(np.clip(rate * _SECONDS_PER_CALL, 1, LONGEST_RUN))
            return Run(*map(np.concatenate, zip(*runs, strict=True)))

        with ThreadPoolExecutor(min(len(done), get_cpu_count())) as pool:
            try:
                futures = [pool.submit(move, c) for c in range(len(done))]
                while wait(futures, timeout=0.1).not_done:
                    report(sum(done) // len(done), length)
            finally:
                stop.set()
        runs = [future.result() for future in futures]
        self._recent += runs
        draws = self._draws(runs)
        if aim is not None:
            # The median keeps one chain in a tight corner from slowing all.
            tuned = np.log(draws.statistics["step_size"][:, length // 3 :]).mean(1)
            self._chains = [c._replace(step_size=np.exp(np.median(tuned))) for c in self._chains]
        self.seconds += time.perf_counter() - began
        return draws

    def no_draws(self) -> Draws:
        empty = np.empty((len(self._chains), 0, self.size))
        return Draws(empty, dict.fromkeys(STATISTICS, empty[..., 0]))

    def _draws(self, runs: list[Run]) -> Draws:
        u, dense = np.stack([run.u for run in runs]), len(self.metric.factor)
        rest = u[..., dense:] * self.metric.scale[: self.size - dense]
        moves = np.concatenate([u[..., :dense] @ self.metric.factor.T, rest], axis=-1)
        origins = np.stack([chain.origin[: self.size] for chain in self._chains])
        statistics = np.stack([run.statistics for run in runs]).transpose(2, 0, 1)
        return Draws(origins[:, None] + moves, dict(zip(STATISTICS, statistics, strict=True)))

    def forget(self) -> None:
        """Leave the transitions so far out of the next `reshape`."""
        self._recent = []
        self._chains = [chain._replace(moments=0 * chain.moments) for chain in self._chains]

    def reshape(self) -> None:
        """Improve the metric from the transitions since it last changed.

        Each chain is centred on its own mean, so that chains in different modes don't widen it.
        """
        began, count, dense = time.perf_counter(), len(self._chains), len(self.metric.factor)
        u, gradient = (
            np.stack([np.vstack([run[i] for run in self._recent[c::count]]) for c in range(count)])
            for i in range(2)
        )
        moments = np.stack([chain.moments for chain in self._chains]) / u.shape[1]
        variances = np.maximum(moments[:, 2:] - moments[:, :2] ** 2, 0).mean(0)
        u, gradient = (
            np.vstack((v - v.mean(1, keepdims=True))[..., :dense]) for v in (u, gradient)
        )
        change = rounding(u, gradient, variances)
        self._adopt(self.metric.then(change), change.transposed())
        self.seconds += time.perf_counter() - began

    def remeasure(self) -> None:
        """Replace the metric by the mean curvature where the chains now stand."""
        began = time.perf_counter() - compile_seconds()
        positions = [chain.origin + self.metric(chain.u) for chain in self._chains[:4]]
        metric = Metric.at(self._density, positions, self.size)
        change = Metric(
            np.linalg.solve(self.metric.factor, metric.factor), metric.scale / self.metric.scale
        )
        self._adopt(metric, change.transposed())
        self._chains = [c._replace(step_size=_first_step(len(c.u))) for c in self._chains]
        self.seconds += time.perf_counter() - compile_seconds() - began

    def _adopt(self, metric: Metric, of_gradients: Metric) -> None:
        self._chains = [
            chain._replace(
                origin=chain.origin + self.metric(chain.u),
                u=0 * chain.u,
                gradient=of_gradients(chain.gradient),
            )
            for chain in self._chains
        ]
        self.metric = metric
        self.forget()
