"""What the commands that import sessions share."""

from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext_noop

from sessions_app.catalog.paths import path_from_here, typed_path
from sessions_app.dsh.home.paths import is_absolute
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan

from .folders import as_map
from .imports import Import


class ImportCommand(VerbCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--map",
            dest="maps",
            metavar="OLD=NEW",
            action="append",
            default=[],
            help="sessions that were under the folder OLD arrive under NEW; may be repeated",
        )
        parser.add_argument(
            "--keep-both", action="store_true", help="import a diverged session as a fork of the one here"
        )
        parser.add_argument(
            "--allow-secrets", action="store_true", help="also import sessions that may bring back a redacted secret"
        )
        super().add_arguments(parser)

    def show(self, plan: Plan[Any]) -> None:
        super().show(plan)
        assert isinstance(plan, Import)
        for warning in plan.warnings:
            self.stdout.write(f"! {one_line(warning)}")
        if plan.result:
            self.stdout.write(plan.outcome)


def typed_map(maps: list[str]) -> dict[str, str]:
    return as_map([_pair(text) for text in maps])


def _pair(text: str) -> tuple[str, str]:
    """A folder's name may hold `=` too, and then the one that a full path follows divides the two."""
    pairs = [(text[:place], text[place + 1 :]) for place, letter in enumerate(text) if letter == "="]
    if len(pairs) > 1:
        pairs = [(old, new) for old, new in pairs if is_absolute(typed_path(new))]
    if len(pairs) != 1:
        raise Refusal(gettext_noop("Write the map as OLD=NEW, with two full paths, not %(text)s."), text=text)
    [(old, new)] = pairs
    return old, path_from_here(new)
