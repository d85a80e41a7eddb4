"""When the home is moved or reached by another path, the mirror's paths follow it and no log is read again."""

import os

from django.db import transaction
from django.db.models import TextField, Value
from django.db.models.functions import Concat, Substr

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.text import storable
from sessions_app.models import MirroredHome, Session, SessionFile


def follow_home(home: Home) -> None:
    roots = {name: storable(str(getattr(home, name))) for name in ("sessions", "trash", "attachments")}
    former = MirroredHome.of(home).roots
    if former == roots:
        return
    with transaction.atomic():
        if former:
            _respell_logs(former["sessions"], roots["sessions"], trashed=False)
            _respell_logs(former["trash"], roots["trash"], trashed=True)
            _respell_uploads(former["attachments"], roots["attachments"])
        MirroredHome.revise(home, roots=roots)


def _respell_logs(old: str, new: str, trashed: bool) -> None:
    sessions = Session.with_trashed.filter(trashed=trashed, directory__startswith=old + os.sep)
    sessions.update(directory=_under("directory", old, new), log_path=_under("log_path", old, new))


def _respell_uploads(old: str, new: str) -> None:
    uploads = SessionFile.objects.filter(
        session__in=Session.with_trashed.all(), role="uploaded", path__startswith=old + os.sep
    )
    uploads.update(path=_under("path", old, new), path_key=_under("path_key", path_key(old), path_key(new)))


def _under(column: str, old: str, new: str) -> Concat:
    return Concat(Value(new), Substr(column, len(old) + 1), output_field=TextField())
