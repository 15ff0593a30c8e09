"""What is known about a table before it is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cogdiag.data.labels import find

ROLES = ("person", "item", "response", "time", "fixations", "key")
Several = str | float | Iterable[str | float] | None


@dataclass(frozen=True)
class Hints:
    """What the user said about the columns, and what the responses say about a second file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    extras: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    by_position: bool = False
    keyed: bool = False
    items: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, missing: Several, columns: Mapping[str, str] | None, extras: Several, by_position: bool
    ) -> Hints:
        """From the options as a user gives them."""
        roles = {
            ROLES[find(role, ROLES, "role", "--column")]: str(label)
            for role, label in (columns or {}).items()
        }
        return cls(roles, _texts(extras), _texts(missing), by_position)


def _texts(several: Several) -> tuple[str, ...]:
    if several is None:
        return ()
    many = isinstance(several, Iterable) and not isinstance(several, str)
    return tuple(str(one).strip() for one in (several if many else [several]))  # type: ignore
