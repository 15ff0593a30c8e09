"""Upgrades the header of a fit that was saved in an earlier format."""

import re
from collections.abc import Callable
from typing import Any

from cogdiag.core.messages import SIMULATED, Severity
from cogdiag.models import registry
from cogdiag.models.classification.migration import migrate_format_1_options
from cogdiag.numerics.space import Values

type Header = dict[str, Any]

_FORMAT_1_TRAIT_MODELS = ("rasch", "lltm", "lltm-2pl", "mltm-d", "gmltm-d", "mltm")
_FORMAT_1_Q_NOTE = re.compile(
    r".+?: (set aside the text in .*|read as Windows-1252\.|used the missing codes .*"
    r"|set aside \S+ rows? above the table, from .*)"
)
"""The notes of reading Q, which start with its path."""


def _classify_format_1_messages(header: Header) -> dict[str, tuple[str, Severity, bool]]:
    """Return the fields of the messages on a user's input, which format 1 saved as plain text."""
    data = header.get("data", {"notes": [], "warnings": []})
    q_notes = filter(_FORMAT_1_Q_NOTE.fullmatch, header["summary"]["notes"])
    messages: dict[str, tuple[str, Severity, bool]] = {
        **dict.fromkeys([*data["notes"], *q_notes], ("input", "note", True)),
        **dict.fromkeys(data["warnings"], ("input", "warning", True)),
    }
    simulated = [note for note in data["notes"] if note.startswith("These data are simulated")]
    return messages | dict.fromkeys(simulated, (SIMULATED, "note", False))


def _migrate_format_1(header: Header, data: Values) -> Header:
    """Make explicit the choices that format 1 left to the defaults of cogdiag 0.2.0."""
    options = registry.from_plain(header["options"])
    if header["model"] in _FORMAT_1_TRAIT_MODELS:
        options = {"item_residuals": False, "published_rules": True, "level": 0.5} | options
    else:
        options = migrate_format_1_options(options)
    # Format 1 flagged no partial test, and scoring a fit's own persons must still give its table.
    full_test_length = header["summary"]["items"]
    if data:
        counts = (data["responses"] >= 0).sum(1)
        full_test_length = int(counts[counts > 0].min())
    return header | {
        "options": registry.to_plain(options),
        "full_test_length": full_test_length,
        "messages": _classify_format_1_messages(header),
    }


_MIGRATIONS: dict[int, Callable[[Header, Values], Header]] = {1: _migrate_format_1}
"""Each function takes a header from the format of its key to the next."""


def migrate_header(header: Header, data: Values, version: int) -> Header:
    """Return the header of a file in format `version` as the current format would hold it.

    `data` are the arrays of the file's persons, and empty for a fit without them.
    """
    for source_version, migrate in _MIGRATIONS.items():
        if source_version >= version:
            header = migrate(header, data)
    return header
