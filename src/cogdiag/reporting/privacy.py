"""Keeps examinees' ids and local paths out of a report."""

from collections.abc import Iterable, Sequence

from cogdiag.core.messages import SIMULATED, Severity, has_code, is_private
from cogdiag.data.labels import counted


def withhold_private_messages(messages: Sequence[str], severity: Severity) -> list[str]:
    """Return the public `messages`, followed by a count of any private ones."""
    public = [text for text in messages if not is_private(text)]
    if private_count := len(messages) - len(public):
        public.append(
            f"Reading the data gave {counted(private_count, severity)}, left out here because such "
            f"{severity}s can name examinees or files. See the summary.json that goes with these "
            "results."
        )
    return public


def format_simulated_label(notes: Iterable[str]) -> str:
    """Return the subtitle's suffix that keeps an example from being taken for real results."""
    return " Simulated data." if any(has_code(note, SIMULATED) for note in notes) else ""
