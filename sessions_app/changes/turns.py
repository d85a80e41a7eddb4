"""The turns of a session that are shown or rolled back."""

from dataclasses import dataclass
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext_noop

from sessions_app.lib.forms import Count, InputForm
from sessions_app.lib.refusals import Refusal


@dataclass(frozen=True)
class Turns:
    """Both ends are included. With no `last`, they go on to the session's end."""

    first: int = 1
    last: int | None = None

    def __post_init__(self) -> None:
        if self.last is not None and self.last < max(self.first, 1):
            message = gettext_noop("The last turn, %(last)s, comes before the first, %(first)s.")
            raise Refusal(message, last=self.last, first=max(self.first, 1))

    @property
    def numbers(self) -> range:
        """What comes before the first turn counts with it."""
        return range(self.first if self.first > 1 else 0, 2**63 if self.last is None else self.last + 1)


ALL_TURNS = Turns()


class TurnsForm(InputForm):
    turn = Count(initial=1)
    to = Count(initial=0)


def turns_in(form: dict[str, Any]) -> Turns:
    """On a page, the last turn follows the first when that is moved past it."""
    return Turns(form["turn"], max(form["to"], form["turn"]) if form["to"] else None)


def add_turn_options(parser: CommandParser) -> None:
    parser.add_argument("--from-turn", type=int, default=1, metavar="N", help="leave out the turns before this one")
    parser.add_argument("--to-turn", type=int, metavar="N", help="leave out the turns after this one")
