from typing import Any

from django.core.management.base import CommandParser

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import find_session
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from trash_app.sidebar.actions import rename_session


class Command(Base):
    help = "Give a session a new title, in DSH as well. Prints the title as DSH keeps it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", help="the session's id")
        parser.add_argument("title", help="the new title")

    def handle(self, id: str, title: str, **options: Any) -> None:
        sync_in_terminal()
        session = find_session(id)
        renamed = rename_session(local_actor(), session.home, session, title)
        self.stdout.write(renamed.title)
        for remark in renamed.remarks:
            self.tell(remark)
