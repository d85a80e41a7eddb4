"""Compare a scan with the mirror: read the logs that changed, and forget those that are gone."""

import json
import os
from collections.abc import Callable, Collection
from itertools import count

from django.db import transaction

from sessions_app.dsh.fold.reader import LogFile, Scan
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_within
from sessions_app.sql import execute, execute_many

from . import store
from .index.exclusions import Exclusions
from .rows import Job
from .workers import read_all

OnProgress = Callable[[int, int], None]


def sync_logs(home: Home, scan: Scan, progress: OnProgress, only: Collection[str] | None = None) -> tuple[int, int]:
    """Returns how many were read, and how many removed. With `only`, the scan covers just those directories."""
    query = "SELECT directory, id, stamp, folder_size, trashed FROM sessions_app_session WHERE directory IS NOT NULL"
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
    store.forget(gone)
    _read(jobs, unread_bytes, progress)
    if resized:
        with transaction.atomic():
            execute_many("UPDATE sessions_app_session SET folder_size = ? WHERE directory = ?", resized)
    return len(jobs), len(gone)


def _jobs_for(home: Home, changed: list[tuple[LogFile, int | None]]) -> tuple[list[Job], int]:
    """Newest first, with the number of bytes to read. A log comes with its session's key, if it has one yet."""
    jobs, unread_bytes, new_pks = [], 0, count(store.next_session_pk())
    for log, pk in sorted(changed, key=lambda pair: -pair[0].modified_ns):
        job, stamp, size = Job(pk or next(new_pks), log, str(home.attachments)), "", 0
        if pk:
            query = "SELECT cursor, stamp, log_size FROM sessions_app_session WHERE id = ?"
            job.progress, stamp, size = execute(query, [pk]).fetchone()
        jobs.append(job)
        unread_bytes += log.size - size if stamp and log.size > size else log.size
    return jobs, unread_bytes


def _read(jobs: list[Job], unread_bytes: int, progress: OnProgress) -> None:
    exclusions, done = Exclusions(), 0
    if len(jobs) > 1:
        progress(0, len(jobs))
    for batches in read_all(jobs, unread_bytes):
        store.write(batches, exclusions)
        done += sum(batch.finished for batch in batches)
        if done < len(jobs):
            progress(done, len(jobs))


def read_quietly(jobs: list[Job]) -> None:
    _read(jobs, sum(job.log.size for job in jobs), lambda *_: None)
