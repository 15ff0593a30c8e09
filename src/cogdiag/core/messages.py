"""Messages to the user, with the properties that code may act on."""

from collections.abc import Iterable
from typing import Literal, Self

type Severity = Literal["note", "warning", "error"]

SIMULATED = "simulated"
"""The code of the note that marks data as simulated."""


class Message(str):
    """A text that users read as a plain string. Code reads its fields, and never its words.

    `code` identifies the kind of message. One that `is_private` can quote an examinee's id, a
    cell or a path, so it stays out of reports and shared fits.
    """

    code: str
    severity: Severity
    is_private: bool

    def __new__(cls, code: str, severity: Severity, text: str, is_private: bool = False) -> Self:
        message = super().__new__(cls, text)
        message.code, message.severity, message.is_private = code, severity, is_private
        return message

    def __getnewargs__(self) -> tuple[str, Severity, str, bool]:  # type: ignore[override]
        return self.code, self.severity, str(self), self.is_private


def has_code(text: str, code: str) -> bool:
    return isinstance(text, Message) and text.code == code


def is_private(text: str) -> bool:
    return isinstance(text, Message) and text.is_private


def mark_input_messages(texts: Iterable[str], severity: Severity) -> list[Message]:
    """Return the messages about a user's input as private, unless one is already a Message."""
    return [
        text if isinstance(text, Message) else Message("input", severity, text, is_private=True)
        for text in texts
    ]
