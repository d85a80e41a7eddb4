from typing import Any

from django.core.management.base import CommandParser

from sessions_app.access import local_actor
from sessions_app.homes import home_named
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.commands import add_home_option
from sessions_app.lib.text import one_line
from sessions_app.live.actions import set_bridge_installed
from sessions_app.live.status import dsh_status


class Command(Base):
    help = "Install or remove the DSH plugin that lets dshadmin stop, close and message open sessions."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", type=str.lower, choices=["install", "uninstall", "status"])
        add_home_option(parser, "default: the first")
        parser.add_argument("--json", action="store_true", help="print the status as the API's GET /dsh does")

    def handle(self, action: str, json: bool, **options: Any) -> None:
        home = home_named(options["home"])
        if action != "status":
            set_bridge_installed(local_actor(), home, action == "install")
        status = dsh_status(home)
        if json:
            self.write_json(status)
        else:
            self.stdout.write(one_line(status["summary"]))
