"""`audit`: every check that needs no fit."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import as_warnings, counted
from cogdiag.data.reading import read_assessment
from cogdiag.errors import InputError
from cogdiag.models.audit import classical, classification, componential, responses
from cogdiag.models.audit.findings import Design, Finding, new_labels
from cogdiag.models.base import Model
from cogdiag.models.classification.model import Classification
from cogdiag.models.componential.mltm import Whitely
from cogdiag.models.componential.model import Componential
from cogdiag.models.registry import adopt_item_labels


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """`additions` are Q-matrix rows that together mend every finding that an item can mend.

    `classes` lists, for a classification model, the sets of profiles that no response tells apart,
    with a star for each attribute on which they differ. `items` holds the classical statistics
    with 95% intervals, where there are data. `notes` say what was read and what the model left out.
    """

    findings: tuple[Finding, ...]
    additions: pd.DataFrame
    classes: pd.DataFrame | None
    items: pd.DataFrame | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def verdict(self) -> str:
        if self.passed:
            return "The audit passes: nothing was found."
        return f"The audit has {counted(len(self.findings), 'finding')}."

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding."""
        rows = [(f.kind, ", ".join(f.names), f.problem, f.remedy) for f in self.findings]
        return pd.DataFrame(rows, columns=["kind", "names", "problem", "remedy"])

    def __repr__(self) -> str:
        warnings = as_warnings(self.warnings)
        return "\n".join([self.verdict, *(f"- {f}" for f in self.findings), *self.notes, *warnings])


def _designs(model: Model) -> list[Design]:
    def linear(components: dict[str, Any], interactions: Any = ()) -> Any:
        options = {"interactions": interactions, "intercept": not model.published}
        return partial(componential.inspect, components=components, **options)

    match model:
        case Classification(structure=structure):
            return [Design(structure.q, partial(classification.inspect, like=structure))]
        case Componential() if model.q:
            return [Design(model.q, linear(model.components, model.interactions))]
        case Whitely():
            matrices = [*model.subtask_q.items(), ("", model.q)]
            return [Design(q, linear({name: q.rules})) for name, q in matrices if q]
    return []


def _inspect(
    model: Model, data: Assessment | None
) -> tuple[list[tuple[Design, list[Finding]]], list[Finding], pd.DataFrame | None]:
    """Each design with its findings, the data's findings, and the items' statistics."""
    statistics, of_data = None, []
    if data is not None:
        statistics = classical.accuracy_statistics(data)
        of_data = responses.inspect(data, statistics)
    # An item without answers is as good as unwritten.
    unanswered = [item for f in of_data if f.kind == "unanswered_items" for item in f.names]
    designs = [design.without(unanswered) for design in _designs(model)]
    return [(design, design.inspect(design.q)) for design in designs], of_data, statistics


def findings(model: Model, data: Assessment) -> list[Finding]:
    """The findings alone, on data that are matched to the model."""
    designs, of_data, _ = _inspect(model, data)
    return [finding for _, found in designs for finding in found] + of_data


def _classes(model: Model) -> pd.DataFrame | None:
    if not isinstance(model, Classification):
        return None
    structure = model.structure
    table = pd.DataFrame({"class": structure.class_labels, "profiles": structure.maps.class_size})
    return table.sort_values("profiles", ascending=False, kind="stable", ignore_index=True)


def audit(model: Model, data: Any = None) -> Audit:
    """Check that a test can support a model, and say which items to add where it can't.

    Args:
        model: A preset's model, such as `DINA("q.csv")`.
        data: Responses, as `fit` takes them. They add the item statistics and the checks of
            booklets and answers.

    Returns:
        The findings, the items to add, the classes of profiles and the item statistics.
    """
    if not isinstance(model, Model):
        raise InputError('the first argument must be a model, such as cogdiag.LLTM("q.csv").')
    if data is None and not _designs(model):
        raise InputError(f"{model.name} has no Q-matrix, so an audit needs the responses.")
    read = None if data is None else read_assessment(data)
    if read is not None:
        model = adopt_item_labels(model, read)
        read = read.select(model.items or None)
    designs, of_data, statistics = _inspect(model, read)
    if read is not None and statistics is not None:
        statistics = statistics.assign(**classical.process_statistics(read))
    labels = new_labels(model.items)
    added = [design.additions(found, labels).to_frame() for design, found in designs]
    of_designs = [finding for _, found in designs for finding in found]
    notes = [note for design, _ in designs for note in design.q.notes]
    notes += [*(read.notes if read else ()), *model.notes]
    return Audit(
        findings=(*of_designs, *of_data),
        additions=pd.concat(added) if added else pd.DataFrame(index=pd.Index([], name="item")),
        classes=_classes(model),
        items=statistics,
        notes=tuple(dict.fromkeys(notes)),
        warnings=read.warnings if read else (),
    )
