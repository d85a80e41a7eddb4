from typing import Any

from django.core.management.base import CommandParser

from sessions_app.filters import SessionFilter
from sessions_app.payloads import session_payloads
from sessions_app.progress import sync_in_terminal
from sessions_app.terminal import Command as Base


class Command(Base):
    help = "Print one JSON session a line, newest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--all", action="store_true", help="add subagents")

    def handle(self, all: bool, **options: Any) -> None:
        sync_in_terminal()
        for session in session_payloads(SessionFilter({"all": all}).sessions()):
            self.write_json(session, indent=None)
