"""What a study asks, as plain text that a folder can keep and a distant worker can read."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

import cogdiag
from cogdiag.errors import CogdiagError
from cogdiag.models import registry
from cogdiag.models.base import Method, Model
from cogdiag.studies.simulation import Truth

Kind = Literal["recovery", "calibration"]


class Task(NamedTuple):
    """One replication of one condition. `model` is a position among the plan's models."""

    persons: int
    model: int
    replication: int


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides a task's outcome. It holds nothing about any real person's answers.

    Sample sizes and the number of replications are not part of it, so a study can grow.
    """

    kind: Kind
    truth: Truth
    models: dict[str, Model]
    method: Method
    chains: int
    draws: int | None
    seed: int

    def generators(self, task: Task) -> tuple[np.random.Generator, np.random.Generator]:
        """For the data, which competing models share, and for the fit."""
        key = (task.persons, task.replication)
        data, fit = (
            np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(*key, stream)))
            for stream in (0, 1 + task.model)
        )
        return data, fit

    @cached_property
    def text(self) -> str:
        truth = self.truth
        booklets = None if truth.booklets is None else truth.booklets.astype(int).tolist()
        return json.dumps(
            {
                "version": cogdiag.__version__,
                "kind": self.kind,
                "truth": [_plain(truth.model), truth.whole, truth.method],
                "parameters": {k: np.asarray(v).tolist() for k, v in sorted(truth.values.items())},
                "booklets": booklets,
                "models": [[label, _plain(model)] for label, model in self.models.items()],
                **{name: getattr(self, name) for name in _SETTINGS},
            }
        )

    @classmethod
    def parse(cls, text: str) -> Plan:
        plain = json.loads(text)
        if plain["version"] != cogdiag.__version__:
            raise CogdiagError(
                f"a worker has cogdiag {cogdiag.__version__}, and the study was started with "
                f"{plain['version']}. Install the same version everywhere."
            )
        model, whole, method = plain["truth"]
        values = {name: np.array(value) for name, value in plain["parameters"].items()}
        booklets = plain["booklets"] and np.array(plain["booklets"], dtype=bool)
        return cls(
            plain["kind"],
            Truth(_built(model), values, whole, method, booklets),
            {label: _built(each) for label, each in plain["models"]},
            *(plain[name] for name in _SETTINGS),
        )


_SETTINGS = ("method", "chains", "draws", "seed")


def _plain(model: Model) -> list[Any]:
    return [model.name, registry.to_plain(model.options())]


def _built(plain: list[Any]) -> Model:
    return registry.build_model(plain[0], registry.from_plain(plain[1]))
