"""`reliability`: of traits, of classifications, and what each process channel adds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cogdiag.analysis.channels import channel_tables, withheld
from cogdiag.analysis.reliability import conditional, findings
from cogdiag.analysis.reliability.realised import (
    PROFILE,
    TRAIT,
    Scores,
    attributes,
    measures,
    stated,
)
from cogdiag.analysis.reliability.records import Reliability
from cogdiag.analysis.sample import Sample, seeded
from cogdiag.core.convergence import distrust
from cogdiag.fitting.result import Fit
from cogdiag.models.traits.model import TraitModel
from cogdiag.numerics import batches
from cogdiag.numerics.intervals import interval
from cogdiag.persons.posterior import Persons
from cogdiag.persons.table import person_table

_DRAWS = 100
_SCORING_DRAWS = 32
_BOUNDS = ["estimate", "lower", "upper"]


def _rescored(sample: Sample) -> dict[str, Scores]:
    """Scores without each process channel, without both, and (under "") with everything.

    All take the same few draws, so that the error of so few cancels in their differences.
    """
    held = [name for name in ("times", "fixations") if name in channel_tables(sample.data)]
    if not held:
        return {}
    draws = sample.calibration.draws
    few = batches.take(draws, slice(None, None, max(1, batches.count(draws) // _SCORING_DRAWS)))
    calibration, found = replace(sample.calibration, draws=few), {}
    for names in [[], *([name] for name in held), *[held] * (len(held) > 1)]:
        data = withheld(sample.data, dict.fromkeys(names, True))
        table = person_table(Persons(calibration, data), data, converged=True)
        found[" and ".join(names)] = Scores.of(sample.fit.model, table)
    return found


def _overall(fit: Fit, table: pd.DataFrame, draws: np.ndarray) -> pd.DataFrame:
    """Values from everyone's posterior, with the spread of the sample's draws around them."""
    estimate = stated(fit.model, table)
    lower, upper = np.clip(estimate + interval(draws - draws.mean(0)), 0, 1)
    return measures(fit.model).assign(
        persons=len(table), estimate=estimate, lower=lower, upper=upper
    )


def _by_profile(profiles: pd.Series, hits: np.ndarray) -> pd.DataFrame:
    """Accuracy among those given each profile, from (draws, n) hits."""
    groups = pd.DataFrame(hits.T).groupby(profiles.to_numpy())
    shares, sizes = groups.mean().to_numpy().T, groups.size()
    table = pd.DataFrame({"level": PROFILE, "name": sizes.index, "persons": sizes.to_numpy()})
    table[_BOUNDS] = np.vstack([shares.mean(0), interval(shares)]).T
    return table.sort_values("persons", ascending=False, kind="stable")


def _gains(overall: pd.DataFrame, gains: dict[str, np.ndarray]) -> pd.DataFrame:
    columns = ["channel", "level", "name", "without", "estimate", "gain", "lower", "upper"]
    parts = [
        overall.assign(
            channel=channel,
            without=np.clip(overall["estimate"] - draws.mean(0), 0, 1),
            gain=draws.mean(0),
            lower=interval(draws)[0],
            upper=interval(draws)[1],
        )[columns]
        for channel, draws in gains.items()
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def reliability(fit: Fit, *, persons: int | None = None, seed: int = 1) -> Reliability:
    """How precisely the fit measures each trait and classifies each attribute and profile.

    Args:
        fit: A fit of any model, by either method, with its persons' data.
        persons: Base intervals, single profiles and channel gains on at most this many, chosen
            at random. By default 500 to 5,000, as the model's cost allows.
        seed: The same seed gives the same result.

    Returns:
        The marginal and conditional reliability, the classification accuracy, and each process
        channel's gain.
    """
    rng = seeded(seed)
    sample = Sample.of(fit, "give its reliability", persons, rng)
    table = fit.persons()
    scores, reduced = Scores.of(fit.model, table.iloc[sample.rows]), _rescored(sample)
    realised, hits = [], []
    for _, states in sample.states(_DRAWS, rng):
        realised.append([each.realised(states) for each in (scores, *reduced.values())])
        hits += [scores.hits(states)] if "profile" in states else []
    whole, *others = np.array(realised).swapaxes(0, 1)

    overall = _overall(fit, table[table["answered"] > 0], whole)
    is_trait = overall["level"] == TRAIT
    marginal = overall[is_trait].rename(columns={"name": "trait"})[["trait", *_BOUNDS]]
    classification = overall[~is_trait].reset_index(drop=True)
    if hits:
        by_profile = _by_profile(table["profile"].iloc[sample.rows], np.array(hits))
        classification = pd.concat([classification, by_profile], ignore_index=True)
    channels = _gains(
        overall, {k: others[0] - v for k, v in zip(reduced, others, strict=True) if k}
    )

    notes, along = sample.notes, pd.DataFrame(columns=conditional.COLUMNS)
    if isinstance(fit.model, TraitModel):
        along = conditional.conditional_table(fit, sample.data)
        if (sample.data.responses < 0).any():
            notes.append("Information counts each item by the share of persons who answered it.")
    return Reliability(
        model=fit.summary.model,
        converged=fit.converged,
        marginal=marginal,
        conditional=along,
        classification=classification,
        channels=channels,
        findings=(
            *distrust(fit.converged),
            *findings.about_traits(marginal),
            *findings.about_classification(classification),
            *findings.about_priors(table, attributes(fit.model)),
            *findings.about_channels(channels),
        ),
        notes=tuple(notes),
    )
