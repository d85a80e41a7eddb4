"""Records in DSH's projection cache whose sessions are gone."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from django.utils.translation import gettext_noop

from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.refusals import NotDeletable, Refusal
from sessions_app.models import Projection, Session
from trash_app.trash.attachments import Naming
from trash_app.trash.disk.layout import session_directories
from trash_app.trash.known import known_ids

from .kinds import Kind, Leftover, spare_if_recent


def orphaned_records(home: Home) -> list[Projection] | None:
    """None while a part of the home has not been read."""
    if (known := known_ids(home)) is None:
        return None
    # A subagent without a log is known only through its own record and its parent's.
    known.update(Session.objects.filter(directory=None).values_list("parent_session", flat=True))
    records = Projection.objects.only("session_id", "file").order_by("session_id")
    return [record for record in records if record.session_id not in known]


def find(home: Home, dsh: DshState, naming: Callable[[], Naming]) -> Iterator[Leftover]:
    # The file that old releases shared among all sessions also holds the records of living ones.
    orphans = [record for record in orphaned_records(home) or [] if record.file != str(home.shared_projection_file)]
    folders = session_directories(home) if orphans else {}
    for record in (record for record in orphans if path_key(escape(record.session_id)) not in folders):
        with suppress(OSError):
            status = os.stat(record.file)
            refusal: Refusal | None = None
            if record.session_id in naming().children:
                refusal = NotDeletable(gettext_noop("It is the only trace of a subagent that a log names."))
            elif dsh.mode != "stopped":
                refusal = spare_if_recent(status.st_mtime)
            yield Leftover(Kind.RECORD, record.session_id, [record.file], status.st_size, refusal)
