"""What every command shares."""

from collections.abc import Iterable
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from sessions_app.catalog.lookup import completed_session_ids, session_ids
from sessions_app.lib.text import json_text, one_line

from .progress import sync_in_terminal


class Command(BaseCommand):
    """The base of our commands. `dshadmin.cli` prepares the database before them and words their refusals."""

    # Checks load every page and the API, which costs more than most commands do.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"} | {
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)
        self._id_options = [each.dest for each in parser._actions if (each.metavar or each.dest.upper()) == "ID"]
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        """An argument called ID is a session's id. `handle` gets it whole, even if only its beginning is typed."""
        for name in self._id_options if self.takes_id_prefixes(options) else ():
            if typed := options[name]:
                is_one = isinstance(typed, str)
                options[name] = self.whole_session_ids([typed])[0] if is_one else self.whole_session_ids(typed)
        return super().execute(*args, **options)

    def takes_id_prefixes(self, options: dict[str, Any]) -> bool:
        return True

    def whole_session_ids(self, typed: list[str]) -> list[str]:
        if session_ids().issuperset(typed):
            return typed
        # A beginning is only unique among the sessions that are there now. The command's own sync gives the warnings.
        sync_in_terminal(warn=False)
        return completed_session_ids(typed)

    def is_for_a_person(self, json: bool) -> bool:
        return self.stdout.isatty() and not json

    def write_lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.stdout.write(line)

    def write_json(self, value: object, indent: int | None = 2) -> None:
        self.stdout.write(json_text(value, indent))

    def tell(self, message: object) -> None:
        """Progress and remarks go to standard error, so that standard output holds only data."""
        self.stderr.write(one_line(message), style_func=str)


def add_home_option(parser: CommandParser, text: str = "default: that of what is named, or else the first") -> None:
    parser.add_argument("--home", default="", metavar="NAME", help=f"one of `dshadmin homes list`; {text}")
