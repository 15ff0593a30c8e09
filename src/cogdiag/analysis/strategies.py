"""Who uses which strategy, what they master, and how well they do.

Each draw takes every person's traits and profile from their posterior, and weights the persons by
the Bayesian bootstrap. So an interval covers both the doubt about who belongs to a group and the
chance of which persons were tested.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogdiag.analysis.sample import Sample, seeded
from cogdiag.analysis.wording import as_text
from cogdiag.core.convergence import distrust
from cogdiag.data.labels import as_warnings
from cogdiag.errors import InputError
from cogdiag.fitting.request import whole_number
from cogdiag.fitting.result import Fit, require_fit
from cogdiag.models.classification.columns import strategy_of
from cogdiag.models.classification.model import Classification
from cogdiag.models.classification.process import strategy_names
from cogdiag.models.classification.structure import profile_number
from cogdiag.numerics.intervals import TAILS
from cogdiag.persons.table import UNTRUSTED

MOST_PROFILES = 16
_ASSOCIATION = (
    "Groups are compared as they are found: a gap doesn't show that teaching an attribute or a "
    "strategy would raise scores."
)


@dataclass(frozen=True, eq=False, repr=False)
class Strategies:
    """All tables but `groups` have the columns `estimate`, `sd`, `lower` and `upper` (95%).

    `groups`: persons classified by their posterior means, with the mean and SD of those means.
    `shares`: the share of persons who use each strategy.
    `traits`, `mastery`: each strategy's mean traits, and share of masters of each attribute.
    `profiles`: each strategy's share of the commonest profiles, and its `persons` classified so.
    `performance`: each strategy's proportion of right answers, and its `probability_best`.
    `attributes`: see `performance_by_attribute`.
    """

    groups: pd.DataFrame
    shares: pd.DataFrame
    traits: pd.DataFrame
    mastery: pd.DataFrame
    profiles: pd.DataFrame
    performance: pd.DataFrame
    attributes: pd.DataFrame
    notes: list[str]
    warnings: list[str]

    def __repr__(self) -> str:
        tables = {
            "Strategies by posterior means": self.groups,
            "Proportion right by strategy": self.performance,
            "Proportion right by attribute mastered": self.attributes,
        }
        shown = [f"{title}\n{as_text(table)}" for title, table in tables.items()]
        return "\n".join([*shown, *self.notes, *as_warnings(self.warnings)])


class _Draw(NamedTuple):
    traits: np.ndarray
    mastered: np.ndarray
    score: np.ndarray
    weights: np.ndarray

    def means(self, members: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(groups, ·) means of (n, ·) values over (n, groups) members; NaN for an empty group."""
        weights = members.T * self.weights
        totals = weights.sum(1, keepdims=True)
        return weights @ values / np.where(totals > 0, totals, np.nan)


def _draws(sample: Sample, count: int, rng: np.random.Generator) -> Iterator[_Draw]:
    responses = sample.data.responses
    score = ((responses == 1).sum(1) / (responses >= 0).sum(1))[:, None]
    for _, states in sample.states(whole_number("draws", count, 20, 10_000), rng):
        yield _Draw(states["traits"], states["profile"], score, rng.exponential(size=len(score)))


def _summarise(draws: np.ndarray, labels: dict[str, list[str]]) -> pd.DataFrame:
    """A row per combination of labels. A group that is mostly empty gets no figures."""
    flat = draws.reshape(len(draws), -1)
    flat = np.where(np.isnan(flat).mean(0) > 0.5, np.nan, flat)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        lower, upper = np.nanquantile(flat, TAILS, axis=0)
        columns = {"estimate": np.nanmean(flat, 0), "sd": np.nanstd(flat, 0, ddof=1)}
    index = pd.MultiIndex.from_product(list(labels.values()), names=list(labels))
    return pd.DataFrame(columns | {"lower": lower, "upper": upper}, index=index).reset_index()


def _chance_highest(draws: np.ndarray) -> np.ndarray:
    """How often each column is the highest; ties share the credit."""
    known = np.nan_to_num(draws, nan=-np.inf)
    highest = known == known.max(1, keepdims=True)
    return (highest / highest.sum(1, keepdims=True)).mean(0)


def _by_attribute(draw: _Draw) -> np.ndarray:
    """(K, 2): the scores of masters and of the others."""
    return np.hstack([draw.means(side, draw.score) for side in (draw.mastered, ~draw.mastered)])


def _attribute_table(fit: Fit, model: Classification, scores: np.ndarray) -> pd.DataFrame:
    labels, gaps = {"attribute": list(model.attributes)}, scores[..., 0] - scores[..., 1]
    table = _summarise(gaps, labels)
    for side, name in enumerate(("masters", "others")):
        table.insert(1 + side, name, _summarise(scores[..., side], labels)["estimate"])
    marks = fit.persons()[[f"{name}_rests_on_prior" for name in model.attributes]]
    return table.assign(
        probability_largest=_chance_highest(gaps), rests_on_prior=marks.mean().to_numpy()
    )


def _classification(fit: Fit, purpose: str) -> Classification:
    require_fit(fit).require_data(purpose)
    if not isinstance(fit.model, Classification):
        raise InputError(f"{fit.model.name} has no attributes, so its fit can't {purpose}.")
    return fit.model


def _flagged(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    return table if fit.converged else table.assign(flag=UNTRUSTED)


def performance_by_attribute(
    fit: Fit, *, draws: int = 400, persons: int | None = None, seed: int = 1
) -> pd.DataFrame:
    """Compare the accuracy of each attribute's masters with that of the other persons.

    Args:
        fit: A fit of any classification model, with its persons' data.
        draws: How many posterior draws of the persons' states to summarise.
        persons: Use at most this many persons, chosen at random. By default 500 to 5,000.
        seed: The same seed gives the same result.

    Returns:
        A row per attribute: the proportion of right answers among its `masters` and the `others`,
        the gap between them with its interval, the `probability_largest` of that gap, and the share
        of persons whose mastery of it `rests_on_prior`.
    """
    purpose, rng = "compare masters with others", seeded(seed)
    model, sample = _classification(fit, purpose), Sample.of(fit, purpose, persons, rng)
    scores = np.array([_by_attribute(draw) for draw in _draws(sample, draws, rng)])
    return _flagged(_attribute_table(fit, model, scores), fit)


def _groups(table: pd.DataFrame, names: list[str], traits: tuple[str, ...]) -> pd.DataFrame:
    grouped = table.groupby("strategy")
    columns = {"persons": grouped.size().reindex(names, fill_value=0)}
    for trait in traits:
        columns |= {trait: grouped[trait].mean(), f"{trait}_sd": grouped[trait].std()}
    return pd.DataFrame(columns, index=pd.Index(names, name="strategy")).reset_index()


def _by_strategy(draw: _Draw, count: int, profiles: np.ndarray) -> dict[str, np.ndarray]:
    members = strategy_of(draw.traits)[:, None] == np.arange(count)
    return {
        "shares": draw.weights @ members / draw.weights.sum(),
        "traits": draw.means(members, draw.traits),
        "mastery": draw.means(members, draw.mastered),
        "profiles": draw.means(members, profile_number(draw.mastered)[:, None] == profiles),
        "performance": draw.means(members, draw.score)[:, 0],
        "attributes": _by_attribute(draw),
    }


def strategies(
    fit: Fit, *, draws: int = 400, persons: int | None = None, seed: int = 1
) -> Strategies:
    """Compare the problem-solving strategies that times and fixations show.

    Speed above zero is impulsive, else reflective; engagement above zero is a scanner, else a
    focuser.

    Args:
        fit: A fit with times, fixations or both, with its persons' data.
        draws: How many posterior draws of the persons' states to summarise.
        persons: Use at most this many persons, chosen at random. By default 500 to 5,000.
        seed: The same seed gives the same result.

    Returns:
        The share, traits, mastery, profiles and performance of each strategy.
    """
    purpose, rng = "compare strategies", seeded(seed)
    model = _classification(fit, purpose)
    if not model.process:
        raise InputError(
            f"strategies come from times or fixations, and this {model.name} has neither. "
            "Fit jrt-dina or mj-dina."
        )
    names, table = strategy_names(model.process), fit.persons()
    commonest = sorted(table["profile"].value_counts().index[:MOST_PROFILES])
    numbers = np.array([int(label.strip("[]"), 2) for label in commonest])
    sample = Sample.of(fit, purpose, persons, rng)
    each = [_by_strategy(draw, len(names), numbers) for draw in _draws(sample, draws, rng)]
    drawn = {name: np.array([one[name] for one in each]) for name in each[0]}
    second = {
        "shares": {},
        "traits": {"trait": list(model.traits)},
        "mastery": {"attribute": list(model.attributes)},
        "profiles": {"profile": commonest},
        "performance": {},
    }
    tables = {k: _summarise(drawn[k], {"strategy": names} | v) for k, v in second.items()}
    pairs = pd.MultiIndex.from_frame(tables["profiles"][["strategy", "profile"]])
    counts = table.value_counts(["strategy", "profile"]).reindex(pairs, fill_value=0)
    tables["profiles"].insert(2, "persons", counts.to_numpy())
    tables["performance"]["probability_best"] = _chance_highest(drawn["performance"])
    tables["attributes"] = _attribute_table(fit, model, drawn["attributes"])
    tables["groups"] = _groups(table, names, model.traits)
    return Strategies(
        **{name: _flagged(each, fit) for name, each in tables.items()},
        notes=[*sample.notes, *model.notes, _ASSOCIATION],
        warnings=distrust(fit.converged),
    )
