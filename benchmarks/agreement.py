"""How far two samplers' posteriors lie apart, in Monte Carlo errors."""

import numpy as np
import pandas as pd

from measure import Run
from tables import Row, show

KEY = ["parameter", "name", "component"]


def show_agreement(ours: Run, peer: Run) -> None:
    """Print a row per kind of parameter. Under agreement z is standard normal."""
    if ours.failure or peer.failure:
        return
    both = _keyed(ours).merge(
        _keyed(peer), on=KEY, how="outer", suffixes=("", "_peer"), indicator="source"
    )
    shared = both[both["source"] == "both"]
    rows = [_row(str(kind), group) for kind, group in shared.groupby("parameter")]
    notes = [
        "z is the difference of the posterior means over its Monte Carlo error, from both sides.",
        *(
            f"Not compared, being estimated by one side only: {len(group)} of `{kind}` ({name})."
            for side, name in (("left_only", ours.name), ("right_only", peer.name))
            for kind, group in both[both["source"] == side].groupby("parameter")
        ),
    ]
    show(f"Posterior agreement with {peer.name}", [*rows, _row("all", shared)], notes)


def _keyed(run: Run) -> pd.DataFrame:
    table = run.parameters().fillna({"name": "", "component": ""})
    # A pair is the same in either order, and a constant has no Monte Carlo error.
    table["name"] = [":".join(sorted(name.split(":"))) for name in table["name"]]
    table = table[table["sd"] > 0]
    if "mcse" not in table:
        table = table.assign(mcse=table["sd"] / np.sqrt(table["ess"]))
    return table[[*KEY, "estimate", "sd", "mcse"]]


def _row(kind: str, pairs: pd.DataFrame) -> Row:
    gap = (pairs["estimate"] - pairs["estimate_peer"]).abs()
    z = gap / np.hypot(pairs["mcse"], pairs["mcse_peer"])
    spread = pairs["sd"] / pairs["sd_peer"]
    return {
        "Parameter": kind,
        "Count": len(pairs),
        "Root mean square z": float(np.sqrt((z**2).mean())),
        "Largest absolute z": float(z.max()),
        "Beyond 3": int((z > 3).sum()),
        "Largest gap (posterior SDs)": float((gap / pairs["sd"]).max()),
        "Our SD ÷ theirs": f"{spread.min():.2f} to {spread.max():.2f}",
    }
