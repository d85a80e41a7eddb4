from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.paths import path_from_here, typed_path
from sessions_app.dsh.home.paths import is_absolute
from sessions_app.interface.commands import Command as Base
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.backup.importing import import_path
from trash_app.backup.mapping import as_map
from trash_app.backup.payloads import import_reply
from trash_app.trash.notices import remarks


class Command(Base):
    help = "Verify a backup and print what it would add. Acts only with --confirm, and overwrites nothing."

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
        parser.add_argument("--confirm", metavar="TEXT", help='"IMPORT <count> SESSIONS", as the preview prints it')
        parser.add_argument("--json", action="store_true", help="print the reply of POST /backup/import")

    def handle(self, file: str, maps: list[str], confirm: str | None, json: bool, **options: Any) -> None:
        plan = import_path(
            local_actor(),
            settings.DSH_HOME,
            Path(path_from_here(file)),
            confirm,
            as_map([_pair(text) for text in maps]),
        )
        reply = import_reply(plan)
        if json:
            self.write_json(reply)
            return
        arriving = gettext("Imported") if plan.result else gettext("New")
        for row in reply["sessions"]:
            state = gettext("Already here") if row["alreadyAt"] else arriving
            self.stdout.write("\t".join(map(one_line, (state, row["sessionId"], size(row["bytes"]), row["title"]))))
            if row["mappedFrom"]:
                self.stdout.write(f"  - {one_line(row['mappedFrom'])} → {one_line(row['cwd'])}")
        for warning in plan.warnings:
            self.stdout.write(f"! {one_line(warning)}")
        if plan.result:
            for remark in remarks(plan.result):
                self.tell(remark)
            self.stdout.write(plan.outcome)
        else:
            self.stdout.write(gettext("The backup is intact. It would add %(size)s.") % {"size": size(plan.size)})
            self.ask_to_confirm(plan.confirmation)


def _pair(text: str) -> tuple[str, str]:
    """A folder's name may hold `=` too, and then the one that a full path follows divides the two."""
    pairs = [(text[:place], text[place + 1 :]) for place, letter in enumerate(text) if letter == "="]
    if len(pairs) > 1:
        pairs = [(old, new) for old, new in pairs if is_absolute(typed_path(new))]
    if len(pairs) != 1:
        raise Refusal(gettext_noop("Write the map as OLD=NEW, with two full paths, not %(text)s."), text=text)
    [(old, new)] = pairs
    return old, path_from_here(new)
