"""A changed file as it is now."""

import os
import stat
from pathlib import Path

from django.utils.translation import gettext_noop

from sessions_app.lib.refusals import NotReversible, ProtectedPath, cannot_read

_LARGEST_MIB = 64


def read_text(path: str) -> tuple[str, int]:
    """With its line endings and byte order mark, and when it was last written in epoch milliseconds."""
    content, modified = read_file(path)
    try:
        return content.decode(), modified
    except UnicodeDecodeError:
        raise NotReversible(gettext_noop("It is no longer UTF-8 text.")) from None


def read_file(path: str) -> tuple[bytes, int]:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ProtectedPath(gettext_noop("%(path)s is not a regular file."), path=path)
        if status.st_size > _LARGEST_MIB * 2**20:
            raise NotReversible(gettext_noop("It is larger than %(limit)s MiB."), limit=_LARGEST_MIB)
        return Path(path).read_bytes(), os.stat(path).st_mtime_ns // 10**6
    except OSError as error:
        raise cannot_read(path, error.strerror) from error
