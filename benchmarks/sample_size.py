"""How accurate MJ-DINA's diagnosis is on its paper's design, and what each channel adds."""

import argparse
import math

import cogdiag as cd
from cogdiag.studies.examples.assembly import TRUTH, Q
from places import BUILD
from tables import show

MEASURES = {
    "Skills right": ("mastery_accuracy", ""),
    "Profiles right": ("profile_accuracy", ""),
    "RMSE of ability": ("rmse", "ability"),
}


def with_error(row, column: str) -> str:
    value, error = row[column], row[f"{column}_se"]
    return "" if math.isnan(value) else f"{value:.3f} ({error:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, nargs="+", default=[50, 200, 1000])
    parser.add_argument("--replications", type=int, default=10)
    parser.add_argument("--draws", type=int, default=300, help="in each of two chains")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    study = cd.study(
        cd.MJDINA(Q),
        arguments.persons,
        arguments.replications,
        parameters=TRUTH,
        # Some of the paper's items favour non-masters, which the joint models allow and
        # the default ho-dina (the last, labelled ho-dina-2) does not.
        against=["jrt-dina", cd.HODINA(Q, monotone=False), "ho-dina"],
        chains=2,
        draws=arguments.draws,
        workers=arguments.workers,
        out=BUILD / "studies" / "sample-size",
        progress=True,
    )
    scores = study.person_recovery.set_index(["persons", "model", "measure", "name"])
    for column, title in (("value", "Accuracy"), ("difference", "Difference from mj-dina")):
        rows = [
            {"Persons": f"{each.persons:,}", "Model": each.model}
            | {
                heading: with_error(scores.loc[each.persons, each.model, *measure], column)
                for heading, measure in MEASURES.items()
            }
            | {"Converged": f"{each.converged} of {each.replications}"}
            for each in study.convergence.itertuples()
        ]
        show(f"{title}, with Monte Carlo errors", rows)


if __name__ == "__main__":
    main()
