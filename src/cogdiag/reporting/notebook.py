"""A fit as a notebook shows it: what needs no further computing."""

from dataclasses import replace

from cogdiag.fitting.result import Fit
from cogdiag.reporting.of_fit import outline
from cogdiag.reporting.pages import render
from cogdiag.reporting.parts import parts
from cogdiag.reporting.sections.findings import further_findings
from cogdiag.reporting.sections.parameters import listed


def display(fit: Fit) -> str:
    found = parts(fit)
    page = outline(fit, found)
    page = replace(
        page, findings=[*page.findings, *further_findings(fit, found)], warnings=fit.warnings
    )
    shown = listed("Estimates", found.general)
    return render("notebook.html", {"page": page, "shown": shown})
