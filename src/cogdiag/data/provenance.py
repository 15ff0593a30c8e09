"""Which command wrote an existing file, and whether the file was edited since.

Each output directory has a manifest with the command and SHA-256 of every file written there.
A file without an entry is identified by its content.
"""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

MANIFEST_NAME = ".cogdiag.json"
FIT_NAME = "fit.nc"
REPORT_NAME = "report.html"
FIT_FILES = (FIT_NAME, REPORT_NAME, "summary.json", "parameters.csv", "persons.csv")

# Commands with a file output and a directory output have a name for each.
PERSON_PAGES_COMMAND = "report --all-persons"
DIAGNOSIS_TABLES_COMMAND = "diagnose --tables"

_DATA_FILE = re.compile(
    r"(responses|times|fixations|subtask_.*|q|ledger|true_parameters|true_persons)\.csv|README\.txt"
)
_PERSON_TABLE_HEADER = "person,answered,.*,flag"
_FIT_TABLE_HEADERS = {
    "persons.csv": _PERSON_TABLE_HEADER,
    "parameters.csv": "parameter,name,component,estimate,",
}
_TABLE_HEADERS = {
    "score": _PERSON_TABLE_HEADER,
    "diagnose": "person,skill,probability,verdict,",
    "predict": "item,quantity,component,estimate,",
    "compare": "model,elpd_loo,",
}
_PAGE_KINDS = {
    "Model report": "report",
    "Individual report": "report",
    "Model comparison": "compare",
    "Condensation rules": "link",
    "Simulation study": "study",
}
_RESULT_MARKERS = {
    "study.json": "study",
    "ranking.csv": "link",
    "findings.txt": "check",
    "findings.csv": "audit",
    "skills.csv": DIAGNOSIS_TABLES_COMMAND,
}
_SIGNATURE_SIZE = 1 << 18


class ManifestEntry(NamedTuple):
    """`sha256` is None for a file that was identified by its content."""

    command: str
    sha256: str | None

    def matches_file(self, path: Path) -> bool:
        """Return whether the file at `path` is known to be unedited."""
        return self.sha256 is not None and self.sha256 == compute_sha256(path)


type Manifest = dict[str, ManifestEntry]


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_data_file(name: str) -> bool:
    """Return whether `name` belongs to an imported or simulated data set, not to results."""
    return _DATA_FILE.fullmatch(name) is not None


def read_manifest(directory: Path) -> Manifest:
    """Return the entries whose files are in `directory`; none if the manifest is unreadable."""
    try:
        stored = dict(json.loads((directory / MANIFEST_NAME).read_bytes()))
        names_without_command = {name for name, value in stored.items() if isinstance(value, str)}
        manifest = {
            name: ManifestEntry(_infer_command_from_name(name, names_without_command), value)
            if name in names_without_command
            else ManifestEntry(**value)
            for name, value in stored.items()
        }
        return {
            name: entry
            for name, entry in manifest.items()
            if Path(name).name == name and _is_regular_file(directory / name)
        }
    except OSError, ValueError, TypeError:
        return {}


def serialize_manifest(manifest: Mapping[str, ManifestEntry]) -> str:
    return json.dumps({name: entry._asdict() for name, entry in manifest.items()}, indent=1)


def identify_file(path: Path, manifest: Manifest) -> ManifestEntry | None:
    """Return the entry of `path` in its directory's `manifest`, or one inferred from its content.

    None means that the file is absent, or that cogdiag did not write it.
    """
    if path.name in manifest:
        return manifest[path.name]
    if not _is_regular_file(path):
        return None
    with path.open("rb") as file:
        head = file.read(_SIGNATURE_SIZE).decode("utf-8-sig", errors="replace")
    if _is_fit_file(path, head):
        return ManifestEntry(manifest[FIT_NAME].command if FIT_NAME in manifest else "fit", None)
    for command, header in _TABLE_HEADERS.items():
        if re.match(header, head):
            return ManifestEntry(command, None)
    page_command = _PAGE_KINDS.get(_find_page_kind(head))
    return ManifestEntry(page_command, None) if page_command else None


def is_saved_fit(path: Path) -> bool:
    """Return whether `path` ends in the trailer of a saved fit, whatever its checksum."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return b"cogdiag fit format " in file.read()


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _find_page_kind(head: str) -> str:
    match = re.search('<main class="cogdiag">.*?<p class="kind">(.*?)</p>', head, re.DOTALL)
    return match[1] if match else ""


def _is_fit_file(path: Path, head: str) -> bool:
    """Return whether `path`, which starts with `head`, is one of a fit directory's files."""
    if path.name not in FIT_FILES or not path.with_name(FIT_NAME).is_file():
        return False
    if path.name == FIT_NAME:
        return is_saved_fit(path)
    if path.name == REPORT_NAME:
        return _find_page_kind(head) == "Model report"
    return re.match(_FIT_TABLE_HEADERS.get(path.name, r'\{\s*"model":'), head) is not None


def _infer_command_from_name(name: str, names: Collection[str]) -> str:
    """Return the command that wrote `name`, given all `names` in a manifest of version 0.2.0.

    Such a manifest holds only hashes. It lists at most one data set, one fit and one other result.
    """
    if "true_parameters.csv" in names:
        data_command = "simulate"
    elif any(other == "q.csv" or other.startswith("subtask_") for other in names):
        data_command = "demo"
    else:
        data_command = "import"
    if is_data_file(name):
        return data_command
    # Any later result removed the README.txt of a demo from the manifest.
    if data_command == "demo" and "README.txt" in names:
        return "demo"
    if name in FIT_FILES and FIT_NAME in names:
        return "fit"
    commands = (command for marker, command in _RESULT_MARKERS.items() if marker in names)
    return next(commands, PERSON_PAGES_COMMAND)
