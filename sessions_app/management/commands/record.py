import os
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.paths import path_from_here
from sessions_app.homes import home_named
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.commands import add_home_option
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.figures import size
from sessions_app.lib.text import one_line
from sessions_app.recording.actions import RecordingStatus, recording_status, set_recording


class Command(Base):
    help = "Have the bridge record what shell commands and tools change, so that it can be rolled back."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", type=str.lower, choices=["on", "off", "status"])
        parser.add_argument("--workspace", metavar="W", help="a workspace's name or folder; default: all")
        parser.add_argument("--quota", type=int, metavar="MB", help="set the room that recordings may take")
        parser.add_argument("--days", type=int, metavar="N", help="set how long a recording is kept")
        add_home_option(parser, "default: the first")
        parser.add_argument("--json", action="store_true", help="print the status as the API's /recording does")

    def handle(self, action: str, workspace: str | None, quota: int | None, days: int | None, **options: Any) -> None:
        actor, home = local_actor(), home_named(options["home"])
        if workspace:
            sync_in_terminal(warn=False)
            workspace = _from_here(workspace)
        if action == "status" and quota is None and days is None:
            status = recording_status(actor, home, workspace)
        else:
            status = set_recording(actor, home, {"on": True, "off": False}.get(action), workspace, quota, days)
        if options["json"]:
            self.write_json(status)
        else:
            self.write_lines(map(one_line, _lines(status)))


def _from_here(workspace: str) -> str:
    """A project can be chosen before DSH has ever worked in it."""
    path = path_from_here(workspace)
    return path if os.path.isdir(path) else workspace


def _lines(status: RecordingStatus) -> list[str]:
    usage = gettext(
        "Recorded sessions: %(sessions)s. They take %(size)s of %(quota)s MB, and are kept for %(days)s days."
    )
    figures = {"size": size(status["bytes"]), "quota": status["quotaMegabytes"], "days": status["expiryDays"]}
    return [
        status["summary"],
        *(f"{gettext('Recorded')}: {path}" for path in status["workspaces"]),
        *(f"{gettext('Not recorded')}: {path}" for path in status["leftOut"]),
        usage % {"sessions": status["sessions"], **figures},
    ]
