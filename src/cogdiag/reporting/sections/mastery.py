"""Who has mastered what, over all persons."""

from collections.abc import Iterator

import pandas as pd

from cogdiag.analysis.diagnosis import VERDICTS, Diagnosis
from cogdiag.data.labels import quoted
from cogdiag.reporting import plots
from cogdiag.reporting.document import (
    Cell,
    Columns,
    Finding,
    Section,
    Verdict,
    estimates,
    picture,
    tables,
)
from cogdiag.reporting.wording import named, percent


def _finding(diagnosis: Diagnosis) -> Finding:
    skills = diagnosis.skills[~diagnosis.skills["skill"].isin(diagnosis.unclear_rules)]
    with_rules = skills["component"][skills["kind"] == "rule"]
    if (skills["kind"] == "component").sum() > 1 or len(with_rules) > 1:
        skills = skills[(skills["kind"] != "component") | ~skills["component"].isin(with_rules)]
    else:
        skills = skills[skills["kind"] != "rule"]
    shares = skills.set_index("skill")[list(VERDICTS)] / len(diagnosis.persons)
    # Verdicts often tie where the probabilities don't.
    shares["probability"] = diagnosis.mastery.groupby("skill")["probability"].mean()
    shares = shares.sort_values(
        ["non-master", "undecided", "probability"], ascending=[False, False, True]
    )
    lacking, unsure, masters = (percent(shares[verdict].iloc[0]) for verdict in VERDICTS)
    if len(shares) == 1:
        return Finding(
            f"{masters} of persons have mastered what the test measures.",
            f"{lacking} have not yet, and {unsure} are undecided.",
        )
    most = shares.sort_values(["master", "probability"]).index[-1]
    widest = f"The most widely mastered is {quoted(most)}, by {percent(shares['master'][most])}."
    if not shares["non-master"].any():
        return Finding("No person is shown to lack any of the skills.", widest)
    widest = "" if most == shares.index[0] else f" {widest}"
    return Finding(
        f"The skill most often lacking is {quoted(shares.index[0])}.",
        f"{lacking} of persons have not yet mastered it, {masters} have, and {unsure} are "
        f"undecided.{widest}",
    )


def _identification(diagnosis: Diagnosis) -> Iterator[Verdict]:
    answering = diagnosis.persons["answered"].to_numpy() > 0
    open_ = diagnosis.mastery["rests_on_prior"].to_numpy().reshape(len(answering), -1)[answering]
    shares = pd.Series(open_.mean(0), diagnosis.skills["skill"]).sort_values(ascending=False)
    if len(shares := shares[shares > 0]):
        yield Verdict(
            "Identification",
            "caution",
            f"For some persons the answers can't show whether {named(shares.index)} "
            f"{'is' if len(shares) == 1 else 'are'} mastered, so the result reflects what is usual "
            f"in the population. For {quoted(shares.index[0])} that is {percent(shares.iloc[0])} "
            "of persons. Items that need a skill on its own would settle it.",
        )


def mastery(diagnosis: Diagnosis) -> Section:
    skills, persons = diagnosis.skills, len(diagnosis.persons)
    kinds = skills["kind"] if skills["kind"].nunique() > 1 else [""] * len(skills)
    columns: Columns = {"Skill": list(map(Cell, skills["skill"], kinds, strict=True))}
    for verdict in VERDICTS[::-1]:
        columns[verdict.capitalize()] = [
            Cell(percent(n / persons), f"{n:,}") for n in skills[verdict]
        ]
    columns["Items"] = [Cell(f"{count:,}") for count in skills["items"]]
    if "cutline" in skills:
        columns[Cell("Cutline", "95% interval")] = estimates(skills, "cutline")
    note = " ".join(diagnosis.notes)
    return Section(
        "Who has mastered what",
        pictures=[picture(plots.mastery(diagnosis), "Mastery of each skill", note)],
        tables=tables("Verdicts", "The share and the number of persons.", columns),
        findings=[_finding(diagnosis)],
        verdicts=list(_identification(diagnosis)),
    )
