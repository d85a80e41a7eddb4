"""Read somebody else's folder without following any link in it.

Whoever can write there could otherwise show us, as a log or an image, any file that our own account can read. Outside
a fence these functions are the plain ones.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

_JUNCTION = 0xA0000003  # on Windows, where it calls itself a directory

_standing: tuple[str, ...] = ()
_passing: ContextVar[tuple[str, ...]] = ContextVar("fences", default=())


def set_fences(roots: Iterable[Path]) -> None:
    """For the whole process, in place of the earlier ones."""
    global _standing
    _standing = tuple(os.path.join(root, "") for root in roots)


@contextmanager
def fenced(root: str | Path) -> Iterator[None]:
    """One more for the block. An empty root adds none."""
    token = _passing.set((*_passing.get(), os.path.join(root, "")) if root else _passing.get())
    try:
        yield
    finally:
        _passing.reset(token)


def fence_around(path: str | Path) -> str:
    """The fenced folder that holds `path`, or an empty text."""
    for root in _standing + _passing.get():
        if str(path).startswith(root):
            return root
    return ""


def is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def status_of(path: str | Path) -> os.stat_result:
    """Raises OSError, also for a link on the way from its fence."""
    if not (place := fence_around(path)):
        return os.stat(path)
    for name in _steps(place, path):
        if is_link(status := os.lstat(place := os.path.join(place, name))):
            raise _link_error(place)
    return status


def is_within_reach(path: str | Path) -> bool:
    """Whether it is there, and behind no link that a fence forbids."""
    try:
        status_of(path)
    except OSError:
        return False
    return True


def require_no_link(path: str | Path) -> None:
    """Before a folder is listed. Raises OSError."""
    if fence_around(path):
        status_of(path)


def list_folder(path: str | Path) -> list[str]:
    require_no_link(path)
    return os.listdir(path)


def open_file(path: str | Path) -> BinaryIO:
    """To read. Inside a fence it is an ordinary file, since a pipe or a device might never end. Raises OSError."""
    if not (root := fence_around(path)):
        return open(path, "rb")
    _require_ordinary(status_of(path), path)
    descriptor = _open_stepwise(root, _steps(root, path))
    try:
        _require_ordinary(os.fstat(descriptor), path)
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb")


def read_file(path: str | Path) -> bytes:
    with open_file(path) as file:
        return file.read()


def _open_stepwise(root: str, steps: list[str]) -> int:
    """Each step is opened from the one before, so that a link which is put there meanwhile is not followed either."""
    if sys.platform == "win32":
        return os.open(os.path.join(root, *steps), os.O_RDONLY | os.O_BINARY)
    as_folder = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
    flags = [as_folder] * (len(steps) - 1) + [os.O_RDONLY | os.O_NONBLOCK]
    descriptor = os.open(root, as_folder)
    for name, flag in zip(steps, flags, strict=True):
        folder = descriptor
        try:
            descriptor = os.open(name, flag | os.O_NOFOLLOW, dir_fd=folder)
        finally:
            os.close(folder)
    return descriptor


def _steps(root: str, path: str | Path) -> list[str]:
    steps = str(path).removeprefix(root).split(os.sep)
    if os.pardir in steps:
        raise _link_error(path)
    return steps


def _require_ordinary(status: os.stat_result, path: str | Path) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not an ordinary file", str(path))


def _link_error(path: str | Path) -> OSError:
    return OSError(errno.ELOOP, "it is a link, and none is followed in a read-only home", str(path))
