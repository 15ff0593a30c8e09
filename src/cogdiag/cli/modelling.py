"""The options with which commands specify a model and how to estimate it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from cogdiag.cli.reading import Flag, Repeated, parse_pairs
from cogdiag.errors import InputError

if TYPE_CHECKING:
    from cogdiag.models.base import Model


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    q: Path | None = None
    "The Q-matrix: a row per item, a column per rule or attribute."

    q_sheet: str | None = None
    "The sheet of a workbook that holds the Q-matrix."

    component: Repeated = ()
    "NAME=RULE,RULE: the rules of one component. Repeat for each component."

    components: Path | None = None
    "A file that lists each component's rules, in place of --component."

    published: Flag = False
    "The form in the model's paper, in place of the safer default."

    prior: Repeated = ()
    "PARAMETER=PRIOR, such as guessing='beta(5,17)'. Repeat for each parameter."

    slopes: Literal["fixed", "component", "pattern", "item"] | None = None
    "Componential models: what shares a slope."

    guessing: str | None = None
    "Componential models: none, item, or a fixed chance such as 1/4."

    interaction: Repeated = ()
    "Componential models: RULE:RULE, or all. Repeat for each interaction."

    item_residuals: bool | None = None
    "Componential models: let each difficulty depart from what its rules predict, as by default."

    published_rules: bool | None = None
    "Componential models: as in the paper, a constant column is a rule and cutlines are averages."

    subtask_q: Repeated = ()
    "mltm: NAME=FILE, the Q-matrix of one subtask. Repeat for each that has one."

    rule: str | None = None
    "Classification models: the item rule, by its name, such as dina, dino or gdina."

    profiles: str | None = None
    "Classification models: log-linear, saturated, independent or higher-order profiles."

    channel: Repeated = ()
    "Classification models: times or fixations, to choose the process channels."

    monotone: bool | None = None
    "Classification models: whether mastering more can never lower the chance of success."

    exclude_rapid_guesses: Flag = False
    "Models with times: treat answers in under a tenth of the item's median time as missing."

    def build(self, name: str, further: dict[str, Any] | None = None) -> Model:
        from cogdiag.data.reading import read_q
        from cogdiag.models.registry import build_model

        if self.component and self.components:
            raise InputError("give --component or --components, not both.")
        options: dict[str, Any] = {
            "q": self.q and read_q(self.q, sheet=self.q_sheet),
            "components": self.components or parse_pairs(self.component, "--component"),
            "published": self.published,
            "priors": parse_pairs(self.prior, "--prior"),
            "slopes": self.slopes,
            "guessing": self.guessing,
            "interactions": self.interaction,
            "exclude_rapid_guesses": self.exclude_rapid_guesses,
            "subtask_q": parse_pairs(self.subtask_q, "--subtask-q"),
            "rule": self.rule,
            "profiles": self.profiles,
            "channels": self.channel,
        }
        given = {option: value for option, value in options.items() if value}
        for switch in ("monotone", "item_residuals", "published_rules"):
            if (value := getattr(self, switch)) is not None:
                given[switch] = value
        return build_model(name, given | (further or {}))


@Parameter(name="*", group="Estimation")
@dataclass(frozen=True, kw_only=True)
class EstimationOptions:
    method: Literal["nuts", "ml"] = "nuts"
    "nuts for the posterior, ml for marginal maximum likelihood."

    seed: int = 1
    "The same seed gives the same result."

    chains: int = 4
    "How many chains NUTS runs."

    draws: int | None = None
    "Exactly this many draws per chain. By default, as many as convergence takes."


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    no_report: Flag = False
    "Leave out report.html."

    force: Flag = False
    "Replace the output of another run in that folder."
