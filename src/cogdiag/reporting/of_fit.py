"""The report of a fit."""

from collections.abc import Iterator
from dataclasses import replace

from cogdiag.analysis.checks.check import check
from cogdiag.analysis.diagnosis import diagnose
from cogdiag.analysis.reliability.reliability import reliability
from cogdiag.data.labels import counted
from cogdiag.fitting.result import Fit
from cogdiag.reporting.document import Document, Section, Verdict
from cogdiag.reporting.parts import Parts, parts
from cogdiag.reporting.privacy import format_simulated_label, withhold_private_messages
from cogdiag.reporting.sections import checks, estimates, mastery, process
from cogdiag.reporting.sections.findings import main_findings
from cogdiag.reporting.sections.methods import methods, model_names
from cogdiag.reporting.sections.parameters import appendix

_UNCHECKED = Verdict(
    "Fit to the data",
    "unknown",
    "This fit was saved without its persons' data, so its agreement with them, its precision and "
    "their mastery can't be shown. See the report of the whole fit.",
)


def outline(fit: Fit, found: Parts) -> Document:
    """A fit's heading, and what its parameters and its estimation say."""
    summary = fit.summary
    short, name, _ = model_names(fit)
    method = "Bayesian estimation" if summary.method == "nuts" else "maximum likelihood"
    form = " in its published form" * summary.published
    return Document(
        kind="Model report",
        title=f"{short}: {counted(summary.persons, 'person')}, {counted(summary.items, 'item')}",
        subtitle=f"The {name}{form}, by {method}.{format_simulated_label(summary.notes)}",
        converged=fit.converged,
        verdicts=[checks.estimation_verdict(fit)],
        warnings=withhold_private_messages(summary.warnings, "warning"),
        findings=main_findings(fit, found),
    )


def _sections(fit: Fit, found: Parts) -> Iterator[Section]:
    yield from estimates.structure(fit, found)
    if fit.data is not None:
        if fit.calibration.judged_skills:
            yield mastery.mastery(diagnose(fit))
        yield from process.process(fit)
    yield estimates.items(fit, found)
    if fit.data is not None:
        yield checks.model_fit(check(fit))
        yield checks.precision(reliability(fit))
    yield from checks.estimation(fit)
    notes = withhold_private_messages(fit.summary.notes, "note")
    yield from methods(fit, notes)
    yield appendix(found)


def document(fit: Fit) -> Document:
    found = parts(fit)
    page = replace(outline(fit, found), sections=list(_sections(fit, found)))
    return replace(page, verdicts=[*page.verdicts, _UNCHECKED]) if fit.data is None else page
