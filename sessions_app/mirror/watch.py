"""Keep syncing as the disk changes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator

import watchfiles

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.listings import forget_listings
from sessions_app.lib.refusals import Refusal

from . import corruption
from .sync import SyncReport, sync

logger = logging.getLogger(__name__)

# Network drives and full inotify tables drop events, so the disk is looked over this often in any case.
RESCAN_SECONDS = 90
_RETRY_SECONDS = 2


def follow(
    home: Home, stop: threading.Event, on_sync: Callable[[SyncReport], None], on_error: Callable[[Exception], None]
) -> None:
    """Sync now and after every change, until `stop` is set. No failure ends it, and each is reported once."""
    last_error = ""
    for _ in _changes(home, stop):
        started = time.monotonic()
        try:
            on_sync(sync(home))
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
    wanted = [home.sessions, home.workspace_file.parent, home.projections, home.audit_file]
    while not stop.is_set():
        paths = [path for path in wanted if path.exists()]
        if home.sessions not in paths:
            yield
            stop.wait(_RETRY_SECONDS)
            continue
        try:
            # The first tick comes once the watch is in place, so that no change falls between it and the first sync.
            due = 0.0
            for changes in watchfiles.watch(
                *paths,
                watch_filter=None,
                debounce=200,
                step=50,
                stop_event=stop,
                rust_timeout=100,
                yield_on_timeout=True,
                raise_interrupt=False,
                ignore_permission_denied=True,
            ):
                if changes or time.monotonic() >= due or corruption.note().exists():
                    if not changes:
                        # A rescan takes nothing on trust.
                        forget_listings()
                    due = time.monotonic() + RESCAN_SECONDS
                    yield
                    if paths != [path for path in wanted if path.exists()]:
                        break
        except (OSError, RuntimeError) as error:
            logger.warning("The disk cannot be watched (%s), so it is rescanned every %s s.", error, RESCAN_SECONDS)
            yield
            stop.wait(RESCAN_SECONDS)
