"""One sentence for each failure that is the machine's or the user's, and not a bug."""

import sqlite3

from django.apps import apps
from django.utils.translation import gettext

from sessions_app.lib.refusals import FileSystemRefusal, Refusal, Unreadable, gettext_noop
from sessions_app.lib.sqlite_errors import is_disk_full, primary_code

_DISK_FULL = gettext_noop("The disk is full. Free some space and try again; nothing already saved was lost.")


def as_refusal(error: BaseException) -> Refusal | None:
    if isinstance(error, Refusal):
        if "session" in error.values:
            from sessions_app.catalog.lookup import add_titles

            add_titles([error])
        return error
    if is_disk_full(error):
        return FileSystemRefusal(_DISK_FULL)
    if isinstance(error, OSError) and error.strerror and error.filename:
        message = gettext_noop("%(path)s cannot be used: %(cause)s.")
        return FileSystemRefusal(message, path=error.filename, cause=error.strerror)
    if isinstance(cause := error.__cause__ or error, sqlite3.DatabaseError):
        return _database_refusal(cause)
    return None


def _database_refusal(error: sqlite3.DatabaseError) -> Refusal | None:
    from django.conf import settings

    from sessions_app.mirror.corruption import note_if_corrupt

    if note_if_corrupt(error):
        return Unreadable(gettext_noop("The database is corrupt. dshadmin rebuilds it by itself: try again."))
    if primary_code(error) in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        message = gettext_noop(
            "The database in %(path)s cannot be written: %(cause)s. "
            "Check that the disk has room and the folder is yours, or set DSHADMIN_DATA_DIR to another."
        )
        return FileSystemRefusal(message, path=settings.DATA_DIR, cause=error)
    return None


def explain(error: BaseException) -> str | None:
    from sessions_app.lib.text import one_line

    refusal = as_refusal(error)
    # A bad setting is refused before there are any translations.
    return one_line(refusal.sentence(gettext if apps.ready else str)) if refusal else None
