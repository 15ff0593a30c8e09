"""Markdown tables of runs."""

from collections.abc import Mapping, Sequence

from cogdiag.numerics.threads import get_cpu_count
from measure import Run

Row = Mapping[str, object]


def show(title: str, rows: Sequence[Row], notes: Sequence[str] = ()) -> None:
    """Print a table whose columns are the rows' keys, without those that are empty throughout."""
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [key for key in keys if any(row.get(key) is not None for row in rows)]
    lines = [columns, ["---"] * len(columns)]
    lines += [[cell(row.get(column)) for column in columns] for row in rows]
    print(f"### {title}\n")
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)
    for note in notes:
        print(note, end="\n\n", flush=True)


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator


def on_cores(title: str) -> str:
    return f"{title}, {get_cpu_count()} cores"


def whole_cost(run: Run) -> Row:
    """The columns that every table of runs starts with."""
    return {
        "Program": run.name,
        "Whole run (s)": run.failure or run.completed_in,
        "Peak memory (MB)": run.megabytes,
    }


def cost(run: Run) -> Row:
    stages = {"Compile (s)": run.seconds("compile"), "Estimation (s)": run.seconds("estimate")}
    return {**whole_cost(run), **stages}


def sampler_row(run: Run, ours: Run) -> Row:
    """A sampler's costs and efficiency, and how many times better `ours` did."""
    return {
        **cost(run),
        "Smallest ESS": run.summary.get("min_ess"),
        "Largest R-hat": fixed(run.summary.get("max_rhat"), 3),
        "Divergences": run.summary.get("divergences"),
        "ESS/s": ess_per_second(run),
        "Our ESS/s ÷ this": ratio(ess_per_second(ours), ess_per_second(run)),
        "This whole run ÷ ours": ratio(run.completed_in, ours.completed_in),
    }


def ess_per_second(run: Run) -> float | None:
    return ratio(run.summary.get("min_ess"), run.seconds("estimate"))


def fixed(value: float | None, decimals: int) -> str | None:
    return None if value is None else f"{value:.{decimals}f}"


def cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
