from contextlib import suppress
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from dshadmin.homes.actions import add_home, homes_reply, remove_home
from sessions_app.access import local_actor
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.interface.tables import Column, table
from sessions_app.lib.figures import thousands
from sessions_app.lib.refusals import Refusal, Unreadable
from sessions_app.mirror.sync import sync


class Command(Base):
    help = "List the homes that are shown, add another, or remove one. No file in a home is changed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", default="list", type=str.lower, choices=["list", "add", "remove"])
        parser.add_argument("name", nargs="?", default="", metavar="NAME", help="such as laptop, or a colleague’s")
        parser.add_argument("path", nargs="?", default="", metavar="PATH", help="add: the folder that holds `sessions`")
        parser.add_argument("--read-only", action="store_true", help="add: never change anything there")
        parser.add_argument("--json", action="store_true", help="print the reply of GET /homes")

    def handle(self, action: str, name: str, path: str, read_only: bool, json: bool, **options: Any) -> None:
        if (bool(name), bool(path)) != (action != "list", action == "add") or (read_only and action != "add"):
            raise Refusal(gettext_noop("Write one of: homes list; homes add NAME PATH; homes remove NAME."))
        if action == "add":
            home = add_home(local_actor(), name, path, read_only)
            self.tell(gettext("Added the home %(name)s.") % {"name": home.name})
            # The list below says what cannot be read.
            with suppress(Unreadable):
                sync_in_terminal(partial(sync, waits=True), warn=False, only=home)
        elif action == "remove":
            home = remove_home(local_actor(), name)
            self.tell(gettext("Removed the home %(name)s. Its files are untouched.") % {"name": home.name})
        with suppress(Unreadable):
            sync_in_terminal(warn=False)
        self._list(json)

    def _list(self, json: bool) -> None:
        reply = homes_reply()
        if json:
            self.write_json(reply)
            return
        columns = [Column(gettext("Home")), Column(gettext("Sessions"), is_figure=True), Column(gettext("Path"))]
        mark = f" ({gettext('Read-only')})"
        rows = [(h["name"] + mark * h["readOnly"], thousands(h["sessions"]), h["path"]) for h in reply["homes"]]
        self.write_lines(table(columns, rows))
        for home in reply["homes"]:
            for warning in home["warnings"]:
                self.tell(warning)
