from argparse import BooleanOptionalAction
from typing import Any

from django import forms
from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.browse.terminal import session_table
from sessions_app.catalog.filters import Choice, Moment, SessionFilter
from sessions_app.catalog.payloads import session_payloads
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.forms import Flag
from sessions_app.lib.refusals import Refusal


class Command(Base):
    help = "List sessions, newest first. Piped, it prints one JSON session a line."

    def add_arguments(self, parser: CommandParser) -> None:
        fields = SessionFilter.offered()
        parser.add_argument("words", nargs="*", metavar="WORD", help=str(fields.pop("q").help_text))
        for name, field in fields.items():
            parser.add_argument(f"--{name}", help=str(field.help_text), **_option(field))
        parser.add_argument("-n", "--limit", type=int, metavar="N", help="only the first N")
        parser.add_argument("--json", action="store_true", help="print JSON on a terminal too")

    def handle(self, words: list[str], limit: int | None, json: bool, **options: Any) -> None:
        if limit is not None and not 0 <= limit < 2**63:
            raise Refusal(gettext_noop("%(name)s must be a whole number."), name="--limit")
        sync_in_terminal()
        chosen = SessionFilter(options | {"q": " ".join(words)})
        found = chosen.sessions()
        shown = list(found[:limit])
        if not self.is_for_a_person(json):
            for session in session_payloads(shown):
                self.write_json(session, indent=None)
            return
        if shown:
            self.write_lines(session_table(shown, chosen.activity().tokens_of(shown)))
        self.tell(gettext("Sessions shown: %(shown)s of %(total)s.") % {"shown": len(shown), "total": found.count()})


def _option(field: forms.Field) -> dict[str, Any]:
    if isinstance(field, Flag):
        return {"action": BooleanOptionalAction}
    if isinstance(field, Choice):
        return {"type": str.lower, "choices": field.names}
    return {
        "metavar": "N" if isinstance(field, forms.IntegerField) else "DATE" if isinstance(field, Moment) else "NAME"
    }
