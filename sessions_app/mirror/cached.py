"""Mirror the projection cache, and fill in what only it knows."""

import json

from django.db import transaction
from django.db.models.expressions import RawSQL

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.home.projections import projection_paths, read_projections, size_in, stamps_of
from sessions_app.lib.masking import mask
from sessions_app.lib.times import from_millis
from sessions_app.models import Projection, Session
from sessions_app.sql import execute

from . import kin, store
from .mask import title_columns

_FILES_PER_TRANSACTION = 500


def sync_projections(home: Home, only: list[str] | None = None) -> None:
    """With `only`, just the files with those names are looked at, and the one that old releases shared."""
    paths, query = projection_paths(home, only), "SELECT file, stamp FROM sessions_app_projection WHERE home_key = ?"
    if only is None:
        known = dict(execute(query, [home.key]))
    else:
        known = dict(execute(f"{query} AND file IN (SELECT value FROM json_each(?))", [home.key, json.dumps(paths)]))
    stamps = stamps_of(paths)
    stale = list({file for file, _ in stamps.items() ^ known.items()})
    for start in range(0, len(stale), _FILES_PER_TRANSACTION):
        files = stale[start : start + _FILES_PER_TRANSACTION]
        rows = [
            Projection(
                home_key=home.key, file=file, stamp=stamps[file], **vars(record) | {"children": record.children or None}
            )
            for file in files
            if file in stamps
            for record in read_projections(file, home)
        ]
        with transaction.atomic():
            _forget_relabelled(files, rows)
            Projection.objects.filter(file__in=files).delete()
            Projection.objects.bulk_create(rows)


def apply_projections(home: Home) -> None:
    """Give the changed sessions what only their cache records know."""
    if kin.has_changes():
        _sync_delegated(home)
        _fill_titles()


def _forget_relabelled(files: list[str], rows: list[Projection]) -> None:
    """A redaction can change the label of a subagent that has no log. Its row is then made again."""
    catalogs = Projection.objects.filter(file__in=files, children__isnull=False).values_list("children", flat=True)
    former = {pair for children in catalogs for pair in (children or {}).items()}
    if changed := dict(former - {pair for row in rows for pair in (row.children or {}).items()}):
        delegated = Session.objects.filter(directory=None).values_list("session_id", "pk")
        store.forget([pk for session_id, pk in delegated if session_id in changed])


def record_sizes(home: Home, pks: list[int]) -> dict[str, int]:
    """By session id. The file that old releases shared among all sessions belongs to none."""
    query = """SELECT session_id, record.stamp
        FROM sessions_app_session AS session JOIN sessions_app_projection AS record USING (session_id)
        WHERE session.id IN (SELECT value FROM json_each(?)) AND record.file != ?
            AND +record.home_key = +session.home_key"""
    records = execute(query, [json.dumps(pks), str(home.shared_projection_file)])
    return {session_id: size_in(stamp) for session_id, stamp in records}


def _sync_delegated(home: Home) -> None:
    """Keep a row for each subagent that has a record of its own and is in its parent's, but has no log."""
    logged = Session.with_trashed.filter(directory__isnull=False).values("session_id")
    wanted = {row.session_id: row for row in Projection.objects.exclude(session_id__in=logged)}
    catalogs = Projection.objects.filter(children__isnull=False).order_by("-created_at")
    # A fork's record can repeat its source's children, so the oldest claim is written last.
    claims = {
        child: (parent, label)
        for parent, children in (catalogs.values_list("session_id", "children") if wanted else ())
        for child, label in (children or {}).items()
        if child != parent
    }
    existing = dict(Session.objects.filter(directory=None).values_list("session_id", "pk"))
    store.forget(pk for session_id, pk in existing.items() if session_id not in wanted or session_id not in claims)
    for pk, session_id, cwd in Session.objects.filter(directory=None).values_list("pk", "session_id", "cwd"):
        if session_id in wanted and (moved_to := wanted[session_id].cwd) != cwd:
            Session.objects.filter(pk=pk).update(cwd=moved_to, cwd_key=path_key(moved_to))
    for session_id in (wanted.keys() & claims.keys()) - existing.keys():
        record, (parent, label) = wanted[session_id], claims[session_id]
        Session.objects.create(
            home_key=home.key,
            session_id=session_id,
            kind=Session.SUBAGENT,
            parent_session=parent,
            label=mask(label),
            cwd=record.cwd,
            cwd_key=path_key(record.cwd),
            created_at=from_millis(record.created_at),
            updated_at=from_millis(record.created_at),
        )


def _fill_titles() -> None:
    origins = ["", Session.OPENING_TITLE, Session.CACHED_TITLE]
    untitled = Session.objects.filter(session_id__in=RawSQL(kin.changed_ids(), []), title_origin__in=origins)
    records = Projection.objects.filter(session_id__in=untitled.values("session_id")).exclude(title="")
    # Later releases leave the old shared file in place; a session's own file sorts after it and wins.
    titles = dict(records.order_by("file").values_list("session_id", "title"))
    rows = untitled.values_list("pk", "session_id", "title", "unmasked_title", "title_origin")
    for pk, session_id, masked, unmasked, origin in rows:
        title = titles.get(session_id, "")
        if title and title != (unmasked or masked):
            Session.objects.filter(pk=pk).update(**title_columns(title), title_origin=Session.CACHED_TITLE)
        elif not title and origin == Session.CACHED_TITLE:
            # Without a stamp the log is read again, and its first prompt then names the session.
            Session.objects.filter(pk=pk).update(**title_columns(""), title_origin="", stamp="")
