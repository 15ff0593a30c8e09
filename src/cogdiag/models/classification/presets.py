"""The named members of the classification family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from cogdiag.data.labels import find, listing, quoted
from cogdiag.data.limits import check_attributes
from cogdiag.data.qmatrix import QMatrix
from cogdiag.data.reading import read_q
from cogdiag.errors import InputError
from cogdiag.models.classification.log_linear import LogLinear
from cogdiag.models.classification.model import Classification
from cogdiag.models.classification.process import CHANNELS
from cogdiag.models.classification.profiles import HigherOrder, Independent, Profiles, Saturated
from cogdiag.models.classification.rules import RULES
from cogdiag.models.classification.screening import RAPID_GUESS_FRACTION, ProcessScreening
from cogdiag.models.classification.structure import Structure
from cogdiag.models.priors import InverseWishart, Prior


def _choose[T](name: str, known: Mapping[str, T], noun: str, model: str) -> T:
    return list(known.values())[find(name, list(known), noun, model)]


def _create_profiles(name: str, attribute_count: int, model: str) -> Profiles:
    distributions = (LogLinear(attribute_count), Saturated(), Independent(), HigherOrder())
    return _choose(name, {each.name: each for each in distributions}, "profile distribution", model)


def check_q(q: QMatrix) -> None:
    check_attributes(len(q.rules), q.source)
    for j, k in np.argwhere(~np.isin(q.weights, (0, 1)))[:1]:
        raise InputError(
            f"{q.source}: item {quoted(q.items[j])} has {q.weights[j, k]:g} for attribute "
            f"{quoted(q.rules[k])}. A classification model takes only 0 and 1: recode the "
            "weights, or use a componential model."
        )
    if len(idle := np.array(q.items)[~q.weights.any(1)]):
        raise InputError(
            f"{q.source}: item {listing(idle)} needs no attribute. Mark what it requires, or "
            "remove its row."
        )


def _check_rapid_guess_fraction(fraction: Any) -> float:
    if not isinstance(fraction, Real) or not 0 <= float(fraction) < 1:
        raise InputError(
            f"rapid_guess_fraction is {quoted(fraction)}. Give a number from 0 to below 1."
        )
    return float(fraction)


def _check_priors(model: Classification) -> None:
    prior = model.priors.get("item_covariance")
    size = sum(name.endswith("_mean") for name in model.priors)
    if isinstance(prior, InverseWishart) and prior.degrees <= size - 1:
        raise InputError(
            f"prior {prior}: a {size} × {size} item_covariance needs more than {size - 1} degrees."
        )


@dataclass(frozen=True)
class Preset:
    """Call a preset to specify a model."""

    name: str
    rule: str = "dina"
    profiles: str = "log-linear"
    channels: tuple[str, ...] = ()

    @property
    def alternatives(self) -> dict[str, str]:
        """Values of options, other than the defaults, under which it is still the named model."""
        return {"profiles": Saturated.name} if self.profiles == LogLinear.name else {}

    def __call__(
        self,
        q: Any = None,
        *,
        published: bool = False,
        priors: Mapping[str, Prior | str] | None = None,
        monotone: bool | None = None,
        rule: str | None = None,
        profiles: str | None = None,
        channels: Sequence[str] | str | None = None,
        screen_process: bool | None = None,
        exclude_rapid_guesses: bool = False,
        rapid_guess_fraction: float = RAPID_GUESS_FRACTION,
        item_levels: Mapping[str, Sequence[float]] | None = None,
        screening_thresholds: Mapping[str, Any] | None = None,
        data_dependent: Sequence[str] | None = None,
        unanswered_items: Sequence[str] = (),
    ) -> Classification:
        """Specify the model.

        Args:
            q: Items × attributes of 0 and 1, as a path, frame or array.
            published: The papers' priors, which assume times in seconds; saturated profiles for
                dina, dino and gdina; and no screening of process data.
            priors: Replacements by parameter, such as `{"slip": "beta(2, 10)"}`.
            monotone: Mastery never lowers success. The default, except where intercepts and
                interactions belong to the item hierarchy, which they leave if this is set.
            rule: "dina", "dino" or "gdina".
            profiles: "log-linear", "saturated", "independent" or "higher-order". If dina, dino or
                gdina is given none, maximum likelihood uses saturated profiles where there are at
                most 1,024 classes and five persons for each. So does a `class_weight` prior.
            channels: Any of "times" and "fixations". They need higher-order profiles.
            screen_process: Treat a person's implausible times or counts as missing, and flag the
                row. The default, except in the published form.
            exclude_rapid_guesses: Treat rapid guesses as missing in every channel. They are
                counted and flagged either way.
            rapid_guess_fraction: A response is a rapid guess if its time is under this fraction
                of the item's median time.
            item_levels: Each channel's rough intensities. Fitting takes them from the data.
            screening_thresholds: Set by saved fits: what screening took from the fitted data.
            data_dependent: Set by saved fits: the choices that a refit makes again from its data.
            unanswered_items: Set by saved fits: the items that had no response.

        Returns:
            The model, to pass to `fit`, `simulate` or `audit`. Printing it shows its priors.
        """
        if q is None:
            raise InputError(
                f"{self.name} takes its items and attributes from a Q-matrix. Give one (--q)."
            )
        q = read_q(q)
        check_q(q)
        item_rule = _choose(rule or self.rule, RULES, "item rule", self.name)
        names = self.channels if channels is None else channels
        wanted = [
            _choose(name, CHANNELS, "channel", self.name)
            for name in ([names] if isinstance(names, str) else names)
        ]
        process = tuple(channel for channel in CHANNELS.values() if channel in wanted)
        priors, attribute_count = dict(priors or {}), len(q.rules)
        default = "higher-order" if wanted else self.profiles
        if default == LogLinear.name and (published or "class_weight" in priors):
            default = Saturated.name
        distribution = _create_profiles(profiles or default, attribute_count, self.name)
        if data_dependent is None:
            names = [] if published else [f"{channel.intensity}_mean" for channel in process]
            data_dependent = [name for name in names if name not in priors]
            has_own_prior = priors.keys() & distribution.default_priors().keys()
            if not profiles and default == LogLinear.name and not has_own_prior:
                data_dependent.append("profiles")
        if wanted and not distribution.traits:
            raise InputError(
                f"{self.name}: times and fixations correlate with an ability, which "
                f'{distribution.name} profiles lack. Use "higher-order" profiles, or no channels.'
            )
        model = Classification(
            name=self.name,
            structure=Structure(q, item_rule, tuple(unanswered_items)),
            profiles=distribution,
            process=process,
            monotone=not (wanted and item_rule.two_groups) if monotone is None else monotone,
            published=published,
            given_priors=priors,
            item_levels={name: list(levels) for name, levels in (item_levels or {}).items()},
            data_dependent=tuple(data_dependent),
            screening=ProcessScreening(
                channels=process,
                drops_implausible=not published if screen_process is None else bool(screen_process),
                excludes_rapid_guesses=bool(exclude_rapid_guesses),
                rapid_guess_fraction=_check_rapid_guess_fraction(rapid_guess_fraction),
                thresholds=dict(screening_thresholds or {}),
            ),
        )
        if exclude_rapid_guesses and "times" not in model.reads:
            raise InputError(
                f"{self.name} does not model times, so it can't exclude rapid guesses. Use "
                "jrt-dina or mj-dina, or omit exclude_rapid_guesses (--exclude-rapid-guesses)."
            )
        _check_priors(model)
        return model


DINA = Preset("dina")
DINO = Preset("dino", rule="dino")
GDINA = Preset("gdina", rule="gdina")
HODINA = Preset("ho-dina", profiles="higher-order")
JRTDINA = Preset("jrt-dina", profiles="higher-order", channels=("times",))
MJDINA = Preset("mj-dina", profiles="higher-order", channels=("times", "fixations"))
