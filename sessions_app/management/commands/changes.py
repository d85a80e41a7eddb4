import sys
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import find_session
from sessions_app.changes.diffs import Differ
from sessions_app.changes.patches import SessionPatch, unified
from sessions_app.changes.recorded import Recorded
from sessions_app.changes.turns import Turns, add_turn_options
from sessions_app.changes.unrecorded import gap_sentences, unrecorded_files
from sessions_app.dsh.edits.exact import BY_COMMAND
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.text import printable


class Command(Base):
    help = "Print what a session and its subagents changed, as a patch for `git apply`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID", help="a session's id")
        add_turn_options(parser)
        parser.add_argument("--raw", action="store_true", help="leave credentials unmasked")

    def handle(self, id: str, from_turn: int, raw: bool, **options: Any) -> None:
        sync_in_terminal()
        session = find_session(id)
        recorded, differ = Recorded(session, Turns(from_turn, options["to_turn"])), Differ(local_actor(), session, raw)
        patch = SessionPatch(recorded, differ)
        if sys.stdout.isatty():
            # A person is reading, so what cannot be in a patch is shown too.
            shown = (
                patch.files[file.path].text() or unified(differ.of_file(recorded, file)) for file in recorded.changed
            )
            self.stdout.write(printable("".join(shown)), ending="")
        else:
            # Neither the console's encoding nor Windows' newlines may alter a patch.
            sys.stdout.buffer.write(patch.text.encode())
        for remark in patch.remarks:
            self.tell(remark)
        if any(file.is_masked for file in patch.left_out):
            self.tell(gettext("Add --raw for a patch with the credentials."))
        for file in unrecorded_files(recorded).values():
            if file.path not in patch.files:
                self.tell(f"{differ.mask(file.name)}: {gettext(BY_COMMAND)}")
        for sentence in gap_sentences(recorded, differ.command):
            self.tell(sentence)
        if not patch.files:
            self.tell(gettext("No changes are recorded."))
