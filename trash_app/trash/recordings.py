"""Recordings as a store of sessions' copies. One follows its session into the trash and back, and goes at its purge."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from django.utils.translation import gettext_noop

from sessions_app.catalog.copies import DUPLICATE, FOLDER, Copy, CopyPlace, copies_of, store
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.recordings.erasure import erase_sessions, expire
from sessions_app.dsh.recordings.settings import read_settings
from sessions_app.dsh.recordings.spans import recorded_sessions
from sessions_app.dsh.recordings.store import read_plain, session_file, store_folder
from sessions_app.lib.atomic import cannot_write, replace_file
from sessions_app.lib.refusals import Refusal

from .copies import TRASHED

RECORDING = CopyPlace("recording", gettext_noop("The recording of the files that it changed"))
# A session with a copy in one of these is still wanted, and so are its earlier versions and its recording.
LIVING = (FOLDER, DUPLICATE, TRASHED)
_EXPIRE_EVERY_SECONDS = 3600

_next_expiry: dict[Home, float] = {}


@store
def _recordings(home: Home, session_ids: Collection[str]) -> Iterator[Copy]:
    for session_id in sorted(recorded_sessions(home).intersection(session_ids)):
        yield Copy(session_id, RECORDING, str(session_file(home, session_id)), is_erasable=True)


def _note(home: Home) -> Path:
    return store_folder(home) / "purging.json"


def _noted(home: Home) -> set[str]:
    try:
        return msgspec.json.decode(read_plain(_note(home)) or b"", type=set[str])
    except (msgspec.DecodeError, UnicodeError):
        return set()


def note_purge(home: Home, session_ids: Iterable[str]) -> None:
    """Before a purge, which may fail or be killed. The next sync erases the recordings of those that are gone."""
    if recorded := recorded_sessions(home).intersection(session_ids):
        noted = recorded | _noted(home)
        if os.path.islink(_note(home)):
            _note(home).unlink()
        replace_file(_note(home), msgspec.json.encode(noted))


def tidy_recordings(home: Home, warnings: list[Refusal], **_: Any) -> None:
    """After each sync, once the trash is mirrored."""
    if home.read_only or not os.path.isdir(store_folder(home)):
        return
    try:
        if noted := _noted(home):
            erase_sessions(home, noted - {copy.session_id for copy in copies_of(home, noted) if copy.place in LIVING})
            _note(home).unlink(missing_ok=True)
        if time.monotonic() >= _next_expiry.get(home, 0):
            _next_expiry[home] = time.monotonic() + _EXPIRE_EVERY_SECONDS
            expire(home, read_settings(home).expiry_days)
    except OSError as error:
        warnings.append(cannot_write(store_folder(home), error))
    except Refusal as refusal:
        warnings.append(refusal)
