"""Keep syncing as the disk changes."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import watchfiles
from django.conf import settings
from django.db import connection
from django.utils import translation

from sessions_app.dsh.home.layout import Home, forget_listings
from sessions_app.homes import answering
from sessions_app.lib.fences import is_within_reach, list_folder
from sessions_app.lib.refusals import Refusal
from sessions_app.sight import seeing_all

from . import corruption
from .all_homes import homes_to_sync
from .signals import rules_note
from .sync import SyncReport, sync

logger = logging.getLogger(__name__)

# Network drives and full inotify tables drop events, so the disk is looked over this often in any case.
RESCAN_SECONDS = 90
_RETRY_SECONDS = 2
# A watch that polls compares times in whole seconds, and FAT keeps them to two. It misses a write that comes so soon
# after one that it saw, so the disk gets a second look once it has been quiet for this long.
_SECOND_LOOK_SECONDS = 2.5


@seeing_all()
def follow_all(
    stop: threading.Event, on_sync: Callable[[Home, SyncReport], None], on_error: Callable[[Exception], None]
) -> None:
    """Follow each home in a thread of its own, which its disk may block. Homes can be added and removed meanwhile."""
    followers: dict[Home, tuple[threading.Thread, threading.Event]] = {}
    language = translation.get_language()

    def follow_one(home: Home, ended: threading.Event) -> None:
        translation.activate(language)
        with closing(connection):
            follow(home, ended, partial(on_sync, home), on_error)

    try:
        while not stop.is_set():
            homes = homes_to_sync()
            for home in followers.keys() - homes:
                followers.pop(home)[1].set()
            for home in (home for home in homes if home not in followers):
                ended = threading.Event()
                followers[home] = threading.Thread(target=follow_one, args=(home, ended), daemon=True), ended
                followers[home][0].start()
            stop.wait(_RETRY_SECONDS)
    finally:
        for _, ended in followers.values():
            ended.set()
    for thread, _ in followers.values():
        thread.join()


@seeing_all()
def follow(
    home: Home, stop: threading.Event, on_sync: Callable[[SyncReport], None], on_error: Callable[[Exception], None]
) -> None:
    """Sync now and after every change, until `stop` is set. No failure ends it, and each is reported once."""
    last_error = ""
    for _ in _changes(home, stop):
        started = time.monotonic()
        try:
            on_sync(sync(home, waits=True))
            last_error = ""
        except Exception as error:
            corruption.note_if_corrupt(error)
            if str(error) != last_error:
                on_error(error)
            last_error = str(error)
            if not isinstance(error, Refusal):
                stop.wait(_RETRY_SECONDS)
        # A session that streams must not keep a core busy with rescans.
        stop.wait(min(time.monotonic() - started, 0.3))


def _changes(home: Home, stop: threading.Event) -> Iterator[None]:
    # Each step wakes the thread, and many homes would add up.
    step = 50 if home.key == Home.FIRST else 600
    while not stop.is_set():
        # Setting up a watch on a slow disk takes long, and only a sync reports that.
        paths = _watched(home) if answering([home]) else []
        if home.sessions not in paths:
            yield
            _await_return(home, stop)
            continue
        try:
            # The first tick comes once the watch is in place, so that no change falls between it and the first sync.
            rescan_at, second_look_at = 0.0, math.inf
            for changes in watchfiles.watch(
                *paths,
                watch_filter=None,
                recursive=not home.read_only,
                debounce=200,
                step=step,
                stop_event=stop,
                rust_timeout=2 * step,
                yield_on_timeout=True,
                raise_interrupt=False,
                ignore_permission_denied=True,
                force_polling=False if _gives_events(paths) else None,
            ):
                now = time.monotonic()
                is_rescan = not changes and (now >= rescan_at or _is_asked_for())
                if changes or is_rescan or now >= second_look_at:
                    if is_rescan:
                        # A rescan takes nothing on trust.
                        forget_listings()
                    is_first = not rescan_at
                    second_look_at = now + _SECOND_LOOK_SECONDS if changes or is_first else math.inf
                    rescan_at = now + RESCAN_SECONDS
                    yield
                    if paths != _watched(home):
                        break
        except (OSError, RuntimeError) as error:
            logger.warning("The disk cannot be watched (%s), so it is rescanned every %s s.", error, RESCAN_SECONDS)
            yield
            stop.wait(RESCAN_SECONDS)


def _watched(home: Home) -> list[Path]:
    """A recursive watch follows links, so a read-only home's folders are named one by one."""
    paths = [home.sessions, home.workspace_file.parent, home.projections]
    paths += _folders_below(home.sessions, depth=2) if home.read_only else [home.audit_file]
    return list(filter(is_within_reach, paths))


def _folders_below(folder: Path, depth: int) -> list[Path]:
    with suppress(OSError):
        inside = [folder / name for name in sorted(list_folder(folder))]
        return inside + [path for each in inside if depth > 1 for path in _folders_below(each, depth - 1)]
    return []


def _await_return(home: Home, stop: threading.Event) -> None:
    rescan_at = time.monotonic() + RESCAN_SECONDS
    while not stop.wait(_RETRY_SECONDS) and time.monotonic() < rescan_at:
        if is_within_reach(home.sessions) or _is_asked_for():
            return


def _is_asked_for() -> bool:
    return corruption.note().exists() or rules_note(settings.DATA_DIR).exists()


def _gives_events(paths: list[Path]) -> bool:
    """Under WSL watchfiles polls everything, which only the disks of Windows need."""
    is_on_system_disk = all(path.stat().st_dev == os.stat(os.sep).st_dev for path in paths)
    return is_on_system_disk and not os.environ.get("WATCHFILES_FORCE_POLLING")
