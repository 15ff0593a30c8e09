"""The options with which every command reads responses."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from cogdiag.data.hints import Hints
from cogdiag.data.labels import fold, quoted
from cogdiag.errors import InputError

if TYPE_CHECKING:
    from cogdiag.data.assessment import Assessment
    from cogdiag.data.responses import Request

Repeated = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the responses. Use as `reading: ReadOptions = ReadOptions()`."""

    times: Path | None = None
    "Response times, laid out like the responses."

    fixations: Path | None = None
    "Fixation counts, laid out like the responses."

    subtask: Repeated = ()
    "NAME=FILE: responses to one subtask of each item. Repeat for each subtask."

    key: Path | None = None
    "The right answer to each item, to score letter answers."

    missing: Repeated = ()
    "A code that means no answer, such as 9 or -99. Repeat for each code."

    sheet: str | None = None
    "The sheet of a workbook, or the object of an R file, that holds the responses."

    column: Repeated = ()
    "ROLE=NAME: the column for person or, if long, item, response, time, fixations or key."

    extra: Repeated = ()
    "A column to carry to the output and never take for an item. Repeat for each."

    by_position: Flag = False
    "Match items by their order although their labels differ."

    def read(self, responses: Path) -> Assessment:
        from cogdiag.data.responses import read_whole

        return read_whole(responses, self._request())

    def stream(self, responses: Path, rows: int) -> Iterator[Assessment]:
        from cogdiag.data.responses import stream_assessment

        return stream_assessment(responses, self._request(), rows=rows)

    def _request(self) -> Request:
        from cogdiag.data.responses import Request

        columns = parse_pairs(self.column, "--column")
        hints = Hints.of(self.missing, columns, self.extra, self.by_position)
        subtasks = parse_pairs(self.subtask, "--subtask")
        return Request(hints, self.times, self.fixations, subtasks, self.key, self.sheet)


def collect_input_paths(*arguments: Any) -> list[Path]:
    """Return every existing file that a command's `arguments` could name.

    An argument is a path, a PATH#SHEET, a NAME=PATH, a fit's directory, or a sequence or group of
    options that holds such values.
    """
    paths = []
    for argument in arguments:
        if isinstance(argument, str | Path):
            for text in (str(argument), str(argument).partition("=")[2].strip()):
                path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path raises for ~unknown)
                paths += [path, path / "fit.nc", Path(str(path).rpartition("#")[0])]
        elif isinstance(argument, tuple | list):
            paths += collect_input_paths(*argument)
        elif is_dataclass(argument):
            paths += collect_input_paths(*vars(argument).values())
    return [path for path in paths if path.is_file()]


def parse_pairs(values: Sequence[str] | None, option: str) -> dict[str, str]:
    """Split each NAME=VALUE given to a repeated option."""
    pairs: dict[str, str] = {}
    for text in values or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE, but got {quoted(text)}.")
        if fold(name) in map(fold, pairs):
            raise InputError(f"{option} names {quoted(name)} twice. Give each name once.")
        pairs[name] = value
    return pairs
