from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.paths import path_from_here
from sessions_app.interface.commands import Command as Base
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.keep.actions import KeepStatus, add_keep, keep_status, remove_keep, turn_off, turn_on, update_all


class Command(Base):
    help = "Keep a copy of every session, so that `recover` can bring back what something else deletes."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = ["status", "on", "off", "add", "remove"]
        parser.add_argument("action", nargs="?", default="status", type=str.lower, choices=actions)
        parser.add_argument("folder", nargs="?", default="", metavar="DIR", help="a further keep, on another disk")
        parser.add_argument("--json", action="store_true", help="print the status as JSON")

    def handle(self, action: str, folder: str, json: bool, **options: Any) -> None:
        actor = local_actor()
        if bool(folder.strip()) != (action in ("add", "remove")):
            raise Refusal(gettext_noop("Write one of: keep status; keep on; keep off; keep add DIR; keep remove DIR."))
        if action == "status":
            update_all()
        elif action in ("on", "off"):
            (turn_on if action == "on" else turn_off)(actor)
        else:
            (add_keep if action == "add" else remove_keep)(actor, Path(path_from_here(folder)))
        if action == "remove":
            self.tell(gettext("Its files stay, and no purge or redaction reaches them now. Delete them yourself."))
        if json:
            self.write_json(keep_status(actor))
        else:
            self._show(keep_status(actor))

    def _show(self, status: KeepStatus) -> None:
        if not status["enabled"]:
            self.stdout.write(gettext("The keep is off. A session that something deletes cannot be recovered."))
            return
        sentence = gettext("The keep is on, in %(path)s. Sessions: %(sessions)s. Lost: %(lost)s. Size: %(size)s.")
        lines = [sentence % {**status, "size": size(status["bytes"])}]
        lines += [f"{gettext('Further keep')}\t{one_line(each['path'])}" for each in status["further"]]
        self.write_lines([*lines, *(f"! {one_line(warning)}" for warning in status["warnings"])])
