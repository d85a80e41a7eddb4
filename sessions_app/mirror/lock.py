"""One sync, or one move of sessions, at a time, across threads and processes."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

# Threads queue here in order; the file lock can only be polled.
_THREADS = threading.RLock()
_holding: ContextVar[bool] = ContextVar("holding", default=False)
# Long enough for a sync that finds nothing new, and too short to be felt.
_PATIENCE_SECONDS = 0.2


@cache
def _file_lock(folder: Path) -> FileLock:
    return FileLock(folder / "mirror.lock", thread_local=False)


def holds_mirror_lock() -> bool:
    return _holding.get()


@contextmanager
def _noted_as_held() -> Iterator[None]:
    token = _holding.set(True)
    try:
        yield
    finally:
        _holding.reset(token)


@contextmanager
def mirror_lock() -> Iterator[bool]:
    """Re-entrant, and released by the system if the process dies."""
    with _THREADS, _file_lock(settings.DATA_DIR).acquire(poll_interval=0.02), _noted_as_held():
        yield True


@contextmanager
def mirror_lock_lifted() -> Iterator[None]:
    """Undo the innermost `mirror_lock` for a while. One around that keeps holding it."""
    file_lock = _file_lock(settings.DATA_DIR)
    file_lock.release()
    _THREADS.release()
    try:
        yield
    finally:
        _THREADS.acquire()
        file_lock.acquire(poll_interval=0.02)


@contextmanager
def mirror_lock_if_free() -> Iterator[bool]:
    """For readers, who would rather go on without it. Yields whether it is held."""
    with ExitStack() as held:
        if is_held := _THREADS.acquire(timeout=_PATIENCE_SECONDS):
            held.callback(_THREADS.release)
            try:
                held.enter_context(_file_lock(settings.DATA_DIR).acquire(_PATIENCE_SECONDS, poll_interval=0.02))
                held.enter_context(_noted_as_held())
            except Timeout:
                is_held = False
                held.close()
        yield is_held
