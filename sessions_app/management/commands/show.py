from typing import Any

from django.core.management.base import CommandParser

from sessions_app.lookup import find_session
from sessions_app.payloads import session_detail
from sessions_app.progress import sync_in_terminal
from sessions_app.terminal import Command as Base


class Command(Base):
    help = "Print one session as JSON, with its files, skills, MCP calls and subagents."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", help="the session's id")

    def handle(self, id: str, **options: Any) -> None:
        sync_in_terminal()
        self.write_json(session_detail(find_session(id)))
