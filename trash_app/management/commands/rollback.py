from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.changes.patches import unified
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.text import one_line, printable
from trash_app.rollback.actions import Request, roll_back
from trash_app.rollback.payloads import rollback_reply
from trash_app.rollback.plans import Plan, Preview, previews
from trash_app.trash.notices import remarks


class Command(Base):
    help = "Put files back to how they were before a session changed them. Prints the plan; acts only with --confirm."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID", help="a session's id")
        parser.add_argument(
            "--file", action="append", metavar="PATH", help="full, or from the workspace; default: all reversible files"
        )
        parser.add_argument("--from-turn", type=int, default=1, metavar="N", help="go back to before this turn")
        parser.add_argument("--tell-agent", action="store_true", help="tell the session's agent, through the bridge")
        parser.add_argument("--raw", action="store_true", help="leave credentials unmasked in the plan")
        parser.add_argument("--confirm", metavar="TEXT", help="the string that the plan prints")
        parser.add_argument("--json", action="store_true", help="print the API's reply")

    def handle(self, id: str, file: list[str] | None, from_turn: int, confirm: str | None, **options: Any) -> None:
        first_sync_in_terminal()
        actor, request = local_actor(), Request(id, file, from_turn, confirm, tell_agent=options["tell_agent"])
        plan = roll_back(actor, settings.DSH_HOME, request)
        shown = previews(actor, plan, options["raw"])
        if options["json"]:
            self.write_json(rollback_reply(plan, shown))
        else:
            for preview in shown:
                self._print_file(preview, with_diff=not plan.result)
            self._print_ending(plan, named=file is not None)
        for remark in remarks(plan.result) if plan.result else ():
            self.tell(remark)

    def _print_file(self, preview: Preview, with_diff: bool) -> None:
        if preview.file.refusal:
            label, sentences = gettext("Not reversible"), preview.reasons[:1]
        else:
            label = gettext("To the trash") if preview.goes_to_trash else gettext("Roll back")
            sentences = preview.diff.notes + preview.file.warnings
        self.stdout.write(f"{label}\t{one_line(preview.diff.path)}")
        for sentence in sentences:
            self.stdout.write(f"  ! {one_line(sentence)}")
        if with_diff:
            self.stdout.write(printable(unified(preview.diff)), ending="")

    def _print_ending(self, plan: Plan, named: bool) -> None:
        if plan.result:
            for entry_id in plan.result.entry_ids:
                self.stdout.write(gettext("To undo: dshadmin trash restore %(id)s") % {"id": entry_id})
        elif plan.obstacle:
            self.stdout.write(one_line(plan.obstacle.sentence(gettext)))
        elif not plan.going:
            self.stdout.write(gettext("There is nothing to roll back."))
        elif named and len(plan.going) < len(plan.files):
            self.stdout.write(gettext("All the files change or none does. Leave out those that are not reversible."))
        else:
            self.ask_to_confirm(plan.confirm)
