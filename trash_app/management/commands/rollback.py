import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import home_of
from sessions_app.changes.patches import unified
from sessions_app.changes.turns import Turns, add_turn_options
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.text import one_line, printable
from trash_app.rollback.actions import FileRollback, RollbackPlan, RollbackRequest, roll_back
from trash_app.rollback.api import rollback_reply
from trash_app.trash.plans.commands import VerbCommand, how_to_take
from trash_app.trash.plans.plan import Item, Plan


class Command(VerbCommand):
    help = "Put files back to how they were before a session changed them. Prints the plan first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID", help="a session's id")
        parser.add_argument(
            "--file", action="append", metavar="PATH", help="full, or from the workspace; default: all reversible files"
        )
        add_turn_options(parser)
        parser.add_argument(
            "--put-back", action="append", metavar="PATH", help="take the earlier version that the plan offers for it"
        )
        parser.add_argument("--fork", action="store_true", help="continue from before --from-turn, through the bridge")
        parser.add_argument("--tell-agent", action="store_true", help="tell the session's agent, through the bridge")
        parser.add_argument("--raw", action="store_true", help="leave credentials unmasked in the plan")
        super().add_arguments(parser)

    def handle(self, id: str, file: list[str] | None, from_turn: int, **options: Any) -> None:
        first_sync_in_terminal()
        turns = Turns(from_turn, options["to_turn"])
        request = RollbackRequest(
            id, file, turns, options["put_back"] or (), options["tell_agent"], options["fork"], options["raw"]
        )
        act = partial(roll_back, local_actor(), home_of([id], options["home"]), request)
        self.run_verb(act, options, rollback_reply)

    def show(self, plan: Plan[FileRollback]) -> None:
        super().show(plan)
        self.write_lines(_beside_the_files(cast(RollbackPlan, plan)))
        if not plan.going:
            self.stdout.write(gettext("No file can be rolled back."))
        elif reason := cast(RollbackPlan, plan).obstacle_reason:
            self.stdout.write(one_line(reason))

    def describe(self, item: Item[FileRollback], plan: Plan[FileRollback]) -> Iterator[str]:
        label = gettext("To the trash") if item.subject.goes_to_trash else gettext("Roll back")
        label = item.status_label if item.is_done else label
        yield "\t".join([gettext("Not reversible") if item.refusal else label, one_line(item.key)])
        for sentence in [item.reason] if item.refusal else item.warnings:
            yield f"  ! {one_line(sentence)}"
        if not plan.result:
            yield from printable(unified(item.subject.diff)).split("\n")[:-1]


def _beside_the_files(plan: RollbackPlan) -> Iterator[str]:
    for folder in plan.folders:
        yield f"{gettext('Also')}\t{one_line(folder.key)}\t{folder.reason}"
    for offer in (offer for offer in plan.put_backs if not offer.is_taken and not plan.result):
        option = gettext("%(option)s takes it.") % {"option": f"--put-back {shlex.quote(one_line(offer.name))}"}
        yield "\t".join([gettext("On offer"), one_line(offer.path), offer.label, option])
    if plan.fork_id:
        yield gettext("The conversation goes on in the fork %(id)s.") % {"id": plan.fork_id}
    elif not plan.result and plan.going:
        for extra in (offer for offer in plan.offers if not offer.is_taken):
            yield "\t".join([gettext("On offer"), str(extra.label), how_to_take(extra)])
