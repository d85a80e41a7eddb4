"""What the stores do at a connection, a sync and a failed request."""

import sys

from django.conf import settings
from django.core.signals import got_request_exception
from django.db.backends.signals import connection_created

from sessions_app.dsh.home.layout import Home
from sessions_app.mirror.corruption import note_if_corrupt
from sessions_app.mirror.signals import sessions_synced, sync_starting

from . import connections
from .homes import owner_of, record_owner
from .prepare import before_sync
from .rescue import report_loss


def connect() -> None:
    connection_created.connect(connections.set_up)
    got_request_exception.connect(_note_corruption)
    sync_starting.connect(before_sync)
    sessions_synced.connect(report_loss)
    sessions_synced.connect(_refresh_landmarks)


def _note_corruption(**signal: object) -> None:
    note_if_corrupt(sys.exception())


def _refresh_landmarks(home: Home, **signal: object) -> None:
    owner = owner_of(settings.DATA_DIR)
    # A server may outlive the move of its home, and must not take the folder back for what is now in its place.
    if not owner or owner.is_at(home):
        record_owner(settings.DATA_DIR, home)
