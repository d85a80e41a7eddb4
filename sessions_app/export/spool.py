"""An export is built in a private temporary file, so that one past the size limit is refused before any is sent."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import IO

from django.conf import settings
from django.utils.translation import gettext_noop

from sessions_app.lib.figures import size
from sessions_app.lib.refusals import TooLarge

_IN_MEMORY_BYTES = 4 * 2**20


def spooled(fill: Callable[[IO[bytes]], object]) -> IO[bytes]:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(settings.DATA_DIR)))
        fill(file)
        on_failure.pop_all()
    file.seek(0)
    return file


def write_within_limit(pieces: Iterable[bytes], target: IO[bytes], written: int = 0) -> int:
    for piece in pieces:
        written += target.write(piece)
        if written > settings.MAX_EXPORT_BYTES:
            message = gettext_noop("The export is larger than %(limit)s. DSHADMIN_MAX_EXPORT_BYTES sets this limit.")
            raise TooLarge(message, limit=size(settings.MAX_EXPORT_BYTES))
    return written
