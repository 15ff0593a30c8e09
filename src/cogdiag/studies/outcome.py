"""What is kept of one replication."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Outcome:
    """`error` says why there is no result; `problems` why a result can't be trusted.

    `parameters` holds columns (truth, estimate, lower, upper) over the fitted model's reported
    rows, `scores` holds (measure, name, value) for the persons, and `ranks` the ranks of the
    true values among posterior draws, with None for a value that the model fixes.
    """

    error: str = ""
    problems: list[str] = field(default_factory=list)
    min_ess: float | None = None
    parameters: dict[str, list[float]] = field(default_factory=dict)
    scores: list[tuple[str, str, float]] = field(default_factory=list)
    ranks: list[int | None] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def parse(cls, text: str) -> Outcome:
        return cls(**json.loads(text))
