from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.privacy.marks import private_marks, set_private


class Command(Base):
    help = "Hide a session, a workspace or a home from all but admins. Prints what is private as JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", default="list", choices=["list", "add", "remove"])
        parser.add_argument("--session", metavar="ID", help="with its subagents, and what its forks inherited")
        parser.add_argument("--workspace", metavar="PATH", help="with every folder under it")
        parser.add_argument("--home", metavar="NAME", help="with all its sessions")

    def handle(self, action: str, session: str | None, workspace: str | None, home: str | None, **options: Any) -> None:
        if action != "list":
            sync_in_terminal()
            if refusal := set_private(local_actor(), session, workspace, home, action == "add"):
                self.tell(refusal.sentence(gettext))
        self.write_json(private_marks(local_actor()))
