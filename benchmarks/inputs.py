"""The benchmarks' inputs, as files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

import cogdiag as cd
import truths
from cogdiag.studies.examples import analogies, assembly
from places import DATA

SEED = 1


@dataclass(frozen=True)
class Files:
    """What one fit reads."""

    responses: Path
    q: Path | None = None
    components: Mapping[str, Sequence[str]] = field(default_factory=dict)
    times: Path | None = None
    fixations: Path | None = None
    subtasks: Mapping[str, Path] = field(default_factory=dict)

    def arguments(self) -> list[object]:
        """The arguments that name these files, for `cogdiag fit` and the Python peers alike."""
        options = [("--q", self.q), ("--times", self.times), ("--fixations", self.fixations)]
        options += [("--component", f"{c}={','.join(r)}") for c, r in self.components.items()]
        options += [("--subtask", f"{name}={path}") for name, path in self.subtasks.items()]
        return [self.responses, *(part for option in options if option[1] for part in option)]


def real(name: str) -> Files:
    """A real data set's responses and Q-matrix."""
    folder = DATA / name
    if not folder.is_dir():
        raise SystemExit(f"{folder} is missing. Set COGDIAG_DATA to the folder of real data sets.")
    return Files(folder / "responses.csv", folder / "q.csv")


def analogy(model: str) -> Files:
    return replace(real("analogy"), components={} if model == "lltm" else analogies.COMPONENTS)


def with_rule_per_item(files: Files, folder: Path) -> Files:
    """The same responses with the identity as Q, under which `lltm-2pl` is the ordinary 2PL."""
    items = pd.read_csv(files.responses, index_col=0, nrows=0).columns
    return replace(files, q=_write_q(pd.DataFrame(np.eye(len(items)), items, items), folder))


def simulated(
    model: str, persons: int, folder: Path, seed: int = SEED, rules: int = truths.RULES
) -> Files:
    """Data for a preset. The test depends on the seed, and not on the number of persons."""
    files = _draw(truths.truth(model, seed, rules), persons, folder, seed)
    return replace(files, fixations=None) if model == "jrt-dina" else files


def two_parameter(persons: int, folder: Path, seed: int = SEED) -> Files:
    """Responses to a 2PL test, which is the same whatever the seed."""
    return _draw(truths.two_parameter(SEED), persons, folder, seed)


def paper_assembly(persons: int, folder: Path) -> Files:
    """Accuracy, times and fixation counts on the MJ-DINA paper's own Q-matrix."""
    truth = truths.Truth(cd.MJDINA(assembly.Q), assembly.TRUTH, assembly.Q.to_frame())
    return _draw(truth, persons, folder, SEED)


def long_table(files: Files, seed: int) -> Path:
    """The responses with a row for each person and item, and made-up times."""
    wide = pd.read_csv(files.responses, index_col=0).rename_axis(columns="item")
    table = wide.stack().to_frame("response")
    table["time"] = np.random.default_rng(seed).lognormal(3, 0.5, len(table)).round(3)
    table.to_csv(path := files.responses.with_name("long.csv"))
    return path


def unwritten_items(files: Files) -> Path:
    """A Q-matrix of ten new items, built as the test's first ten are."""
    q = pd.read_csv(files.q, index_col=0).head(10).add_prefix("new_", axis="index")
    return _write_q(q, files.q.with_name("unwritten"))


def _draw(truth: truths.Truth, persons: int, folder: Path, seed: int) -> Files:
    data = cd.simulate(truth.model, persons, parameters=truth.parameters, seed=seed).data
    if data.times is not None:
        data = replace(data, times=data.times.round(3))
    folder.mkdir(parents=True, exist_ok=True)
    written = {path.stem: path for path in cd.write_assessment(data, folder, force=True)}
    return Files(
        responses=written["responses"],
        q=None if truth.q is None else _write_q(truth.q, folder),
        components=truth.components,
        times=written.get("times"),
        fixations=written.get("fixations"),
        subtasks={name: written[f"subtask_{name}"] for name in data.subtasks},
    )


def _write_q(q: pd.DataFrame, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    q.astype(int).to_csv(folder / "q.csv", index_label="item")
    return folder / "q.csv"
