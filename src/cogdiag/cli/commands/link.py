"""`cogdiag link`: which condensation rule joins the subtasks to the whole task."""

import sys
from pathlib import Path
from typing import Any, Literal

from cogdiag.cli.reading import Flag, Repeated, collect_input_paths, parse_pairs


def link(
    composite: Path,
    /,
    *,
    subtask: Repeated,
    out: Path,
    subtask_scale: Literal["score", "rasch"] = "score",
    composite_scale: Literal["score", "rasch", "logit"] = "score",
    predict: Repeated = (),
    missing: Repeated = (),
    column: Repeated = (),
    extra: Repeated = (),
    by_position: Flag = False,
    folds: int = 10,
    bootstrap: int = 200,
    seed: int = 1,
    no_report: Flag = False,
    force: Flag = False,
) -> int:
    """Find whether a task needs all of its subtasks, any of them, or a trade-off.

    Exits with status 3 if a fit or refit did not converge.

    Args:
        composite: Scores on the whole task, persons × items: 0/1 or proportions. FILE#SHEET picks a
            sheet.
        subtask: NAME=FILE: scores from 0 to 1 on one subtask, laid out like the composite. Give two
            or more.
        out: The folder for the results.
        subtask_scale: Use the subtasks' scores, or their probabilities under a Rasch model for
            each.
        composite_scale: Use the composite's scores, or its logits under a Rasch model; or the file
            holds logits.
        predict: NAME=FILE: new persons' scores on a subtask, to predict their composite. Give every
            subtask.
        missing: A code that means no score, such as 9 or -99. Repeat for each code.
        column: ROLE=NAME: the column for person or, if long, item or response.
        extra: A column that is no item. Repeat for each.
        by_position: Match items by their order although their labels differ.
        folds: Groups of persons to leave out in turn when ranking the rules.
        bootstrap: Refits that give the standard errors when a scale is rasch.
        seed: Decides the folds and the bootstrap.
        no_report: Leave out report.html.
        force: Replace the output of an earlier run in that folder.
    """
    from cogdiag.cli.linking import conclude_linking, write_linking
    from cogdiag.condensation.api import link as fit_rules
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.data.reading import read_scores
    from cogdiag.data.writing import write_table

    subtasks, new = parse_pairs(subtask, "--subtask"), parse_pairs(predict, "--predict")
    output = OutputDirectory(out, "link", force, collect_input_paths(composite, subtask, predict))
    output.check(["summary.json", "ranking.csv"])
    reading: dict[str, Any] = {
        "missing": missing,
        "columns": parse_pairs(column, "--column"),
        "extras": extra,
        "by_position": by_position,
    }
    scores = read_scores(composite, subtasks, **reading)
    unseen = read_scores(next(iter(new.values())), new, **reading) if new else None
    result = fit_rules(
        scores,
        subtask_scale=subtask_scale,
        composite_scale=composite_scale,
        folds=folds,
        bootstrap=bootstrap,
        seed=seed,
        progress=lambda step: print(f"{step}...", file=sys.stderr),
    )
    predictions = result.predict_items(unseen) if unseen else None
    with output.stage() as folder:
        if predictions is not None:
            write_table(predictions, folder / "predictions.csv")
        write_linking(result, folder, report=not no_report)
    return conclude_linking(result, out)
