"""One sync, or one move of sessions, at a time, across threads and processes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import FileLock

# Threads queue here in order; the file lock can only be polled.
_THREADS = threading.RLock()


@cache
def _file_lock(folder: Path) -> FileLock:
    return FileLock(folder / "mirror.lock", thread_local=False)


@contextmanager
def mirror_lock() -> Iterator[None]:
    """Re-entrant, and released by the system if the process dies."""
    with _THREADS, _file_lock(settings.DATA_DIR).acquire(poll_interval=0.02):
        yield
