from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import home_of
from sessions_app.changes.patches import unified
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.text import one_line, printable
from trash_app.rollback.actions import FileRollback, RollbackPlan, RollbackRequest, roll_back
from trash_app.rollback.api import rollback_reply
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Item, Plan


class Command(VerbCommand):
    help = "Put files back to how they were before a session changed them. Prints the plan first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID", help="a session's id")
        parser.add_argument(
            "--file", action="append", metavar="PATH", help="full, or from the workspace; default: all reversible files"
        )
        parser.add_argument("--from-turn", type=int, default=1, metavar="N", help="go back to before this turn")
        parser.add_argument("--tell-agent", action="store_true", help="tell the session's agent, through the bridge")
        parser.add_argument("--raw", action="store_true", help="leave credentials unmasked in the plan")
        super().add_arguments(parser)

    def handle(self, id: str, file: list[str] | None, from_turn: int, **options: Any) -> None:
        first_sync_in_terminal()
        request = RollbackRequest(id, file, from_turn, options["tell_agent"], options["raw"])
        act = partial(roll_back, local_actor(), home_of([id], options["home"]), request)
        self.run_verb(act, options, rollback_reply)

    def show(self, plan: Plan[FileRollback]) -> None:
        super().show(plan)
        if not plan.going:
            self.stdout.write(gettext("No file can be rolled back."))
        elif reason := cast(RollbackPlan, plan).obstacle_reason:
            self.stdout.write(one_line(reason))

    def describe(self, item: Item[FileRollback], plan: Plan[FileRollback]) -> Iterator[str]:
        label = gettext("To the trash") if item.subject.goes_to_trash else gettext("Roll back")
        label = item.status_label if item.is_done else label
        yield f"{gettext('Not reversible') if item.refusal else label}\t{one_line(item.key)}"
        for sentence in [item.reason] if item.refusal else item.warnings:
            yield f"  ! {one_line(sentence)}"
        if not plan.result:
            yield from printable(unified(item.subject.diff)).split("\n")[:-1]
