"""Scores, diagnoses and predictions as the terminal shows them."""

from typing import TYPE_CHECKING

from cogdiag.data.labels import counted
from cogdiag.reporting.terminal import print_remarks, print_table

if TYPE_CHECKING:  # each command loads only its own analysis
    from cogdiag.analysis.diagnosis import Diagnosis
    from cogdiag.analysis.prediction import Prediction


def print_diagnosis(diagnosis: Diagnosis) -> None:
    persons = diagnosis.persons
    skills = diagnosis.skills.loc[:, (diagnosis.skills != "").any()]
    intervals = ", and cutlines with 95% intervals" * ("cutline" in skills)
    if len(skills):
        print_table(skills, f"Verdicts on {counted(len(persons), 'person')}{intervals}")
    for name in diagnosis.mastery.columns.intersection(["profile", "strategy"]):
        counts = persons[name].value_counts().reset_index(name="persons")
        print_table(counts, f"Persons by {name}", most=10)
    print_remarks(["", *diagnosis.notes], diagnosis.warnings, diagnosis.converged)


def print_prediction(prediction: Prediction) -> None:
    table = prediction.table
    print_table(table.loc[:, (table != "").any()], "New items, with 95% intervals")
    print_remarks(["", *prediction.notes], prediction.warnings, prediction.converged)
