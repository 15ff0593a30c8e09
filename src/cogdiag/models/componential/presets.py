"""The named members of the componential family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from cogdiag.data.labels import quoted, refuse_duplicates
from cogdiag.data.limits import check_components
from cogdiag.data.reading import read_components, read_q
from cogdiag.errors import InputError
from cogdiag.models.componential import design
from cogdiag.models.componential.linear_model import parse_item_residuals
from cogdiag.models.componential.model import Componential, Guessing, Slopes
from cogdiag.models.priors import Prior
from cogdiag.models.skills import check_level
from cogdiag.models.traits.model import check_trait_names


def _guessing(given: Any) -> Guessing:
    if given == "item":
        return "item"
    try:
        right, _, options = str(0 if given == "none" else given).partition("/")
        if 0 <= (chance := float(right) / float(options or 1)) < 1:
            return chance
    except ValueError, ZeroDivisionError:
        pass
    raise InputError(
        f'guessing is {quoted(given)}. Give "none", "item", or a chance such as 0.25 or 1/4.'
    )


@dataclass(frozen=True)
class Preset:
    """Call a preset to specify a model."""

    name: str
    slopes: Slopes
    guessing: Guessing = 0.0
    has_rules: bool = True
    multicomponent: bool = False

    def __call__(
        self,
        q: Any = None,
        components: Mapping[str, Sequence[str]] | Any = None,
        *,
        published: bool = False,
        priors: Mapping[str, Prior | str] | None = None,
        slopes: Slopes | None = None,
        guessing: Guessing | str | None = None,
        interactions: design.Interactions = (),
        item_residuals: bool | Literal["auto"] | None = None,
        published_rules: bool | None = None,
        level: float | None = None,
        items: Sequence[str] | None = None,
    ) -> Componential:
        """Specify the model.

        Args:
            q: Items × rules, as a path, frame or array. Rasch needs none.
            components: Each component's rules, or a file of them. By default all rules form one.
            published: The paper's form: its priors, no intercepts, no item residuals, and
                independent traits of variance 1.
            priors: Replacements by parameter, such as `{"guessing": "beta(5, 17)"}`.
            slopes: One of "fixed", "component", "pattern" or "item".
            guessing: "none", "item", or a fixed chance such as 0.25.
            interactions: "all", or products of rules such as `["rotation:reflection"]`.
            item_residuals: Let each difficulty depart from what its rules predict. The default,
                "auto", does so in each component whose rules don't span its items.
            published_rules: Treat Q as the paper does: a constant column is a rule, and a rule's
                cutline is the average over the items that use it. By default as `published`.
            level: The chance of success that counts as mastery. By default 2/3, and 0.5 in the
                published form. Without rules, mastery is judged only if it is given.
            items: For Rasch without Q, the items. By default, every item in the data.

        Returns:
            The model, to pass to `fit`, `simulate` or `audit`. Printing it shows its priors.
        """
        if slopes not in (None, *get_args(Slopes)):
            raise InputError(
                f"slopes is {quoted(slopes)}. Give one of: {', '.join(get_args(Slopes))}."
            )
        q = None if q is None else read_q(q)
        labels = q.items if q else tuple(map(str, items or ()))
        groups: dict[str, list[str]] = {"": []}
        if not self.has_rules:
            if components or interactions or item_residuals not in (None, False, "auto"):
                raise InputError(
                    f"{self.name} has no rules, so it takes no components, interactions or item "
                    "residuals. Use lltm or mltm-d."
                )
            q = None
        elif q is None or items:
            raise InputError(
                f"{self.name} takes its items and rules from a Q-matrix. Give one (--q)."
            )
        else:
            groups = design.resolve_components(q, self._components(components) or {"": q.rules})
        model = Componential(
            name=self.name,
            q=q,
            item_labels=labels,
            components=groups,
            slopes=slopes or self.slopes,
            guessing=self.guessing if guessing is None else _guessing(guessing),
            interactions=design.resolve_interactions(q, groups, interactions) if q else [],
            item_residuals=parse_item_residuals(item_residuals, published),
            published_rules=published if published_rules is None else published_rules,
            given_level=check_level(level),
            published=published,
            given_priors=dict(priors or {}),
        )
        model.priors  # noqa: B018 (a wrong prior is refused here, not at the fit)
        return model

    def _components(self, given: Any) -> Mapping[str, Sequence[str]]:
        groups = (
            given if isinstance(given, Mapping) else {} if given is None else read_components(given)
        )
        check_components(len(groups))
        refuse_duplicates(groups, "component", "components")
        check_trait_names(list(groups), "component")
        if len(groups) > 1 and not self.multicomponent:
            raise InputError(
                f"{self.name} has one component, not {len(groups)}. Use mltm-d or gmltm-d."
            )
        return groups


Rasch = Preset("rasch", slopes="fixed", has_rules=False)
LLTM = Preset("lltm", slopes="fixed")
LLTM2PL = Preset("lltm-2pl", slopes="item")
MLTMD = Preset("mltm-d", slopes="component", multicomponent=True)
GMLTMD = Preset("gmltm-d", slopes="pattern", guessing="item", multicomponent=True)
