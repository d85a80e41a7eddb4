"""Write a file so that a reader only ever sees all of it, or what was there before."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .refusals import FileSystemRefusal, gettext_noop

# Access denied (for a folder with an open file in it), a sharing violation and a lock violation.
_HELD_BY_ANOTHER = (5, 32, 33)
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


@contextmanager
def drafting(target: Path, publish: Callable[[str, str], None], prefix: str = ".dshadmin-") -> Iterator[BinaryIO]:
    """A private draft beside `target`. Once it is written and synced, `publish` renames it."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=prefix, suffix=".tmp")
    try:
        with os.fdopen(descriptor, "w+b") as draft:
            yield draft
            draft.flush()
            os.fsync(descriptor)
        publish(name, str(target))
    finally:
        Path(name).unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    # Writing through a link keeps a file that is managed with other dotfiles linked.
    target = Path(os.path.realpath(path))
    with writing_to(path):
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with drafting(target, _replace_keeping_mode, prefix=f".{target.name}.") as draft:
            draft.write(content)


def _replace_keeping_mode(draft: str, target: str) -> None:
    if os.path.exists(target):
        shutil.copymode(target, draft)
    rename_patiently(os.replace, draft, target)


@contextmanager
def writing_to(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(Path(path), error) from error


def cannot_write(path: Path, error: OSError) -> FileSystemRefusal:
    return FileSystemRefusal(gettext_noop("Cannot write %(path)s: %(cause)s."), path=path, cause=error.strerror)


def rename_patiently(rename: Callable[[str, str], None], source: str, target: str) -> None:
    """Windows refuses a rename while a virus scanner or an indexer has the file open, which is soon over."""
    for pause in _PAUSES:
        try:
            return rename(source, target)
        except OSError as error:
            if getattr(error, "winerror", None) not in _HELD_BY_ANOTHER:
                raise
        time.sleep(pause)
    return rename(source, target)
