"""Bring the mirror up to date with the disk."""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import TypeVar

from django.db import DatabaseError, transaction
from django.utils import timezone

from sessions_app.dsh.fold.reader import LogFile, Scan, current_log, scan_sessions
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_within
from sessions_app.dsh.home.plugins import read_monitor_index
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.homes import answering, has_several_homes, home_with, in_scope, too_slow, within
from sessions_app.lib.refusals import FileSystemRefusal, Refusal, Unreadable, cannot_read, gettext_noop
from sessions_app.lib.sqlite_errors import is_disk_full
from sessions_app.models import MirroredHome, MirrorState, Projection, Session
from sessions_app.sight import seeing_all
from sessions_app.sql import database, execute, execute_many

from . import kin, store
from .cached import apply_projections, sync_projections
from .family_secrets import spread_secrets
from .index import coverage, parts
from .index import table as index
from .index.exclusions import Exclusions, adopt_exclusions
from .links import link_trees, place_sessions
from .lock import holds_mirror_lock, mirror_lock
from .moved_home import follow_home
from .rows import Batch, Job
from .signals import mirror_released, sessions_synced, sync_starting
from .survey import AdvanceScan, Overtaken, await_quiet, read_aside, surveyed
from .twins import link_changed_twins
from .workers import read_all

Result = TypeVar("Result")

OnProgress = Callable[[int, int], None]


@dataclass
class SyncReport:
    sessions: int = 0
    read: int = 0
    removed: int = 0
    damaged: int = 0
    warnings: list[Refusal] = field(default_factory=list)

    def counted(self) -> "SyncReport":
        self.sessions = Session.objects.count()
        self.damaged = Session.objects.filter(problems__isnull=False).count()
        return self

    def add(self, other: "SyncReport") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


@seeing_all()
def sync(home: Home, full: bool = False, on_progress: OnProgress | None = None, waits: bool = False) -> SyncReport:
    """`full` reads every log again, however it looks. Among several, a slow home is refused unless one `waits`."""
    while True:
        try:
            report = _sync(home, full, on_progress, waits)
        except Overtaken:
            # The logs that `full` has not reached yet are still marked as unread.
            full = False
            await_quiet(home)
        except Unreadable:
            after_release(home)
            raise
        else:
            report.warnings += after_release(home)
            return report


@seeing_all()
def after_release(home: Home, waits: bool = True) -> list[Refusal]:
    """Whoever holds the lock around a sync calls this once it has let go. Returns warnings."""
    warnings: list[Refusal] = []
    if not holds_mirror_lock() and not home.read_only and answering([home]):
        with within(home):
            mirror_released.send(None, home=home, warnings=warnings, waits=waits)
    return warnings


def _sync(home: Home, full: bool, on_progress: OnProgress | None, waits: bool) -> SyncReport:
    report = SyncReport()

    def progress(done: int, due: int) -> None:
        MirrorState.record(logs_done=done, logs_due=due)
        if on_progress:
            on_progress(done, due)

    def on_slow() -> None:
        MirroredHome.record(home, warnings=[too_slow(home).stored()])
        if not waits:
            raise too_slow(home)

    survey = None
    # A damaged database is mended under the lock.
    with suppress(DatabaseError, sqlite3.DatabaseError):
        survey = surveyed(home, on_slow) if has_several_homes() else None
    with mirror_lock(), within(home):
        has_moved = any(answer for _, answer in sync_starting.send(None, home=home))
        # It may have been removed while this waited.
        home_with(home.key)
        try:
            scan = _scan(home, None if has_moved else survey)
        except Refusal as refusal:
            if survey:
                coverage.reconcile(home, progress)
                scrub()
            _finish(home, [refusal])
            raise
        if full:
            _distrust_mirror(home)
        report.warnings += [cannot_read(folder, cause) for folder, cause in scan.unreadable.items()]
        _attempt(lambda: adopt_exclusions(home, scan.logs), report.warnings)
        report.read, report.removed = sync_logs(home, scan, progress, aside=bool(survey))
        sync_projections(home)
        _derive(home, report, progress, full)
        _finish(home, report.warnings, synced_at=timezone.now())
        return report.counted()


def _scan(home: Home, survey: AdvanceScan | None) -> Scan:
    follow_home(home)
    try:
        return (survey.scan_if_current() if survey else None) or scan_sessions(home.sessions)
    except Unreadable:
        if home.key == Home.FIRST:
            raise
        message = gettext_noop(
            "The home %(name)s is missing or cannot be read, so it is shown as it last was. "
            "Its sessions were in %(path)s."
        )
        raise Unreadable(message, name=home.name, path=home.sessions) from None


@seeing_all()
def sync_touched(home: Home, paths: Collection[str]) -> None:
    """After a change of our own to these folders, logs or cache records: look at those alone."""
    sessions = str(home.sessions)
    # A path can also be a log inside a session's folder.
    folders = {*paths, *map(os.path.dirname, paths)}
    scan = Scan([], {})
    for directory in (folder for folder in folders if os.path.dirname(os.path.dirname(folder)) == sessions):
        try:
            scan.logs += filter(None, [current_log(directory)])
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            scan.unreadable[directory] = str(error.strerror)
    with mirror_lock(), within(home):
        MirroredHome.revise(home)
        sync_logs(home, scan, lambda *_: None, only=folders)
        sync_projections(home, only=[os.path.basename(path) for path in paths])
        _derive(home, SyncReport(), lambda *_: None, full=False)


def _derive(home: Home, report: SyncReport, progress: OnProgress, full: bool) -> None:
    """All that follows from the rows that changed."""
    with kin.catching_up():
        apply_projections(home)
        spread_secrets(home, read_quietly)
        report.warnings += relink(home)
        link_changed_twins()
        coverage.reconcile(home, progress)
        sessions_synced.send(None, home=home, full=full, warnings=report.warnings)
    scrub()


def sync_for_reading(home: Home, on_progress: OnProgress | None = None) -> SyncReport:
    """On a full disk, leave the mirror as it is and warn, so that people can still find what to delete."""
    try:
        return sync(home, on_progress=on_progress)
    except (DatabaseError, sqlite3.DatabaseError) as error:
        if not is_disk_full(error) or not MirrorState.load().synced_at:
            raise
    message = gettext_noop("The disk is full, so the latest changes to the logs may be missing here.")
    return SyncReport(warnings=[FileSystemRefusal(message)])


@transaction.atomic
def _finish(home: Home, warnings: list[Refusal], **state: datetime) -> None:
    MirroredHome.revise(home, warnings=[warning.stored() for warning in warnings], **state)
    MirrorState.record(logs_done=0, logs_due=0, **state)


@transaction.atomic
def _distrust_mirror(home: Home) -> None:
    """Have every log read again. Pages keep showing a session until its turn comes."""
    if home.key == Home.FIRST:
        # It is one for all homes. The others get their part back from the stored text, or from their own full sync.
        index.clear()
    MirroredHome.revise(home)
    Projection.objects.all().delete()
    Session.with_trashed.update(stamp="", cursor=None)
    store.forget(list(Session.with_trashed.filter(trashed=True).values_list("pk", flat=True)))


@seeing_all()
def relink(home: Home) -> list[Refusal]:
    """Refresh trees, workspaces, archive state and stars alone. Returns what could not be read."""
    warnings: list[Refusal] = []
    with mirror_lock(), within(home):
        monitor = _attempt(lambda: read_monitor_index(home), warnings)
        link_trees(home, kin.of_changed(home))
        registry = _attempt(lambda: read_registry(home), warnings)
        place_sessions(home, registry, monitor.pinned_session_ids if monitor else [])
    return warnings


def _attempt(read: Callable[[], Result], warnings: list[Refusal]) -> Result | None:
    """Another program's file that cannot be read does not stop a sync."""
    try:
        return read()
    except Refusal as refusal:
        warnings.append(refusal)
        return None


def scrub() -> None:
    """Leave no trace of forgotten text, and free its space. The rows are blanked; the index and the WAL remain."""
    for part in parts.due_for_merge():
        MirrorState.record(scrub_due=True)
        parts.merge(part)
    if MirrorState.load().scrub_due:
        # As a single statement, this would stop after one page.
        database().executescript("PRAGMA mirror.incremental_vacuum")
        busy, _, _ = execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        MirrorState.record(scrub_due=bool(busy))


@seeing_all()
def relocate(moves: list[tuple[str, str]], trashed: bool) -> None:
    """Note that session folders moved into or out of the trash, so that no log has to be read again."""
    with mirror_lock(), transaction.atomic():
        taken = "SELECT id FROM sessions_app_session WHERE directory = ?"
        store.forget([pk for _, destination in moves for (pk,) in execute(taken, [destination])])
        for source, destination in moves:
            execute(
                "UPDATE sessions_app_session SET directory = ?1, trashed = ?2,"
                " log_path = ?1 || substr(log_path, length(directory) + 1) WHERE directory = ?3",
                [destination, trashed, source],
            )


@seeing_all()
def read_trashed(home: Home, session_ids: dict[str, str]) -> None:
    """Read those folders of the trash that the mirror lacks. `session_ids` says whose each folder is."""
    with mirror_lock(), within(home):
        trashed = Session.with_trashed.filter(trashed=True).values_list("directory", "pk", "stamp")
        known = {directory: (pk, stamp) for directory, pk, stamp in trashed}
        jobs, new_pks = [], count(store.next_session_pk())
        for directory, session_id in session_ids.items():
            pk, stamp = known.get(directory, (None, ""))
            with suppress(OSError):
                if not stamp and (log := current_log(directory)):
                    jobs.append(Job.of(home, pk or next(new_pks), log, session_id))
        if jobs:
            read_quietly(jobs)
            spread_secrets(home, read_quietly)
            relink(home)
            # One of them may be the excluded source of a fork.
            coverage.reconcile(home, lambda *_: None)


def sync_logs(
    home: Home, scan: Scan, progress: OnProgress, only: Collection[str] | None = None, aside: bool = False
) -> tuple[int, int]:
    """Returns how many were read, and how many removed. With `only`, the scan covers just those directories.

    `aside` lets other homes have the mirror's lock while logs are read.
    """
    query = f"""SELECT directory, id, stamp, folder_size, trashed FROM sessions_app_session
        WHERE directory IS NOT NULL AND {in_scope()}"""
    if only is None:
        rows = execute(query)
    else:
        rows = execute(f"{query} AND directory IN (SELECT value FROM json_each(?))", [json.dumps(list(only))])
    known = {row[0]: row for row in rows}
    changed, resized = [], []
    for log in scan.logs:
        _, pk, stamp, folder_size, _ = known.pop(log.directory, (None, None, "", 0, False))
        if folder_size != log.folder_size:
            resized.append((log.folder_size, log.directory))
        if stamp != log.stamp:
            changed.append((log, pk))
    jobs, unread_bytes = _jobs_for(home, changed)
    gone = [
        pk
        for directory, pk, *_, trashed in known.values()
        if not (os.path.lexists(directory) if trashed else any(is_within(directory, x) for x in scan.unreadable))
    ]
    if gone:
        MirroredHome.revise(home)
        store.forget(gone)
    portions = read_all(jobs, unread_bytes)
    if aside and jobs:
        store.reserve_session_pks(max(job.pk for job in jobs))
        portions = read_aside(home, portions)
    _store(portions, len(jobs), progress, aside)
    if resized:
        with transaction.atomic():
            execute_many("UPDATE sessions_app_session SET folder_size = ? WHERE directory = ?", resized)
    return len(jobs), len(gone)


def _jobs_for(home: Home, changed: list[tuple[LogFile, int | None]]) -> tuple[list[Job], int]:
    """Newest first, with the number of bytes to read. A log comes with its session's key, if it has one yet."""
    jobs, unread_bytes, new_pks = [], 0, count(store.next_session_pk())
    for log, pk in sorted(changed, key=lambda pair: -pair[0].modified_ns):
        job, stamp, size = Job.of(home, pk or next(new_pks), log), "", 0
        if pk:
            query = "SELECT cursor, stamp, log_size FROM sessions_app_session WHERE id = ?"
            job.progress, stamp, size = execute(query, [pk]).fetchone()
        jobs.append(job)
        unread_bytes += log.size - size if stamp and log.size > size else log.size
    return jobs, unread_bytes


def _store(portions: Iterator[list[Batch]], due: int, progress: OnProgress, aside: bool = False) -> None:
    exclusions, done = Exclusions(), 0
    if due > 1:
        progress(0, due)
    for batches in portions:
        # Without the lock, an exclusion may have been added since the last portion.
        store.write(batches, Exclusions() if aside else exclusions)
        done += sum(batch.finished for batch in batches)
        if done < due:
            progress(done, due)


def read_quietly(jobs: list[Job]) -> None:
    _store(read_all(jobs, sum(job.log.size for job in jobs)), len(jobs), lambda *_: None)
