from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.paths import path_from_here, typed_path
from sessions_app.dsh.home.paths import is_absolute
from sessions_app.homes import home_named
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.backup.folders import as_map
from trash_app.backup.imports import Import, import_path
from trash_app.backup.payloads import import_reply
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan


class Command(VerbCommand):
    help = "Verify a backup, then add the sessions that the home lacks, and update or heal those that are behind."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE")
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

    def handle(self, file: str, maps: list[str], keep_both: bool, **options: Any) -> None:
        path, folders = Path(path_from_here(file)), as_map([_pair(text) for text in maps])
        act = partial(
            import_path,
            local_actor(),
            home_named(options["home"]),
            path,
            folders=folders,
            keep_both=keep_both,
            allow_secrets=options["allow_secrets"],
        )
        self.run_verb(act, options, import_reply)

    def show(self, plan: Plan[Any]) -> None:
        super().show(plan)
        assert isinstance(plan, Import)
        for warning in plan.warnings:
            self.stdout.write(f"! {one_line(warning)}")
        intact = gettext("The backup is intact. It would add %(size)s.") % {"size": size(plan.size)}
        self.stdout.write(plan.outcome if plan.result else intact)


def _pair(text: str) -> tuple[str, str]:
    """A folder's name may hold `=` too, and then the one that a full path follows divides the two."""
    pairs = [(text[:place], text[place + 1 :]) for place, letter in enumerate(text) if letter == "="]
    if len(pairs) > 1:
        pairs = [(old, new) for old, new in pairs if is_absolute(typed_path(new))]
    if len(pairs) != 1:
        raise Refusal(gettext_noop("Write the map as OLD=NEW, with two full paths, not %(text)s."), text=text)
    [(old, new)] = pairs
    return old, path_from_here(new)
