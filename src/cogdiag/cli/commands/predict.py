"""`cogdiag predict`."""

from pathlib import Path

from cogdiag.cli.reading import Flag


def predict(
    fit: Path,
    /,
    *,
    q: Path,
    out: Path | None = None,
    no_residuals: Flag = False,
    seed: int = 1,
    force: Flag = False,
) -> int:
    """Predict the difficulty and proportion correct of unwritten items from their rows of Q.

    The intervals include what the rules don't explain: a fit without item residuals is refitted
    with them. Exits with status 3 if the fit can't be trusted.

    Args:
        fit: A fit's folder, or its fit.nc.
        q: A row per new item, with the columns of the fit's Q-matrix.
        out: A CSV file to write, with a row per item and quantity.
        no_residuals: Trust the rules fully. The intervals are then too narrow for any one item.
        seed: The same seed gives the same result.
        force: Replace this command's earlier output even if it was edited.
    """
    import cogdiag
    from cogdiag.cli.results import check_table_output, exit_status, write_result
    from cogdiag.fitting.storage import load
    from cogdiag.reporting.terminal_decisions import print_prediction

    output = check_table_output(out, "predict", force, fit, q) if out else None
    fitted, items = load(fit), cogdiag.read_q(q, unused=True)
    found = cogdiag.predict(fitted, items, residuals=not no_residuals, seed=seed, progress=True)
    print_prediction(found)
    write_result(found.table, output)
    return exit_status(found.converged)
