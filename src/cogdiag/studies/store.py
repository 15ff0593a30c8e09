"""A study's finished replications: a file each, written whole or not at all."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from cogdiag.data.folders import OutputDirectory, atomic_file
from cogdiag.data.labels import printable
from cogdiag.errors import InputError
from cogdiag.fitting.storage import FILE_NAME
from cogdiag.studies.outcome import Outcome
from cogdiag.studies.plan import Plan, Task

TABLES = ("recovery", "overview", "person_recovery", "convergence", "replications", "calibration")
SUMMARY = "study.json"
FILES = (SUMMARY, "sample_size.csv", *(f"{name}.csv" for name in TABLES))
_PLAN = "plan.json"


@dataclass(frozen=True)
class Store:
    """File names start with a `digest` of the plan, so two studies' results can never mix."""

    folder: Path
    digest: str

    @classmethod
    def open(cls, out: Path, plan: Plan, force: bool) -> Store:
        """Take up the same study where it stopped. Another run is replaced only by `force`."""
        folder = out / "replications"
        earlier = (folder / _PLAN).read_bytes() if (folder / _PLAN).is_file() else None
        if (out / FILE_NAME).exists():
            raise InputError(f"{printable(out)} holds a fit. Give the study a folder of its own.")
        is_resumed = bool(earlier and (out / SUMMARY).exists())
        OutputDirectory(out, "study", force or is_resumed).check(FILES)
        if earlier is not None and force:
            for file in folder.glob(f"{_digest(earlier)}-*.json"):
                file.unlink()
        elif earlier not in (None, plan.text.encode()):
            raise InputError(
                f"{printable(out)} holds a study with other settings{_difference(earlier, plan)}. "
                "Repeat its settings to resume it, choose another --out, or add --force to "
                "discard its replications."
            )
        _write(folder / _PLAN, plan.text)
        return cls(folder, _digest(plan.text.encode()))

    def _file(self, task: Task) -> Path:
        return self.folder / "{}-{}-{}-{}.json".format(self.digest, *task)

    def put(self, task: Task, outcome: str) -> None:
        _write(self._file(task), outcome)

    def get(self, task: Task) -> Outcome:
        try:
            return Outcome.parse(self._file(task).read_text(encoding="utf-8"))
        except FileNotFoundError, TypeError, ValueError:
            return Outcome(error="Its file is missing or damaged.")


def _write(path: Path, text: str) -> None:
    with atomic_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _digest(plan: bytes) -> str:
    return hashlib.sha256(plan).hexdigest()[:12]


def _difference(earlier: bytes, plan: Plan) -> str:
    try:
        before = dict(json.loads(earlier))
    except TypeError, ValueError:
        return ""
    changed = [name for name, value in json.loads(plan.text).items() if before.get(name) != value]
    return f" ({', '.join(changed)})" if changed else ""
