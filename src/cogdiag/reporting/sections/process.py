"""Times, fixations, and the ways of working that they show."""

from collections.abc import Iterator

from cogdiag.analysis.sample import get_screened_data
from cogdiag.analysis.strategies import Strategies, strategies
from cogdiag.fitting.result import Fit
from cogdiag.reporting import plots
from cogdiag.reporting.document import Cell, Finding, Section, Table, estimates, picture, tables
from cogdiag.reporting.plots.process import MOST_POINTS
from cogdiag.reporting.wording import named, number, stated

_LIKELY = 0.9
_STYLES = {
    "speed": "A person who is quicker than average is called impulsive, and otherwise reflective.",
    "engagement": "One who makes more fixations than average is a scanner, else a focuser.",
}
_CHANNELS = {
    "responses": ("Accuracy by item", "The share of those who answered it who were right."),
    "times": ("Time by item", "The median and spread of the natural logarithm of the times."),
    "fixations": ("Fixations by item", "The median and spread of the counts."),
}


def _finding(found: Strategies) -> Finding:
    common = found.shares.loc[found.shares["estimate"].idxmax()]
    best = found.performance.loc[found.performance["probability_best"].idxmax()]
    share = f"The largest share of persons is {common['strategy']}: {stated(common)}."
    if best["probability_best"] < _LIKELY:
        return Finding("No way of working clearly does best.", share)
    return Finding(
        f"Persons with the {best['strategy']} way of working do best.",
        f"Their proportion right is {stated(best)}; that is an association, not a cause. {share}",
    )


def _tables(found: Strategies) -> Iterator[Table]:
    columns = {
        "Strategy": found.groups["strategy"],
        Cell("Persons", "by their means"): [f"{count:,}" for count in found.groups["persons"]],
        "Share": estimates(found.shares),
        "Proportion right": estimates(found.performance),
    }
    columns |= {
        trait.capitalize(): estimates(own)
        for trait, own in found.traits.groupby("trait", sort=False)
    }
    note = "Means with 95% intervals, which allow for the doubt about who uses which strategy."
    yield from tables("The strategies", note, columns)
    table = found.attributes
    columns = {
        "Attribute": table["attribute"],
        "Masters": map(number, table["masters"]),
        "Others": map(number, table["others"]),
        Cell("Gap", "95% interval"): estimates(table),
    }
    yield from tables("Which attributes go with doing well", "Proportions right.", columns)


def _strategies(fit: Fit) -> Section:
    found, traits = strategies(fit), fit.model.traits[1:]
    note = "Each point is a person's posterior mean, and zero is the population's average."
    note += f" A random {MOST_POINTS:,} are shown." * (fit.summary.persons > MOST_POINTS)
    pictures = [
        picture(plots.ability_against(fit, t), f"Ability against {t}", note) for t in traits
    ]
    note = "Lines are 95% intervals. A small group has wide ones."
    pictures.append(picture(plots.mastery_by_strategy(found), "Mastery by strategy", note))
    note = (
        f"The commonest profiles. 1 marks mastery of, in order, "
        f"{named(found.attributes['attribute'], 20)}."
    )
    pictures.append(picture(plots.profiles_by_strategy(found), "Profiles by strategy", note))
    text = [" ".join([*(_STYLES[trait] for trait in traits), *found.notes])]
    return Section(
        "Ways of working", text, pictures, list(_tables(found)), findings=[_finding(found)]
    )


def process(fit: Fit) -> Iterator[Section]:
    data = get_screened_data(fit, "show its process data")
    held = [name for name in _CHANNELS if getattr(data, name) is not None]
    if len(held) > 1:
        yield _strategies(fit)
        shown = [picture(plots.by_item(data, name), *_CHANNELS[name]) for name in held]
        yield Section("The data, channel by channel", pictures=shown)
