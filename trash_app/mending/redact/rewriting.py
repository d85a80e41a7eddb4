"""Write the drafts that take the place of a session's logs and cache record."""

import shutil
from pathlib import Path

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.writer import intact_lines, write_log
from sessions_app.dsh.secrets.files import redacted_store
from sessions_app.dsh.secrets.logs import LogRedactor, search_log
from sessions_app.dsh.secrets.text import Redactor
from sessions_app.lib.refusals import Unreadable
from trash_app.trash.disk.drafts import Drafts

from ..records import cut_down_record
from .spread import Spread, logs_in

ACTION = "session-redacted"


def write_tree(home: Home, holders: list[Spread], drafts: Drafts) -> None:
    for spread in holders:
        session_id, directory, redactor = spread.session.session_id, spread.session.directory, spread.redactor
        if directory and spread.is_in_logs:
            folder = drafts.session(session_id, directory)
            for log in logs_in(directory):
                _write_log(log, folder / log.name, redactor)
            cut_down_record(drafts, home, session_id, redactor=redactor)
        else:
            # The record may be all that there is of the session, so it keeps its rows.
            draft = drafts.record(session_id)
            draft.write_bytes(redacted_store(home.projection_file(session_id), redactor)[0])


def _write_log(source: Path, target: Path, redactor: Redactor) -> None:
    try:
        write_log(target, LogRedactor(redactor).redact(intact_lines(source)))
    except Unreadable:
        # Damage in a generation that does not hold the secret need not stop the others.
        if search_log(source, redactor).places:
            raise
        shutil.copyfile(source, target)
