from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.homes import home_named
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.share.actions import add_share, list_shares, remove_share
from trash_app.trash.plans.commands import VerbCommand


class Command(VerbCommand):
    help = "Keep chosen workspaces in a folder, without credentials or private sessions, for a team to read."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", type=str.lower, choices=["add", "remove", "list"])
        parser.add_argument("folder", nargs="?", default="", metavar="DIR", help="new or empty; its group can read it")
        which = parser.add_mutually_exclusive_group()
        which.add_argument(
            "--workspace", action="extend", nargs="+", default=[], help="add: by path, name or id; can be several"
        )
        which.add_argument("--all", action="store_true", help="add: every workspace, later ones too")
        super().add_arguments(parser)

    def handle(self, action: str, folder: str, workspace: list[str], **options: Any) -> None:
        if (action == "add") != bool(workspace or options["all"]) or not all(map(str.strip, workspace)):
            raise Refusal(gettext_noop("`share add` needs --workspace or --all, and the other actions take neither."))
        if action == "add":
            first_sync_in_terminal()
            act = partial(add_share, local_actor(), home_named(options["home"]), folder, workspace or None)
            self.run_verb(act, options)
            return
        if action == "remove" and (warning := remove_share(local_actor(), folder)):
            self.tell(warning.sentence(gettext))
        self._list(options["json"])

    def _list(self, json: bool) -> None:
        shares = list_shares()
        if json:
            self.write_json({"shares": shares})
        elif not shares:
            self.tell(gettext("Nothing is shared."))
        for share in () if json else shares:
            state = gettext("Logs: %(logs)s") % share if share["reachable"] else gettext("The folder is not there.")
            chosen = [gettext("All workspaces")] if share["workspaces"] is None else share["workspaces"]
            self.stdout.write("\t".join(map(one_line, [share["path"], share["home"] or "", state, *chosen])))
            self.write_lines("  ! " + one_line(f"{each['sessionId']}: {each['reason']}") for each in share["leftOut"])
