from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import selection_of
from sessions_app.catalog.paths import path_from_here
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.refusals import Refusal
from trash_app.mending.repair.actions import repair_selection
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan


class Command(VerbCommand):
    help = "Repair sessions that DSH refuses. Prints the plan first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="a session, or a path that the doctor names")
        parser.add_argument("--all", action="store_true", help="all that the doctor finds and can repair")
        parser.add_argument("--cwd", metavar="PATH", default="", help="the workspace, if the log names none here")
        super().add_arguments(parser)

    def handle(self, ids: list[str], cwd: str, **options: Any) -> None:
        if options["all"] and ids:
            raise Refusal(gettext_noop("Name some sessions or ask for all, not both."))
        first_sync_in_terminal()
        selection = selection_of(ids, options["home"])
        self.run_verb(
            partial(repair_selection, local_actor(), selection, path_from_here(cwd), or_all=options["all"]), options
        )

    def conclude(self, plan: Plan[Any]) -> None:
        if not (plan.going or plan.refused or plan.stays):
            self.tell(gettext("Nothing needs repairing."))
        super().conclude(plan)
