"""Command output in which text from logs stays text."""

import json
import re
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_SEPARATORS = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Without the characters that steer a terminal. Tabs and new lines stay."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())


def escape_controls(json_text: str) -> str:
    """JSON leaves these characters raw, although terminals and line readers act on them."""
    return _LINE_SEPARATORS.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)


def json_text(value: object, indent: int | None = None) -> str:
    return escape_controls(json.dumps(value, ensure_ascii=False, indent=indent))


class Command(BaseCommand):
    """The base of our commands. `dshadmin.cli` prepares the database before them and words their refusals."""

    # Checks load every page and the API, which costs more than most commands do.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"} | {
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def write_json(self, value: object, indent: int | None = 2) -> None:
        self.stdout.write(json_text(value, indent))

    def tell(self, message: object) -> None:
        """Progress and remarks go to standard error, so that standard output holds only data."""
        self.stderr.write(one_line(message), style_func=str)
