"""The kinds of journalled operation, what each owes DSH after a kill, and the lock that they all run under."""

import json
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock

from sessions_app.dsh.bridge.handover import bring_back, forget, give_back_after_kill
from sessions_app.dsh.home.audit import make_own_folder
from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.atomic import cannot_write, replace_file, writing_to
from sessions_app.lib.refusals import Refusal
from trash_app.journal.intent import Unit, Verb
from trash_app.journal.recovery import recover

from .layout import session_directories


def _after_trash(home: Home, unit: Unit, happened: bool) -> None:
    if unit.placements:
        (forget if happened else bring_back)(home, unit.placements)


def _after_arrival(home: Home, unit: Unit, happened: bool) -> None:
    if placements := unit.placements if happened else unit.former_placements:
        bring_back(home, placements)


def _after_purge(home: Home, unit: Unit, happened: bool) -> None:
    if happened:
        erase_records(home, unit.placements)


# The names are stored in journals, which later versions must still understand.
TRASH = Verb("trash", records_partial=True, follow_up=_after_trash)
RESTORE = Verb("restore", records_partial=False, follow_up=_after_arrival)
PURGE = Verb("purge", records_partial=False, follow_up=_after_purge)
ADD = Verb("add", records_partial=True, follow_up=_after_arrival)
REPLACE = Verb("replace", records_partial=True, follow_up=_after_arrival)


@contextmanager
def exclusive(home: Home) -> Iterator[list[Refusal]]:
    """Wait for every other thread and process, then settle what a killed one left. Yields what could not be."""
    with ExitStack() as held:
        with writing_to(home.trash):
            held.enter_context(FileLock(make_own_folder(home) / "moves.lock"))
        # First, because a journal knows better where the sessions that it names belong.
        give_back_after_kill(home)
        yield recover(home, [TRASH, RESTORE, PURGE, ADD, REPLACE])


def erase_records(home: Home, session_ids: Collection[str]) -> None:
    """Records are left behind by the plugin's trash, by a late write of DSH's, and in the file of old releases."""
    if not session_ids:
        return
    alive = session_directories(home)
    gone = {escape(session_id): session_id for session_id in session_ids if path_key(escape(session_id)) not in alive}
    try:
        for record in list(home.projections.glob("*.json")):
            if record.stem in gone:
                record.unlink()
        _erase_shared(home, gone.values())
    except OSError as error:
        raise cannot_write(error.filename or home.projections, error) from error


def _erase_shared(home: Home, session_ids: Collection[str]) -> None:
    try:
        document = json.loads(home.shared_projection_file.read_text("utf-8-sig"))
        table = document["tables"]["sessions"]
        erased = [table.pop(session_id) for session_id in session_ids if session_id in table]
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return
    if erased:
        replace_file(home.shared_projection_file, json.dumps(document).encode())
