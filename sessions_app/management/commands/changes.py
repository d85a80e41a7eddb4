import sys
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import find_session
from sessions_app.changes.diffs import Differ
from sessions_app.changes.patches import patch_of, remarks_on
from sessions_app.changes.recorded import Recorded, unrecorded_files
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.text import printable


class Command(Base):
    help = "Print what a session and its subagents changed, as a patch for `git apply`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID", help="a session's id")
        parser.add_argument("--from-turn", type=int, default=1, metavar="N", help="leave out the turns before this one")
        parser.add_argument("--raw", action="store_true", help="leave credentials unmasked")

    def handle(self, id: str, from_turn: int, raw: bool, **options: Any) -> None:
        sync_in_terminal()
        session = find_session(id)
        recorded, differ = Recorded(session, from_turn), Differ(local_actor(), session, raw)
        diffs = [differ.for_patch(file) for file in recorded.changed]
        if sys.stdout.isatty():
            self.stdout.write(printable(patch_of(diffs)), ending="")
        else:
            # Neither the console's encoding nor Windows' newlines may alter a patch.
            sys.stdout.buffer.write(patch_of(diffs).encode())
            for remark in remarks_on(diffs):
                self.tell(remark)
        by_command = gettext("A shell command may have changed it. The log does not record how.")
        for file in unrecorded_files(recorded).values():
            self.tell(f"{differ.mask(file.name)}: {by_command}")
        if not diffs:
            self.tell(gettext("No changes are recorded."))
