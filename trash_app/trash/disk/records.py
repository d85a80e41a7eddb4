"""Erase what DSH's projection cache still holds of purged sessions: it keeps excerpts of prompts and replies."""

import json
from collections.abc import Collection

from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.atomic import cannot_write, replace_file

from .layout import session_directories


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
