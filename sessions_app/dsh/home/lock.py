"""DSH's writer lock. While we hold it, DSH cannot open the session for writing."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sessions_app.lib.refusals import FileSystemRefusal, SessionRunning, gettext_noop

from .layout import unescape

LOCK_NAME = "session.lock"


@contextmanager
def hold_writer_locks(directories: Iterable[Path]) -> Iterator[frozenset[Path]]:
    """Lock every session directory, or none.

    Yields the lock files that had to be created. They are removed again on the way out, even from a directory that
    was renamed meanwhile; whoever copies a directory leaves them out.
    """
    with ExitStack() as held:
        created = set()
        for directory in dict.fromkeys(directories):
            try:
                if _take(directory, held):
                    created.add(directory / LOCK_NAME)
            except BlockingIOError:
                raise open_in_dsh(unescape(directory.name)) from None
            except FileNotFoundError:
                continue
            except OSError as error:
                raise FileSystemRefusal(
                    gettext_noop("Cannot lock %(path)s: %(cause)s."), path=directory, cause=error.strerror
                ) from error
        yield frozenset(created)


def open_in_dsh(session_id: str) -> SessionRunning:
    return SessionRunning(
        gettext_noop("Session %(session)s is open in DSH. Quit DSH, or install the bridge in Settings, and try again."),
        session=session_id,
    )


def semaphore_names(directory: Path) -> list[str]:
    """The lock on Windows. DSH hashes the path as it spells it, which may be through a junction or past it."""
    spellings = dict.fromkeys(spell(directory / LOCK_NAME).lower() for spell in (os.path.abspath, os.path.realpath))
    return [f"Local\\dsh-session-lock-{hashlib.sha256(path.encode()).hexdigest()}" for path in spellings]


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateSemaphoreW.argtypes = (wintypes.LPVOID, wintypes.LONG, wintypes.LONG, wintypes.LPCWSTR)
    _kernel.CreateSemaphoreW.restype = wintypes.HANDLE
    _kernel.WaitForSingleObject.argtypes = (wintypes.HANDLE, wintypes.DWORD)
    _kernel.WaitForSingleObject.restype = wintypes.DWORD
    _kernel.ReleaseSemaphore.argtypes = (wintypes.HANDLE, wintypes.LONG, wintypes.LPLONG)
    _kernel.CloseHandle.argtypes = (wintypes.HANDLE,)
    _ACQUIRED = 0

    def _take(directory: Path, held: ExitStack) -> bool:
        for name in semaphore_names(directory):
            semaphore = _kernel.CreateSemaphoreW(None, 1, 1, name)
            if not semaphore:
                raise ctypes.WinError(ctypes.get_last_error())
            held.callback(_kernel.CloseHandle, semaphore)
            if _kernel.WaitForSingleObject(semaphore, 0) != _ACQUIRED:
                raise BlockingIOError
            held.callback(_kernel.ReleaseSemaphore, semaphore, 1, None)
        return False

    def may_be_locked(directory: str) -> bool:
        try:
            with hold_writer_locks([Path(directory)]):
                return False
        except (SessionRunning, FileSystemRefusal):
            return True

else:
    import fcntl
    import resource

    _SPARE_DESCRIPTORS = 128

    def _take(directory: Path, held: ExitStack) -> bool:
        """Lock one directory until `held` closes, and say whether its lock file is new."""
        path = directory / LOCK_NAME
        before = directory.stat()
        is_new = not path.exists()
        lock = _open(path, os.O_RDONLY | os.O_CREAT, held)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(lock), path.stat()):
            # Someone replaced the file between our open and our lock, and may hold the new one.
            raise BlockingIOError
        if is_new:
            # A descriptor follows the directory to wherever it is renamed.
            folder = _open(directory, os.O_RDONLY, held)
            _reset_times(folder, before)
            held.callback(_remove_lock_file, folder, before)
        return is_new

    def may_be_locked(directory: str) -> bool:
        """A look that is cheap enough for thousands of sessions, and creates nothing."""
        try:
            lock = os.open(f"{directory}/{LOCK_NAME}", os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            finally:
                os.close(lock)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return False

    def _open(path: Path, flags: int, held: ExitStack) -> int:
        descriptor = os.open(path, flags, 0o600)
        held.callback(os.close, descriptor)
        # macOS allows 256 descriptors by default, fewer than a batch needs. They are numbered from the lowest free.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft != resource.RLIM_INFINITY and descriptor + _SPARE_DESCRIPTORS > soft:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (soft + _SPARE_DESCRIPTORS, hard))
        return descriptor

    def _remove_lock_file(folder: int, before: os.stat_result) -> None:
        # The lock is still held here, and DSH checks after locking that the name still leads to its file.
        with suppress(OSError):
            os.unlink(LOCK_NAME, dir_fd=folder)
        _reset_times(folder, before)

    def _reset_times(folder: int, before: os.stat_result) -> None:
        with suppress(OSError):
            os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))
