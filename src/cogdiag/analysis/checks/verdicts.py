"""One verdict for each check, in plain words."""

from typing import NamedTuple

import pandas as pd
from scipy.special import bdtrc

from cogdiag.analysis.checks.population import FEWEST_IN_COMMON
from cogdiag.analysis.checks.tails import RATE
from cogdiag.data.labels import counted, listing, quoted

_SYMPTOMS = {
    "mean": "the mean",
    "residuals": "the size of the residuals",
    "skewness": "skewness",
    "kurtosis": "the weight of the tails",
    "rest_correlation": "the correlation with the rest of the test",
    "dependence": "the correlations with other items",
}
_ADVICE = {
    "responses": "Review their key and the skills that they need, or try a freer model.",
    "times": "The times may not be lognormal: look for rapid guesses, time limits and pauses.",
    "fixations": "The counts may not be negative binomial: look for lost tracking.",
}


class Verdict(NamedTuple):
    check: str
    p_value: float
    alarm: bool
    flagged: int
    tested: int
    finding: str


def _in_words(channel: str) -> str:
    kind, _, subtask = channel.partition(":")
    return f"responses to subtask {quoted(subtask)}" if subtask else kind


def _verdict(check: str, p_value: float, flags: pd.Series, fine: str, wrong: str) -> Verdict:
    alarm = bool(p_value <= RATE)
    return Verdict(check, p_value, alarm, int(flags.sum()), len(flags), wrong if alarm else fine)


def _worst(table: pd.DataFrame, distance: pd.Series) -> pd.DataFrame:
    """The flagged rows, farthest first; with none flagged, the farthest row."""
    ordered = table.loc[distance.abs().sort_values(ascending=False).index]
    return ordered[ordered["flag"]] if ordered["flag"].any() else ordered.head(1)


def judge_proportions(items: pd.DataFrame, p_value: float) -> Verdict:
    worst = _worst(items, items["observed"] - items["expected"])
    outside = f"{items['flag'].sum():,} of {len(items):,} lie outside their replicated interval"
    return _verdict(
        "proportions",
        p_value,
        items["flag"],
        f"Item proportions agree with the model: {outside}.",
        f"Item proportions misfit: {outside}. Farthest: {listing(worst['item'])}. Review their "
        "rows of Q, or let difficulties depart from the rules (item residuals).",
    )


def judge_items(channel: str, item_fit: pd.DataFrame, p_value: float) -> Verdict:
    own = item_fit[item_fit["channel"] == channel]
    worst, name = _worst(own, own["z"]), _in_words(channel)
    symptom = _SYMPTOMS[worst["statistic"].iloc[0]]
    return _verdict(
        f"item fit ({channel})",
        p_value,
        own["flag"],
        f"Item by item, the {name} look like the model's replicates.",
        f"Some items misfit in their {name}, most of all in {symptom}: "
        f"{listing(worst['item'].unique())}. {_ADVICE.get(channel, _ADVICE['responses'])}",
    )


def judge_scores(scores: pd.DataFrame, p_value: float) -> Verdict:
    excess = (scores["observed"] - scores["expected"]) / (scores["expected"] + 1) ** 0.5
    worst = _worst(scores, excess).iloc[0]
    return _verdict(
        "total scores",
        p_value,
        scores["flag"],
        "Total scores are distributed as the model expects.",
        f"Total scores are not distributed as the model expects: a score of {worst['score']} is "
        f"seen in {counted(worst['observed'], 'person')}, against {worst['expected']:.1f} "
        "expected. The population may be of another shape, or persons may guess.",
    )


def judge_pairs(pairs: pd.DataFrame, p_value: float) -> Verdict:
    flagged = pairs[pairs["flag"]]
    named = "; ".join(
        f"{quoted(pair.first)} and {quoted(pair.second)} correlate {pair.observed:z.2f}, not "
        f"{pair.expected:z.2f}"
        for pair in flagged.head(3).itertuples()
    )
    fine = "No pair of items is more, or less, dependent than the model allows."
    if pairs.empty:
        fine = f"Item pairs are not checked: none was answered by {FEWEST_IN_COMMON} persons."
    return _verdict(
        "item pairs",
        p_value,
        pairs["flag"],
        fine,
        f"The model misses the dependence of {counted(len(flagged), 'item pair')}: {named}. Look "
        "for a shared stimulus, or a rule that Q lacks.",
    )


def judge_persons(channel: str, persons: pd.DataFrame) -> Verdict:
    flags = persons["flag"][persons["channel"] == channel]
    found = f"{flags.sum():,} of {len(flags):,} persons have unusual {_in_words(channel)}"
    return _verdict(
        f"person fit ({channel})",
        float(bdtrc(flags.sum() - 1, len(flags), RATE)),
        flags,
        f"{found}; chance alone can flag {RATE:.0%}.",
        f"{found}, more than the {RATE:.0%} that chance can flag. Look for random responding, "
        "and read their scores with care.",
    )
