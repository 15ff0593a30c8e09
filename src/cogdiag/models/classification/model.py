"""The classification family as one model, put together from parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, cast

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import listing
from cogdiag.data.qmatrix import QMatrix
from cogdiag.errors import InputError
from cogdiag.models.base import (
    EM,
    Equations,
    Method,
    Model,
    Observations,
    Reported,
    Rule,
    ScreenedData,
)
from cogdiag.models.classification.columns import mastery_columns, strategy_columns, true_columns
from cogdiag.models.classification.covariance import PersonCovariance
from cogdiag.models.classification.hierarchy import Hierarchy, accuracy_guide
from cogdiag.models.classification.log_linear import (
    INTERACTION,
    LogLinear,
    estimate_interaction_information,
)
from cogdiag.models.classification.part import DefaultPriors, Given, Part, Setting
from cogdiag.models.classification.process import Process
from cogdiag.models.classification.profiles import Profiles, Saturated, TabulatedProfiles
from cogdiag.models.classification.screening import ProcessScreening
from cogdiag.models.classification.structure import Structure
from cogdiag.models.classification.success import Success
from cogdiag.models.priors import Beta, Normal, Prior, choose_priors
from cogdiag.models.skills import Skill
from cogdiag.numerics.quadrature import Accuracy
from cogdiag.numerics.random_effects import RandomEffects
from cogdiag.numerics.space import Space, Values

MAX_SATURATED_CLASSES = 1024
MIN_PERSONS_PER_CLASS = 5
"""Within these two limits, maximum likelihood uses saturated profiles unless the user chose."""
_MIN_PERSONS_TO_REFUSE_UNIT = 20
"""Fewer persons in another unit are screened one by one, as are a minority of a larger file."""
_DEFAULT_FORM_PRIORS = {"slip": Beta(1, 2), "attribute_difficulty": Normal(0, 3.5)}
"""These replace the parts' published priors, which pull rare and common attributes' rates to ½.

A uniform slip favours many masters who hardly outscore the others, and a mastery rate of 0.9 at
slope 2 needs an attribute_difficulty of −3.4. See docs/coverage.md.
"""
_MOST_ORDERED = 256
_FEW_CELLS = 200_000
"""Up to this many responses, maximum likelihood searches from several starts."""


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Model):
    """Made by the presets, which check its options.

    `resolve` takes from the data each channel's `item_levels`, which centre the default priors and
    show the unit of time, and the `guides` of the hierarchies' coordinates. `data_dependent` names
    the choices that it makes again for each data set: "profiles", and priors that it centres.
    """

    name: str
    structure: Structure
    profiles: Profiles
    process: tuple[Process, ...]
    monotone: bool
    published: bool
    given_priors: dict[str, Prior | str]
    item_levels: dict[str, list[float]]
    data_dependent: tuple[str, ...]
    screening: ProcessScreening
    guides: Values = field(default_factory=dict)

    noise = 5
    informative_share = 0.25

    @property
    def q(self) -> QMatrix:
        return self.structure.q

    @property
    def items(self) -> tuple[str, ...]:
        return self.structure.items

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.structure.attributes

    @property
    def traits(self) -> tuple[str, ...]:
        return (*self.profiles.traits, *(channel.trait for channel in self.process))

    @property
    def reads(self) -> tuple[str, ...]:
        return ("responses", *(channel.field for channel in self.process))

    @property
    def skills(self) -> tuple[Skill, ...]:
        columns = zip(self.attributes, self.q.weights.T > 0, strict=True)
        is_tabulated = isinstance(self.profiles, TabulatedProfiles)
        return tuple(
            Skill(name, "attribute", items, requires_identification=is_tabulated)
            for name, items in columns
        )

    def _parts(self, method: Method) -> tuple[Part, ...]:
        rule, depth = self.structure.rule, int(self.structure.maps.level.max())
        hierarchical = bool(self.process) and method == "nuts"
        pooled = hierarchical and rule.two_groups and not self.monotone
        return (
            Success(rule, depth, self.monotone, pooled),
            self.profiles if method == "nuts" else self.profiles.without_priors(),
            *self.process,
            *[Hierarchy(self.process, pooled)] * hierarchical,
            *[PersonCovariance(self.traits)] * bool(self.process),
        )

    def _default_priors(self, method: Method) -> DefaultPriors:
        overrides = {} if self.published else _DEFAULT_FORM_PRIORS
        return {
            name: (constraint, overrides.get(name, prior))
            for part in self._parts(method)
            for name, (constraint, prior) in part.default_priors().items()
        }

    @cached_property
    def _offsets(self) -> Values:
        """The centres of the priors that follow the data."""
        return {
            c.intensity: np.mean(self.item_levels.get(c.field, c.published_mean))
            for c in self.process
            if f"{c.intensity}_mean" in self.data_dependent
        }

    @cached_property
    def priors(self) -> dict[str, Prior]:  # type: ignore[override]
        priors = choose_priors(self._default_priors("nuts"), self.given_priors)
        return priors | self._centre_priors(priors, self._offsets)

    @staticmethod
    def _centre_priors(priors: dict[str, Prior], centres: Values) -> dict[str, Prior]:
        """Return the normal priors of these intensities' means, moved to `centres`."""
        return {
            f"{name}_mean": replace(cast(Normal, priors[f"{name}_mean"]), mean=float(centre))
            for name, centre in centres.items()
        }

    @cached_property
    def _setting(self) -> Setting:
        # Maximum likelihood has no hierarchy, so its parts name priors that it then ignores.
        priors = choose_priors(self._default_priors("ml"), None) | self.priors
        priors |= self._centre_priors(priors, dict.fromkeys(self._offsets, 0))
        guides = {"accuracy": np.zeros((2, 2, len(self.items))), INTERACTION: np.zeros(())}
        return Setting(self.structure.maps, priors, self._offsets, guides | self.guides)

    @property
    def notes(self) -> tuple[str, ...]:
        notes, sizes = [], self.structure.maps.class_size
        if "profiles" in self.data_dependent and isinstance(self.profiles, Saturated):
            notes.append(
                f"Maximum likelihood uses saturated profiles, since there are {len(sizes):,} "
                f"classes and at least {MIN_PERSONS_PER_CLASS} persons for each. For log-linear "
                'ones, give profiles="log-linear" (--profiles log-linear).'
            )
        if sizes.max() > 1:
            attributes = listing(np.array(self.attributes)[self.structure.open_attributes.any(0)])
            notes.append(
                f"Responses can't tell all profiles apart: the {sizes.sum():,} profiles fall into "
                f"{len(sizes):,} classes, the largest holding {sizes.max():,}. Within a class, "
                f"mastery of {attributes} rests on the prior, which the person table marks."
            )
        return tuple(notes)

    def options(self) -> dict[str, Any]:
        return {
            "q": self.q,
            "published": self.published,
            "priors": {name: str(prior) for name, prior in self.priors.items()},
            "monotone": self.monotone,
            "rule": self.structure.rule.name,
            "profiles": self.profiles.name,
            "channels": [channel.field for channel in self.process],
            "screen_process": self.screening.drops_implausible,
            "exclude_rapid_guesses": self.screening.excludes_rapid_guesses,
            "rapid_guess_fraction": self.screening.rapid_guess_fraction,
            "screening_thresholds": self.screening.thresholds,
            "item_levels": self.item_levels,
            "data_dependent": list(self.data_dependent),
            "unanswered_items": list(self.structure.unanswered_items),
        }

    def parts(self) -> list[str]:
        return [part.describe() for part in self._parts("nuts")] + self.screening.describe()

    def resolve(self, data: Assessment | None, method: Method) -> Self:
        model = self if data is None else self._adapt_to_data(self.match(data), method)
        if method == "ml" and model.monotone and isinstance(model.profiles, TabulatedProfiles):
            model._refuse_large_orders()
        return model

    def _adapt_to_data(self, data: Assessment, method: Method) -> Self:
        screening = self.screening.calibrate(data)
        data = screening.apply(data).data
        if method == "ml":
            for channel in self.process:
                channel.check_maximum(data)
        is_answered, structure = data.responses >= 0, self.structure
        person_count = int(is_answered.any(1).sum())
        unanswered_items = tuple(compress(self.items, ~is_answered.any(0)))
        if unanswered_items != structure.unanswered_items:
            structure = replace(structure, unanswered_items=unanswered_items)
        guides = {INTERACTION: estimate_interaction_information(person_count)}
        if self.process:
            guides["accuracy"] = accuracy_guide(structure.maps, data.responses)
        levels = {channel.field: channel.item_levels(data).tolist() for channel in self.process}
        model = replace(
            self, structure=structure, item_levels=levels, screening=screening, guides=guides
        )
        return model.adapt_to_sample_size(person_count, method)

    def adapt_to_sample_size(self, person_count: int, method: Method) -> Self:
        if "profiles" not in self.data_dependent:
            return self
        max_classes = min(MAX_SATURATED_CLASSES, person_count // MIN_PERSONS_PER_CLASS)
        is_saturated = method == "ml" and len(self.structure.maps.class_size) <= max_classes
        return self._replace_profiles(
            Saturated() if is_saturated else LogLinear(len(self.attributes))
        )

    def _replace_profiles(self, profiles: Profiles) -> Self:
        if profiles == self.profiles:
            return self
        obsolete = self.profiles.default_priors()
        priors = {name: prior for name, prior in self.given_priors.items() if name not in obsolete}
        return replace(self, profiles=profiles, given_priors=priors)

    def adapt_to_parameters(self, given: Mapping[str, Any]) -> Self:
        if "class_weight" not in given or "profiles" not in self.data_dependent:
            return self
        choices = tuple(name for name in self.data_dependent if name != "profiles")
        return replace(self._replace_profiles(Saturated()), data_dependent=choices)

    def _refuse_large_orders(self) -> None:
        cells = np.bincount(self.structure.maps.item)
        if large := [item for item, n in zip(self.items, cells, strict=True) if n > _MOST_ORDERED]:
            raise InputError(
                f"{self.q.source}: item {listing(large)} has more than {_MOST_ORDERED} success "
                "probabilities, which is the most that maximum likelihood can keep in order. "
                "Use NUTS or --no-monotone, or require fewer attributes."
            )

    def match(self, data: Assessment, *, partial: bool = False) -> Assessment:
        data = super().match(data, partial=partial)
        for channel in self.process:
            name = channel.field
            if getattr(data, name) is None:
                empty: dict[str, Any] = {name: np.full(data.responses.shape, np.nan)}
                note = f"No {name} are given, so {channel.trait} is inferred from the other data."
                data = replace(data, warnings=(*data.warnings, note), **empty)
            if not partial and np.isnan(channel.observed(data)).all():
                raise InputError(
                    f"{self.name} models {name}, and there are none. Give them (--{name} FILE), "
                    "or choose a model without them."
                )
            if partial and name in self.item_levels and self._may_refuse_unit(channel, data):
                channel.check_scale(data, np.array(self.item_levels[name]))
        return self.screening.add_warnings(data) if self.process else data

    def _may_refuse_unit(self, channel: Process, data: Assessment) -> bool:
        person_count = int((~np.isnan(channel.observed(data))).any(1).sum())
        return not self.screening.drops_implausible or person_count >= _MIN_PERSONS_TO_REFUSE_UNIT

    def screen(self, data: Assessment) -> ScreenedData:
        return self.screening.apply(data)

    def space(self, method: Method) -> Space:
        structure, priors = self.structure, self._setting.priors
        return Space(tuple(p for part in self._parts(method) for p in part.free(structure, priors)))

    def equations(self, method: Method) -> Equations:
        from cogdiag.models.classification.equations import ClassEquations
        from cogdiag.models.classification.joint import JointEquations

        maps, priors, offsets, guides = self._setting
        kind, parts = JointEquations if self.process else ClassEquations, self._parts(method)
        return kind(
            self.space(method), parts, self.profiles, tuple(priors.items()), maps, offsets, guides
        )

    def describe_random_effects(self, method: Method) -> RandomEffects | None:
        if not isinstance(self.profiles, LogLinear):
            return None
        return self.profiles.describe_random_effects(self.space(method))

    def em(self) -> EM | None:
        if not isinstance(self.profiles, Saturated):
            return None
        from cogdiag.models.classification.em import SaturatedEM

        return SaturatedEM(self.equations("ml"), self._parts("ml")[0])  # type: ignore[arg-type]

    def observations(self, data: Assessment) -> Observations:
        from cogdiag.numerics.contraction import Layout, indicators

        data = self.screen(data).data
        complete = bool((data.responses >= 0).all())
        rows = {"indicators": indicators(data.responses, complete)}
        for channel in self.process:
            rows |= channel.rows(data)
        return Observations(rows, Layout(complete))

    def starts(self, data: Assessment, method: Method, rng: np.random.Generator) -> list[Values]:
        data = self.screen(data).data
        best: Values = {}
        for part in self._parts(method):
            best |= part.start(self.structure, data, self._setting)
        if method == "nuts" or data.responses.size > _FEW_CELLS:
            return [best]
        space = self.space(method)
        shifts = 0.5 * rng.standard_normal((2, space.size)) * space.bounded
        return [best, *(space.constrain(space.unconstrain(best) + shift)[0] for shift in shifts)]

    def quadrature(self, parameters: Values, accuracy: Accuracy) -> Rule:
        from cogdiag.models.classification.grid import choose_grid

        return choose_grid(parameters, accuracy, self.profiles, self.structure.maps)

    def cells_per_person(self, rule: Rule) -> int:
        classes, items = len(self.structure.maps.class_size), len(self.items)
        if not self.process:
            return max(classes, len(rule.shortlist), items)
        nodes = len(rule.engagement) if "fixations" in self.reads else 1
        grid = len(rule.ability) * (nodes if rule.skewed else 1)
        return max(grid, nodes * items, classes if rule.single else len(rule.shortlist))

    @cached_property
    def _reported(self) -> dict[Method, list[Reported]]:
        return {
            method: [row for part in self._parts(method) for row in part.reported(self.structure)]
            for method in ("nuts", "ml")
        }

    def reported(self, method: Method) -> list[Reported]:
        return list(self._reported[method])

    def warnings(self, parameters: Values) -> list[str]:
        found = [
            w for part in self._parts("nuts") for w in part.warnings(self.structure, parameters)
        ]
        for channel in self.process:
            prior, level = self.priors[f"{channel.intensity}_mean"], parameters[channel.intensity]
            far = isinstance(prior, Normal) and abs(level.mean() - prior.mean) > 3.5 * prior.sd
            if far and "item_mean" in parameters:
                found.append(
                    f"The mean {channel.intensity} is {level.mean():.1f}, far from its prior "
                    f"{prior}. Check the unit of the {channel.field}, or use the default form, "
                    "whose prior follows the data."
                )
        return found

    def person_columns(self, expectations: Values) -> dict[str, Any]:
        columns = super().person_columns(expectations) | mastery_columns(
            self.structure, expectations
        )
        return columns | (strategy_columns(self.process, expectations) if self.process else {})

    def state_columns(self, parameters: Values, states: Values) -> dict[str, Any]:
        known = true_columns(self.structure, self.process, states)
        return super().state_columns(parameters, states) | known

    def draw_parameters(self, rng: np.random.Generator, given: Mapping[str, Any]) -> Values:
        fixed, parts = Given(given), self._parts("nuts")
        values: Values = {}
        for part in parts:
            values |= part.draw(self.structure, self._setting, rng, fixed)
        values = self.recompute_derived(values)
        # Only a whole set of parameters, such as a fit's estimate, has both. It also holds derived
        # values, which are ignored.
        is_whole = {"success", "failure"} <= given.keys()
        allowed = fixed.used | (values.keys() if is_whole else set())
        if unknown := [name for name in given if name not in allowed]:
            raise InputError(
                f"{listing(unknown)} can't be set in {self.name}: it is no parameter, or follows "
                f"from others. The parameters are: {', '.join(values)}."
            )
        if not is_whole:
            fixed.check_consistency(values)
        return values

    def recompute_derived(self, parameters: Values) -> Values:
        # A maximum likelihood estimate lacks the parameters of the hierarchies.
        method: Method = "nuts" if "item_mean" in parameters else "ml"
        for part in self._parts(method):
            parameters = parameters | part.derived(parameters, self.structure.maps)
        return parameters

    def draw_population(self, parameters: Values, persons: int, rng: np.random.Generator) -> Values:
        covariance = parameters["person_covariance"] if self.process else np.eye(1)
        traits = rng.multivariate_normal(np.zeros(len(covariance)), covariance, persons)
        profile = self.profiles.draw_profiles(parameters, traits[:, 0], self.structure.maps, rng)
        return {"traits": traits[:, : len(self.traits)], "profile": profile}
