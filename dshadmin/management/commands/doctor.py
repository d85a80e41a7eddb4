import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from dshadmin.doctor.cures import delete_old_databases, rebuild_workspaces, remove_ghosts
from dshadmin.doctor.examination import doctor_reply, examine
from dshadmin.doctor.findings import SEVERITIES
from dshadmin.doctor.replies import databases_reply, ghosts_reply, rebuild_reply
from sessions_app.access import local_actor
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_named
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.refusals import Refusal, Unreadable
from sessions_app.lib.text import one_line
from trash_app.keep.upkeep import lost_rows
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan

_CURES: dict[str, tuple[Callable[..., Plan[Any]], Callable[..., Mapping[str, object]], str]] = {
    "rebuild-workspaces": (rebuild_workspaces, rebuild_reply, "rebuild a workspace.json that DSH cannot load"),
    "remove-ghosts": (remove_ghosts, ghosts_reply, "take ids that name no session out of DSH's lists"),
    "delete-old-databases": (delete_old_databases, databases_reply, "erase copies of a corrupt database"),
}


class Command(VerbCommand):
    help = "Report damaged logs, layouts that stop DSH, leftovers and credentials. Exits 1 if any is an error."

    def add_arguments(self, parser: CommandParser) -> None:
        cures = parser.add_mutually_exclusive_group()
        for name, (_, _, text) in _CURES.items():
            cures.add_argument(f"--{name}", dest="cure", action="store_const", const=name, help=f"instead, {text}")
        super().add_arguments(parser)

    def handle(self, cure: str | None, **options: Any) -> None:
        if not cure and (options["yes"] or options["confirm"] is not None):
            raise Refusal(gettext_noop("Say what to put right, such as --rebuild-workspaces."))
        home = home_named(options["home"])
        try:
            sync_in_terminal(only=home)
        except Unreadable as refusal:
            # Then the sessions that were in it are the news.
            if not lost_rows().filter(home_key=home.key).exists():
                raise
            self.tell(refusal.sentence(gettext))
        if cure:
            verb, reply, _ = _CURES[cure]
            self.run_verb(partial(verb, local_actor(), home), options, reply)
        else:
            self._report(home, options["json"])

    def _report(self, home: Home, json: bool) -> None:
        result = doctor_reply(examine(home))
        counts = dict.fromkeys(SEVERITIES, 0)
        for finding in result["findings"]:
            counts[finding["severity"]] += 1
            if not json:
                columns = (finding["severity"], finding["kind"], finding["sessionId"] or "-", finding["message"])
                self.stdout.write("\t".join(map(one_line, columns)))
        if json:
            self.write_json(result)
        self.tell(gettext("Errors: %(error)s. Warnings: %(warning)s. Remarks: %(info)s.") % counts)
        if counts["error"]:
            sys.exit(1)
