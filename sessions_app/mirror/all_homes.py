"""Sync every home, and erase what the mirror holds of those that have been removed."""

import sqlite3
from collections.abc import Callable, Iterator

from django.apps import apps
from django.db import DatabaseError, connection, transaction

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import all_homes, first_home, within
from sessions_app.lib.refusals import Refusal
from sessions_app.models import MirroredHome, MirrorState, Session
from sessions_app.models.homes import HomeRow
from sessions_app.sight import seeing_all

from . import corruption, kin, store
from .lock import mirror_lock
from .sync import SyncReport, scrub, sync
from .twins import link_all_twins


@seeing_all()
def sync_all(run: Callable[[Home], SyncReport] = sync) -> SyncReport:
    """A home that cannot be read is a warning, unless none can."""
    homes, whole, failures = [], SyncReport(), []
    for home in _each_once():
        homes.append(home)
        try:
            whole.add(run(home))
        except Refusal as refusal:
            failures.append(refusal)
            with within(home):
                whole.add(SyncReport(warnings=[refusal]).counted())
    if len(failures) == len(homes):
        raise failures[0]
    return whole


def _each_once() -> Iterator[Home]:
    """The first home's sync may have mended the database that lists the others."""
    yield homes_to_sync()[0]
    yield from homes_to_sync()[1:]


def homes_to_sync() -> list[Home]:
    """With a damaged database only the first, whose sync mends it or reports why it cannot."""
    try:
        forget_removed_homes()
        return all_homes()
    except (DatabaseError, sqlite3.DatabaseError) as error:
        corruption.note_if_corrupt(error)
        connection.close()
        return [first_home()]


@seeing_all()
def forget_removed_homes() -> None:
    """A home's own row goes last, so the next sync finishes what a killed process began."""
    with within(None):
        if not _removed_keys():
            return
        with mirror_lock():
            keys = _removed_keys()
            store.forget(list(Session.with_trashed.filter(home_key__in=keys).values_list("pk", flat=True)))
            link_all_twins()
            with transaction.atomic():
                for model in apps.get_models():
                    if issubclass(model, HomeRow):
                        model._base_manager.filter(home_key__in=keys).delete()
                kin.drop_notes(keys)
                MirrorState.record(scrub_due=True, priced_mark=None)
            scrub()


def _removed_keys() -> set[int]:
    return set(MirroredHome.objects.values_list("pk", flat=True)) - {home.key for home in all_homes()}
