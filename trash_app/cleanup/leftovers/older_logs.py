"""Logs in an earlier format, which DSH leaves beside the one that it converted them to."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from django.utils.translation import gettext_noop

from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.log.comparison import compare
from sessions_app.dsh.log.generations import Generation, generations
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose
from sessions_app.lib.refusals import NotDeletable, Refusal, SessionRunning
from sessions_app.models import Session
from trash_app.trash.changing import Change
from trash_app.trash.trees import probe_locks

from .kinds import Kind, Leftover

# Copying a home dates its files in any order, and some volumes keep times to two seconds.
_SAME_MOMENT_NS = 2 * 10**9


def find(change: Change, dsh: DshState) -> Iterator[Leftover]:
    for session in Session.objects.filter(superseded_size__gt=0).order_by("-superseded_size", "pk"):
        directory = session.directory or ""
        with suppress(OSError):
            for older in generations(os.listdir(directory))[:-1]:
                path = os.path.join(directory, older.name)
                guard = partial(_doubt, session.session_id, path)
                refusal = _in_use(change, dsh, session, older) or guard()
                yield Leftover(Kind.OLDER_LOG, older.name, [path], os.path.getsize(path), refusal, session, guard)


def _in_use(change: Change, dsh: DshState, session: Session, older: Generation) -> Refusal | None:
    if session.session_id in dsh.open_ids:
        return SessionRunning(gettext_noop("It is open in DSH."))
    if older.version == 0 and dsh.unbridged_pids:
        return SessionRunning(
            gettext_noop("DSH is running, and a release that writes this format does not show what it has open.")
        )
    return probe_locks([Path(session.directory or "")]) if change.is_alone else None


def _doubt(session_id: str, path: str) -> Refusal | None:
    status, current = os.stat(path), current_log(os.path.dirname(path))
    if current is None or current.path == path or not _is_sound(session_id, current):
        return NotDeletable(gettext_noop("The session’s current log is not sound, so this one may be needed."))
    if status.st_mtime_ns > current.modified_ns + _SAME_MOMENT_NS:
        return NotDeletable(gettext_noop("It was written after the current log, perhaps by an older DSH."))
    if not _is_contained(path, status.st_size, status.st_ctime_ns, current):
        return NotDeletable(gettext_noop("The current log does not hold all that is in it."))
    return None


# Both read whole logs, and are asked for the preview, for the plan and under the lock. A write changes the arguments.
@lru_cache(maxsize=2**14)
def _is_sound(session_id: str, current: LogFile) -> bool:
    return not diagnose(current, Circumstances(session_id)).flaws


@lru_cache(maxsize=2**14)
def _is_contained(path: str, size: int, changed_ns: int, current: LogFile) -> bool:
    try:
        return compare(path, current.path).first_is_redundant
    except OSError:
        return False
