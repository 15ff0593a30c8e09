"""The frozen result of fitting. Analyses are functions of it, in their own modules."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from cogdiag.core.messages import is_private
from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import as_warnings, printable
from cogdiag.data.provenance import FIT_NAME, is_saved_fit, read_manifest
from cogdiag.errors import InputError
from cogdiag.models.base import Method, Model
from cogdiag.numerics.space import Values
from cogdiag.persons.calibration import Calibration, select_draws

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True)
class Summary:
    """What summary.json holds.

    `problems` say why a fit has not converged; `warnings` are those and all else that needs
    attention; `notes` say what was read, set aside and decided. `loglik` is the marginal
    log-likelihood at the estimates; maximum likelihood integrates item residuals out of it too.
    The sampler's figures are None under maximum likelihood.
    """

    model: str
    method: Method
    published: bool
    persons: int
    items: int
    converged: bool
    min_ess: float | None
    max_rhat: float | None
    divergences: int | None
    chains: int
    draws: int
    loglik: float
    free_parameters: int
    quadrature_error: float
    seed: int
    problems: list[str]
    warnings: list[str]
    notes: list[str]
    seconds: dict[str, float]
    versions: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model.

    `estimate` holds the parameters' posterior means or maximum likelihood values, and `draws`
    their (chain, draw, ...) draws; under maximum likelihood those come from the normal
    approximation. Persons are scored on the draws `scoring`, to within `tolerance`, and flagged
    if they gave fewer answers than `full_test_length`.
    """

    model: Model
    summary: Summary
    estimate: Values
    draws: Values
    sampler_statistics: dict[str, np.ndarray]
    scoring: np.ndarray
    tolerance: float
    full_test_length: int
    parameter_table: pd.DataFrame
    person_table: pd.DataFrame | None
    data: Assessment | None

    @property
    def converged(self) -> bool:
        return self.summary.converged

    @property
    def warnings(self) -> list[str]:
        return self.summary.warnings

    def parameters(self) -> pd.DataFrame:
        """A row for each item-side parameter, with its SD and 95% interval."""
        return self.parameter_table.copy()

    def persons(self) -> pd.DataFrame:
        """A row for each person, with posterior means and SDs that carry item uncertainty."""
        self.require_data("list persons")
        assert self.person_table is not None
        return self.person_table.copy()

    def require_data(self, purpose: str) -> Assessment:
        if self.data is None:
            raise InputError(
                f"this fit was saved without its persons' data, so it can't {purpose}. "
                "Use the whole fit, or score a response file against this one."
            )
        return self.data

    def without_persons(self) -> Self:
        """The fit with no person's id, responses or scores, and no path: enough to score others."""
        kept = {
            field: [text for text in getattr(self.summary, field) if not is_private(text)]
            for field in ("notes", "warnings")
        }
        summary = replace(self.summary, **kept)  # type: ignore[arg-type]
        return replace(self, summary=summary, person_table=None, data=None)

    def draw(self, index: int | np.ndarray) -> Values:
        """The parameters of one or more draws, counted through all chains."""
        return select_draws(self.draws, index)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.of(
            self.model,
            self.estimate,
            self.draws,
            self.scoring,
            self.tolerance,
            self.parameter_table,
            self.full_test_length,
        )

    def to_datatree(self) -> "DataTree":  # noqa: UP037 (as in `fit`)
        """The draws, sampler statistics and data, in the groups that ArviZ reads."""
        from cogdiag.fitting.export import to_datatree

        return to_datatree(self)

    def save(self, path: str | Path, *, persons: bool = True) -> None:
        """Write one netCDF file that `load` opens. `persons=False` leaves all persons' data out.

        `path` may be a directory, for its fit.nc. An existing file is replaced only if it is a
        saved fit that no command wrote, and a whole fit never by one without persons.
        """
        from cogdiag.fitting.storage import save

        is_whole = persons and self.data is not None
        _check_fit_replaceable(
            Path(path, FIT_NAME) if Path(path).is_dir() else Path(path), is_whole
        )
        save(self if is_whole else self.without_persons(), path)

    def _repr_html_(self) -> str:
        # The one reference to a higher layer, made only when a notebook asks.
        return import_module("cogdiag.reporting.notebook").display(self)

    def __repr__(self) -> str:
        summary = self.summary
        verdict = "converged" if self.converged else "NOT CONVERGED: do not trust it"
        head = (
            f"{summary.model} by {summary.method}, {summary.persons:,} persons × "
            f"{summary.items:,} items, {verdict}"
        )
        return "\n".join([head, *as_warnings(self.warnings)])


def _check_fit_replaceable(path: Path, is_whole: bool) -> None:
    """Raise InputError if `path` exists and `Fit.save` may not replace it."""
    from cogdiag.fitting.storage import load

    if not path.is_file():
        return
    resolved_path = path.resolve()
    if entry := read_manifest(resolved_path.parent).get(resolved_path.name):
        problem = f"is the output of `{printable(entry.command)}`"
    elif not is_saved_fit(path):
        problem = "is not a saved fit"
    elif not is_whole and load(path).data is not None:
        problem = "holds persons' data, which this fit lacks"
    else:
        return
    raise InputError(
        f"{printable(path)} {problem}, so it is not replaced. Move it, or choose another path."
    )


def require_fit(given: object) -> Fit:
    if not isinstance(given, Fit):
        raise InputError("this needs a fit: the result of cogdiag.fit or cogdiag.load.")
    return given
