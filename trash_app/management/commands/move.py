from functools import partial
from typing import Any

from django.core.management.base import CommandParser

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import home_of
from sessions_app.catalog.paths import path_from_here
from sessions_app.interface.progress import first_sync_in_terminal
from trash_app.mending.move.actions import move_sessions
from trash_app.trash.plans.commands import VerbCommand


class Command(VerbCommand):
    help = "Have DSH list and continue sessions in another folder. Prints the plan first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="a session, with its subagents")
        parser.add_argument("--from", dest="old", metavar="OLD", default="", help="every session under this folder")
        parser.add_argument("--to", dest="new", metavar="NEW", required=True, help="the folder; it must exist")
        super().add_arguments(parser)

    def handle(self, ids: list[str], old: str, new: str, **options: Any) -> None:
        first_sync_in_terminal()
        self.run_verb(
            partial(move_sessions, local_actor(), home_of(ids, options["home"]), ids, old, path_from_here(new)), options
        )
