"""A page for each examinee, in a teacher's language, with no one else's data on it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cogdiag.analysis.channels import withheld
from cogdiag.analysis.diagnosis import Diagnosis, diagnose
from cogdiag.analysis.scoring import rescore_at_level
from cogdiag.data.assessment import Assessment
from cogdiag.data.folders import OutputDirectory, OutputFile
from cogdiag.data.labels import counted, printable, quoted
from cogdiag.data.provenance import PERSON_PAGES_COMMAND, read_manifest
from cogdiag.data.reading import read_assessment
from cogdiag.data.writing import file_name
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit, require_fit
from cogdiag.numerics.intervals import Z95
from cogdiag.reporting.advice import Standing, advice, overview, strategy
from cogdiag.reporting.document import Document
from cogdiag.reporting.pages import html_file, render, write_page
from cogdiag.reporting.privacy import format_simulated_label
from cogdiag.reporting.wording import number, percent, span

MAX_PAGES = 100_000

_VERDICTS = {
    "master": ("good", "✓ Mastered"),
    "undecided": ("unknown", "○ Not sure"),
    "non-master": ("caution", "▲ Not yet"),
}
_DIRECTIONS = {
    "speed": ("Slower", "Quicker"),
    "engagement": ("Fewer looks", "More looks"),
}


class Level(NamedTuple):
    """A trait as the page draws it. `places` are its interval and estimate, from 0 to 100."""

    name: str
    words: str
    figures: str
    places: tuple[float, float, float]


def _level(name: str, estimate: float, sd: float, reach: float) -> Level:
    lower, upper = estimate - Z95 * sd, estimate + Z95 * sd
    less, more = (f"{w} than" for w in _DIRECTIONS.get(name, ("Lower", "Higher")))
    words = f"{more if lower > 0 else less if upper < 0 else 'Not clearly different from'} average"
    low, middle, high = (
        round(min(max(50 + 50 * v / reach, 1), 99), 1) for v in (lower, estimate, upper)
    )
    return Level(
        name, words, f"{number(estimate, 1)} ({span(lower, upper, 1)})", (low, middle, high)
    )


def _standings(fit: Fit, found: Diagnosis, data: Assessment) -> Iterator[list[Standing]]:
    skills = fit.calibration.judged_skills

    def reshape_column(diagnosis: Diagnosis, name: str) -> np.ndarray:
        return diagnosis.mastery[name].to_numpy().reshape(len(data.persons), len(skills))

    probability, verdict, rests_on_prior = (
        reshape_column(found, name) for name in ("probability", "verdict", "rests_on_prior")
    )
    depends_on_process = np.zeros(verdict.shape, bool)
    if channels := {name: True for name in fit.model.reads if name in ("times", "fixations")}:
        accuracy_verdict = reshape_column(diagnose(fit, withheld(data, channels)), "verdict")
        depends_on_process = (verdict != accuracy_verdict) & (verdict != "undecided")
    columns = (
        probability,
        np.where(depends_on_process, "undecided", verdict),
        rests_on_prior,
        depends_on_process,
    )
    rule_counts = sum((skill.items for skill in fit.model.skills), np.zeros(len(data.items)))
    simplest_first = np.argsort(rule_counts, kind="stable")
    item_indices = [simplest_first[skill.items[simplest_first]] for skill in skills]
    items = np.array(data.items, object)

    def build_standing(row: int, k: int) -> Standing:
        skill, own = skills[k], item_indices[k]
        answers = data.subtasks.get(skill.name, data.responses)[row, own]
        right_count, missed = (answers == 1).sum(), items[own][answers == 0]
        judged = (column[row, k] for column in columns)
        return Standing(skill.name, skill.kind, skill.trait, right_count, missed, *judged)

    shown = [k for k, skill in enumerate(skills) if skill.name not in found.unclear_rules]
    return ([build_standing(row, k) for k in shown] for row in range(len(data.persons)))


def _pages(fit: Fit, data: Assessment, own: bool) -> Iterator[str]:
    """`own` says that the data are the fit's, whose persons are scored already."""
    found, data = diagnose(fit, None if own else data), fit.model.match(data, partial=True)
    traits = fit.model.traits
    # The scales span three standard deviations of the population each way.
    drawn = fit.model.draw_population(fit.estimate, 4000, np.random.default_rng(0))
    reach = [3 * drawn["traits"][:, m].std() for m in range(len(traits))]
    persons = found.persons.to_dict("records")
    for answers, person, skills in zip(
        data.responses, persons, _standings(fit, found, data), strict=True
    ):
        right, answered = int((answers == 1).sum()), person["answered"]
        subtitle = (
            f"Answered {answered:,} of {counted(len(data.items), 'item')} and got {right:,} right."
        )
        subtitle += format_simulated_label(data.notes)
        page = Document(
            "Individual report", f"Examinee {person['person']}", subtitle, fit.converged
        )
        levels = [_level(t, person[t], person[f"{t}_sd"], reach[m]) for m, t in enumerate(traits)]
        values = {
            "answered": answered,
            "overview": overview(skills),
            "advice": advice(skills),
            # The person table may also have an extra column of the responses by this name.
            "strategy": strategy(person) if "strategy" in found.mastery else [],
            "skills": skills,
            "levels": levels,
        }
        shared = {"diagnosis": found, "labels": _VERDICTS, "percent": percent}
        yield render("person.html", {"page": page} | values | shared)


def _data(fit: Fit, new: Any) -> Assessment:
    require_fit(fit)
    return fit.require_data("report on them") if new is None else read_assessment(new)


def report_person(
    fit: Fit,
    person: object,
    path: str | Path,
    *,
    new: Any = None,
    level: float | None = None,
    force: bool = False,
) -> Path:
    """Write one examinee's page, and return its file.

    Args:
        fit: From `fit` or `load`.
        person: The examinee's id, exactly as the person table has it.
        path: A name that ends in .html, or a folder.
        new: Responses that hold this person, as `score` takes them. By default, the fit's own.
        level: The chance of success that counts as mastery. By default the fit's own.
        force: Replace an HTML file that is not an unedited report or page. The output of another
            command is never replaced.

    Returns:
        The file that was written.
    """
    data, path = _data(fit, new), html_file(path, file_name(str(person)))
    rows = np.flatnonzero(data.persons == str(person))
    if len(rows) != 1:
        raise InputError(
            f"{printable(data.source)}: {counted(len(rows), 'person')} with the id "
            f"{quoted(person)}. Give one person's id, spelled exactly as in the responses."
        )
    data = data.take(rows)
    if new is None:
        fit = replace(fit, data=data, person_table=fit.persons().iloc[rows].reset_index(drop=True))
    fit = rescore_at_level(fit, level)
    # A page that is rewritten in a directory of pages stays one of them.
    entry = read_manifest(path.parent).get(path.name)
    command = entry.command if entry and entry.command == PERSON_PAGES_COMMAND else "report"
    return write_page(next(_pages(fit, data, new is None)), OutputFile(path, command, force))


def _file_names(persons: list[str]) -> list[str]:
    """Distinct even where a file system ignores case."""
    names: dict[str, str] = {}
    for row, person in enumerate(persons, 1):
        name = file_name(person)
        while name.casefold() in names:
            name += f"_{row}"
        names[name.casefold()] = f"{name}.html"
    return list(names.values())


def report_persons(
    fit: Fit,
    folder: str | Path,
    *,
    new: Any = None,
    level: float | None = None,
    force: bool = False,
) -> list[Path]:
    """Write ID.html for every examinee, and return the files in the persons' order.

    Args:
        fit: From `fit` or `load`.
        folder: A folder for the pages alone.
        new: Other persons' responses, as `score` takes them. By default, the fit's own.
        level: The chance of success that counts as mastery. By default the fit's own.
        force: Replace the pages of an earlier run in that folder.

    Returns:
        The files that were written, in the order of the persons.
    """
    folder = Path(folder)
    if (folder / "summary.json").exists():  # results are passed on, and pages name examinees
        raise InputError(
            f"{printable(folder)} holds results. Give the pages a folder of their own."
        )
    output = OutputDirectory(folder, PERSON_PAGES_COMMAND, force)
    output.check()
    data = _data(fit, new)
    if len(data.persons) > MAX_PAGES:
        raise InputError(
            f"there are {len(data.persons):,} persons, past the limit of {MAX_PAGES:,} pages at "
            "once. Give the responses of a part of them."
        )
    fit = rescore_at_level(fit, level)
    names = _file_names(data.persons.tolist())
    with output.stage(names) as staging:
        for name, page in zip(names, _pages(fit, data, new is None), strict=True):
            (staging / name).write_text(page, encoding="utf-8")
    return [folder / name for name in names]
