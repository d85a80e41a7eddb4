"""Closing a session through the bridge archives it. This note says where each stood, in case dshadmin is killed.

Whoever writes or reads it holds the trash's lock, so there is at most one.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from sessions_app.dsh.home.audit import own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.atomic import replace_file


def note_path(home: Home) -> Path:
    return own_folder(home) / "closing.json"


def write_note(home: Home, placements: Mapping[str, object]) -> None:
    replace_file(note_path(home), msgspec.json.encode(placements))


def read_note(home: Home) -> dict[str, Any]:
    try:
        return msgspec.json.decode(note_path(home).read_bytes(), type=dict[str, Any])
    except (OSError, msgspec.DecodeError):
        return {}


def drop_note(home: Home) -> None:
    with suppress(OSError):
        note_path(home).unlink()
