"""One condition's outcomes as tables. Each `_se` is a Monte Carlo standard error."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cogdiag.models.base import Reported
from cogdiag.studies import ranks
from cogdiag.studies.outcome import Outcome

LABELS = ["parameter", "name", "component"]


def mean_and_error(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis, which is the replication. One alone has no error to show."""
    count, mean = len(values), values.mean(0)
    return mean, values.std(0, ddof=1) / np.sqrt(count) if count > 1 else np.nan * mean


def share_and_error(events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error is Agresti and Coull's, so that ten out of ten doesn't pass for certainty."""
    adjusted = (events.sum(0) + 2) / (len(events) + 4)
    return events.mean(0), np.sqrt(adjusted * (1 - adjusted) / (len(events) + 4))


def root_and_error(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, error = mean_and_error(squares)
    return np.sqrt(mean), error / (2 * np.sqrt(np.where(mean > 0, mean, 1)))


def _columns(outcomes: Sequence[Outcome]) -> list[np.ndarray]:
    names = ("truth", "estimate", "lower", "upper")
    return [np.array([outcome.parameters[name] for outcome in outcomes]) for name in names]


def _performance(error: np.ndarray, squared: np.ndarray) -> dict[str, np.ndarray]:
    names = ("bias", "bias_se", "rmse", "rmse_se")
    return dict(zip(names, (*mean_and_error(error), *root_and_error(squared)), strict=True))


def recovery(outcomes: Sequence[Outcome], rows: Sequence[Reported]) -> pd.DataFrame:
    """A row for each parameter that has a true value. A missing interval covers nothing."""
    truth, estimate, lower, upper = _columns(outcomes)
    coverage, coverage_se = share_and_error((lower <= truth) & (truth <= upper))
    table = pd.DataFrame([row[:3] for row in rows], columns=LABELS).assign(
        **_performance(estimate - truth, (estimate - truth) ** 2),
        coverage=coverage,
        coverage_se=coverage_se,
        truth=truth.mean(0),
        no_interval=np.isnan(lower).sum(0),
        replications=len(outcomes),
    )
    return table[table["truth"].notna()]


def overview(outcomes: Sequence[Outcome], rows: Sequence[Reported]) -> pd.DataFrame:
    """Each kind of parameter, pooled within a replication first: its rows' errors are related."""
    truth, estimate, lower, upper = _columns(outcomes)
    error, covered = estimate - truth, (lower <= truth) & (truth <= upper)
    kinds = np.where(np.isnan(truth[0]), "", [row.parameter for row in rows])
    pooled = []
    for kind in dict.fromkeys(kinds[kinds != ""].tolist()):
        own = kinds == kind
        coverage, coverage_se = mean_and_error(covered[:, own].mean(1))
        if own.sum() == 1 or not coverage_se > 0:
            coverage_se = share_and_error(covered[:, own][:, 0])[1]
        figures = _performance(error[:, own].mean(1), (error[:, own] ** 2).mean(1))
        figures |= {"coverage": coverage, "coverage_se": coverage_se}
        pooled.append({"parameter": kind} | {k: float(v) for k, v in figures.items()})
    return pd.DataFrame(pooled)


def person_recovery(outcomes: Sequence[Outcome], first: Sequence[Outcome]) -> pd.DataFrame:
    """`difference` is the paired difference from the `first` model's results on the same data."""
    found = []
    for measure, name, _ in next(outcome for outcome in outcomes if not outcome.error).scores:
        own, other = (_series(each, measure, name) for each in (outcomes, first))
        summarise = root_and_error if measure == "rmse" else mean_and_error
        value, error = summarise(own[~np.isnan(own)])
        paired = np.sqrt(own) - np.sqrt(other) if measure == "rmse" else own - other
        paired = paired[~np.isnan(paired)]
        compared = outcomes is not first and len(paired)
        difference = mean_and_error(paired) if compared else (np.nan, np.nan)
        found.append((measure, name, *map(float, (value, error, *difference))))
    columns = ["measure", "name", "value", "value_se", "difference", "difference_se"]
    return pd.DataFrame(found, columns=columns)


def _series(outcomes: Sequence[Outcome], measure: str, name: str) -> np.ndarray:
    wanted = (measure, name)
    return np.array(
        [next((s[2] for s in each.scores if tuple(s[:2]) == wanted), np.nan) for each in outcomes]
    )


def convergence(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Every replication is one of converged, not converged and failed."""
    converged = np.array([not (outcome.error or outcome.problems) for outcome in outcomes])
    failed = sum(bool(outcome.error) for outcome in outcomes)
    rate, error = share_and_error(converged)
    row = {
        "replications": len(outcomes),
        "converged": converged.sum(),
        "not_converged": len(outcomes) - converged.sum() - failed,
        "failed": failed,
        "rate": rate,
        "rate_se": error,
    }
    return pd.DataFrame([row])


def replications(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "replication": number,
            "status": "failed" if each.error else "not converged" if each.problems else "converged",
            "min_ess": np.nan if each.min_ess is None else each.min_ess,
            **{
                f"{k}_seconds": each.seconds.get(k, np.nan)
                for k in ("compile", "estimate", "total")
            },
            "reason": each.error or " ".join(each.problems),
        }
        for number, each in enumerate(outcomes, 1)
    )


def calibration(outcomes: Sequence[Outcome], rows: Sequence[Reported]) -> pd.DataFrame:
    """A test of each distinct quantity: a slope that items share is tested once."""
    labels = [*(row[:3] for row in rows), ("log_likelihood", "", "")]
    table = np.array([outcome.ranks for outcome in outcomes], dtype=float).T
    truths = [*(column.round(10).tobytes() for column in _columns(outcomes)[0].T), b""]
    tested, seen = [], set()
    for label, column, truth in zip(labels, table, truths, strict=True):
        found = column[~np.isnan(column)].astype(int)
        if len(found) and truth not in seen:
            seen.add(truth)
            mean = (found.mean() + 0.5) / (ranks.RANKED_DRAWS + 1)
            tested.append((*label, mean, ranks.uniformity(found), found))
    return pd.DataFrame(tested, columns=[*LABELS, "mean_rank", "p_value", "ranks"])
