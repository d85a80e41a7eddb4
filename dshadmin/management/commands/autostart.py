import os
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from dshadmin import autostart
from dshadmin.management.commands.serve import add_address_options, host_names
from sessions_app.interface.commands import Command as Base
from sessions_app.lib.refusals import Refusal

_PORTS = range(1, 2**16)


class Command(Base):
    help = "Have `dshadmin serve` start when you log in, with the home and the settings that apply now."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", type=str.lower, nargs="?", default="status", choices=["on", "off", "status"])
        add_address_options(parser)
        parser.add_argument("--json", action="store_true", help="print the state as JSON")

    def handle(self, action: str, json: bool, **options: Any) -> None:
        recipe = autostart.recipe_for()
        was_on, aside = recipe.is_on, None
        if action == "on":
            aside = autostart.turn_on(recipe, _serve_options(options["port"], options["host"], options["allow_host"]))
        elif action == "off":
            aside = autostart.turn_off(recipe)
        if json:
            self.write_json({"enabled": recipe.is_on, "path": str(recipe.path)})
        elif recipe.is_on:
            self.stdout.write(gettext("dshadmin starts when you log in, by %(path)s") % {"path": recipe.path})
        else:
            self.stdout.write(gettext("dshadmin does not start when you log in."))
        if aside:
            self.tell(gettext("The file that was there is kept as %(path)s") % {"path": aside})
        if action == "on":
            self.tell(gettext("It will serve %(home)s") % {"home": settings.DSH_HOME.root})
            self.tell(gettext("To start it now: %(command)s") % {"command": recipe.start_now})
            self.tell(gettext("For a login link: dshadmin invite owner"))
        elif action == "off" and was_on and recipe.stop_now:
            self.tell(gettext("To stop one that is running: %(command)s") % {"command": recipe.stop_now})
        if recipe.is_on and recipe.link and not os.path.isdir("/run/systemd/system"):
            self.tell(gettext("This needs systemd, which is not running on this machine."))


def _serve_options(port: int, host: str, allowed: list[str]) -> list[str]:
    """They are checked now, because nobody sees a refusal at login."""
    if port not in _PORTS:
        raise Refusal(gettext_noop("Give a port from 1 to 65535."))
    host_names(host, allowed)
    return ["--port", str(port), "--host", host, *(part for name in allowed for part in ("--allow-host", name))]
