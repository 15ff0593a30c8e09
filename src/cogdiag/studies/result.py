"""The frozen result of a study."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cogdiag.data.folders import OutputDirectory
from cogdiag.data.labels import as_warnings, counted
from cogdiag.data.writing import write_table
from cogdiag.studies import ranks, tables
from cogdiag.studies.plan import Plan, Task
from cogdiag.studies.sample_size import answerable, check_targets, smallest_sample
from cogdiag.studies.store import SUMMARY, TABLES, Store

_RECOVERY = ["persons", "parameter", "name", "bias", "rmse", "coverage", "model", "component"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Tables with a row or more for each condition, which is a sample size and a fitted model.

    Every replication that gave estimates counts in them, converged or not: leaving out the hard
    data sets would flatter the design. A table that doesn't apply is empty.
    """

    plan: Plan
    recovery: pd.DataFrame
    overview: pd.DataFrame
    person_recovery: pd.DataFrame
    convergence: pd.DataFrame
    replications: pd.DataFrame
    calibration: pd.DataFrame
    targets: Mapping[str, float]

    @classmethod
    def collect(
        cls,
        plan: Plan,
        store: Store,
        sizes: Sequence[int],
        count: int,
        targets: Mapping[str, float],
    ) -> Study:
        parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
        for persons in sizes:
            for name, label, table in _tables_at(plan, store, persons, count):
                parts[name].append(table.assign(persons=persons, model=label))
        found = {name: _joined(name, each) for name, each in parts.items()}
        if len(tested := found["calibration"]):
            adjusted = ranks.holm(tested["p_value"].to_numpy())
            tested.insert(tested.shape[1] - 1, "p_adjusted", adjusted)
        return cls(plan, **found, targets=dict(targets))

    @property
    def calibrated(self) -> bool | None:
        """Whether every replication gave ranks, and they pass. None for a recovery study."""
        if self.plan.kind != "calibration":
            return None
        if self.convergence["failed"].any():
            return False
        return bool((self.calibration["p_adjusted"] > ranks.LEVEL).all())

    @property
    def usable(self) -> bool:
        """Whether every condition gave results, and a calibration passed."""
        each = self.convergence
        return bool((each["failed"] < each["replications"]).all()) and self.calibrated is not False

    @property
    def notes(self) -> list[str]:
        truth, given = self.plan.truth, ", ".join(self.plan.truth.values)
        origin = "Each replication draws its true parameters from the prior"
        origin += f", except for {given}." if given else "."
        found = ["The true parameters are the fit's estimates." if truth.whole else origin]
        if truth.booklets is not None:
            found.append(f"{1 - truth.booklets.mean():.0%} of the cells are missing by design.")
        if len(self.plan.models) > 1:
            found.append(
                "Competing models are judged on the quantities whose names the true model shares. "
                f"A difference is from {truth.model.name}, on the same data."
            )
        return found

    @property
    def warnings(self) -> list[str]:
        runs, found = self.replications, list(self.plan.truth.warnings)
        whole = counted(len(runs), "replication")
        failures = Counter(runs["reason"][runs["status"] == "failed"])
        if failures:
            found.append(
                f"{failures.total():,} of {whole} failed and gave no estimates, so the figures "
                f"rest on the others. The commonest reason: {failures.most_common(1)[0][0]}"
            )
        if doubtful := int((runs["status"] == "not converged").sum()):
            found.append(
                f"{doubtful:,} of {whole} did not converge. Their estimates count in the figures; "
                "the table of replications gives each one's reason."
            )
        if "no_interval" in self.recovery and (lacking := self.recovery["no_interval"].sum()):
            found.append(
                f"{counted(lacking, 'estimate')} had no interval, as on a boundary. Each counts as "
                "a miss in the coverage."
            )
        return found

    def smallest_sample(self, targets: Mapping[str, float]) -> pd.DataFrame:
        """The smallest sample size studied that meets each target, for each model.

        A target names a parameter or a trait and the largest RMSE allowed, or one of "mastery",
        "profile" and "strategy" and the least accuracy: `{"guessing": 0.05, "profile": 0.8}`.
        """
        check_targets(targets, answerable(self.recovery, self.person_recovery))
        return smallest_sample(self.recovery, self.person_recovery, self.convergence, targets)

    @property
    def sample_size(self) -> pd.DataFrame:
        """`smallest_sample` for the targets that the study was given."""
        return smallest_sample(self.recovery, self.person_recovery, self.convergence, self.targets)

    def summary(self) -> dict[str, Any]:
        """What study.json holds."""
        plan, counts = self.plan, self.convergence
        return {
            "kind": plan.kind,
            "truth": plan.truth.model.name,
            "models": list(plan.models),
            "method": plan.method,
            "seed": plan.seed,
            "persons": counts["persons"].unique().tolist(),
            "replications": int(counts["replications"].iloc[0]),
            **{name: int(counts[name].sum()) for name in ("converged", "not_converged", "failed")},
            "calibrated": self.calibrated,
            "warnings": self.warnings,
            "notes": self.notes,
        }

    def write(self, folder: str | Path, *, force: bool = False) -> None:
        """Write study.json and each table that applies. `force` replaces a previous study's."""
        with OutputDirectory(Path(folder), "study", force).stage() as staging:
            for name in (*TABLES, "sample_size"):
                table = getattr(self, name)
                if "ranks" in table:
                    ranks = [" ".join(map(str, each)) for each in table["ranks"]]
                    table = table.assign(ranks=ranks)
                if len(table):
                    write_table(table, staging / f"{name}.csv")
            text = json.dumps(self.summary(), indent=2, ensure_ascii=False)
            (staging / SUMMARY).write_text(text + "\n", encoding="utf-8")

    def headline(self) -> str:
        about = self.summary()
        method = "NUTS" if self.plan.method == "nuts" else "maximum likelihood"
        return (
            f"{about['kind'].capitalize()} study of {about['truth']} by {method}: "
            f"{counted(len(self.convergence), 'condition')} × "
            f"{counted(about['replications'], 'replication')}"
        )

    def verdict(self) -> str:
        """A calibration's result in words; empty for a recovery study."""
        if self.calibrated is None:
            return ""
        if self.convergence["failed"].any():
            return "Calibration FAILS: some replications gave no ranks."
        adjusted = self.calibration["p_adjusted"]
        return (
            f"Calibration {'passes' if self.calibrated else 'FAILS'}: "
            f"{(adjusted <= ranks.LEVEL).sum()} of {len(adjusted)} quantities have ranks that are "
            f"not uniform, and the smallest adjusted p-value is {adjusted.min():.2g}."
        )

    def __repr__(self) -> str:
        lines = [self.headline(), self.verdict(), *as_warnings(self.warnings)]
        return "\n".join(filter(None, lines))


def _tables_at(
    plan: Plan, store: Store, persons: int, count: int
) -> list[tuple[str, str, pd.DataFrame]]:
    found, first = [], None
    for m, (label, model) in enumerate(plan.models.items()):
        outcomes = [store.get(Task(persons, m, r)) for r in range(1, count + 1)]
        first = first or outcomes
        rows = model.adapt_to_sample_size(persons, plan.method).reported(plan.method)
        made = {
            "convergence": tables.convergence(outcomes),
            "replications": tables.replications(outcomes),
        }
        if results := [outcome for outcome in outcomes if not outcome.error]:
            made["recovery"] = tables.recovery(results, rows)
            made["overview"] = tables.overview(results, rows)
            made["person_recovery"] = tables.person_recovery(outcomes, first)
            if plan.kind == "calibration":
                made["calibration"] = tables.calibration(results, rows)
        found += [(name, label, table) for name, table in made.items() if len(table)]
    return found


def _joined(name: str, parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)
    leading = _RECOVERY if name == "recovery" else ["persons", "model"]
    return table[[*leading, *(column for column in table if column not in leading)]]
