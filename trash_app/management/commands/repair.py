from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.paths import path_from_here
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.refusals import Refusal
from trash_app.mending.repair.actions import repair
from trash_app.mending.terminal import MendingCommand


class Command(MendingCommand):
    help = "Repair sessions that DSH refuses. Prints the plan, and acts only with --confirm."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="a session, or a path that the doctor names")
        parser.add_argument("--all", action="store_true", help="all that the doctor finds and can repair")
        parser.add_argument("--cwd", metavar="PATH", default="", help="the workspace, if the log names none here")
        super().add_arguments(parser)

    def handle(self, ids: list[str], cwd: str, confirm: str | None, json: bool, **options: Any) -> None:
        if options["all"] and ids:
            raise Refusal(gettext_noop("Name some sessions or ask for all, not both."))
        first_sync_in_terminal()
        plan = repair(local_actor(), settings.DSH_HOME, None if options["all"] else ids, path_from_here(cwd), confirm)
        if not plan.going and not plan.refused:
            self.tell(gettext("Nothing needs repairing."))
        self.report(plan, json)
