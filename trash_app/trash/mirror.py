"""Our part in a sync: settle what a killed process left, then mirror audit.jsonl and the trash."""

import json
import math
import os
import zlib
from contextlib import suppress
from dataclasses import astuple
from typing import Any

from django.db import transaction
from django.db.models import Q

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.bridge.closing_note import note_path
from sessions_app.dsh.home.audit import AuditLine, read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import base_name, is_within
from sessions_app.homes import answering, homes_in_scope, within
from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import Refusal, Unreadable, gettext_noop
from sessions_app.lib.text import storable
from sessions_app.mirror.lock import mirror_lock, mirror_lock_if_free
from sessions_app.mirror.remembered import forget_values
from sessions_app.mirror.sync import read_trashed, sync
from sessions_app.models import Favourite, HiddenPath, MirrorState, Note, Session, Tag
from sessions_app.sight import seeing_all
from trash_app.journal.files import file_sizes, size_of
from trash_app.journal.recovery import has_unfinished
from trash_app.models import AuditRow, TrashEntry, TrashState

from .disk.entries import DiskEntry, Part, find_entries, find_unaccounted
from .masked_paths import mask_late_findings, mask_new_rows

TREE_LIMIT = 200
_DEEPEST_DETAIL = 6


def before_sync(home: Home, **signal: object) -> bool:
    if is_unsettled := _is_unsettled(home):
        settle_unfinished(home)
    return is_unsettled


def _is_unsettled(home: Home) -> bool:
    try:
        return not home.read_only and (has_unfinished(home) or note_path(home).exists())
    except OSError:
        # The sync goes on to report what cannot be read.
        return False


def settle_unfinished(home: Home) -> list[Refusal]:
    if not _is_unsettled(home):
        return []
    # This loads the code that talks to DSH, which an ordinary sync has no use for.
    from .disk.verbs import exclusive

    try:
        with exclusive(home) as problems:
            return problems
    except Refusal as refusal:
        return [refusal]


@seeing_all()
def refresh_trash() -> None:
    """Before listing the trash: the plugin, or someone in a file manager, may have changed it."""
    for home in answering([home for home in homes_in_scope() if not home.read_only]):
        if _stamp(home) != TrashState.of(home).stamp:
            # A writer or a long sync is not waited for; it mirrors the trash when it ends.
            with mirror_lock_if_free() as is_held:
                if is_held:
                    sync_with_trash(home)


@seeing_all()
def sync_with_trash(home: Home) -> None:
    try:
        sync(home)
    except Unreadable:
        # The sync has put the cause on every page. With the sessions folder gone, the trash matters all the more.
        # A home that is gone altogether keeps its rows.
        if answering([home]) and os.path.isdir(home.trash):
            with mirror_lock(), within(home):
                mirror_trash(home, full=False, warnings=[])


def mirror_trash(home: Home, full: bool, warnings: list[Refusal], **signal: object) -> None:
    # Its owner has thrown that away, and the audit file names paths of their machine.
    if home.read_only:
        return
    warnings += settle_unfinished(home)
    mask_late_findings()
    state, stamp = TrashState.of(home), _stamp(home)
    if stamp == state.stamp and not full:
        return
    try:
        audit = read_audit(home)
    except Refusal as refusal:
        warnings.append(refusal)
        return
    contents = find_entries(home, audit)
    has_only_grown = not full and audit.checksums[state.line_count :][:1] == [state.checksum]
    known_lines = state.line_count if has_only_grown else 0
    new_lines = [line for line in audit.lines if line.number > known_lines]
    if new_problems := [number for number in contents.problems if number > known_lines]:
        message = gettext_noop(
            "Lines of %(path)s that cannot be used: %(count)s, from line %(line)s. The others are not affected."
        )
        warnings.append(Unreadable(message, path=home.audit_file, count=len(new_problems), line=min(new_problems)))
    state.stamp, state.line_count, state.checksum = stamp, len(audit.checksums) - 1, audit.checksums[-1]
    state.problems = [
        [number, problem.template, {name: storable(str(value)) for name, value in problem.values.items()}]
        for number, problem in sorted(contents.problems.items())
    ]
    state.unaccounted = [{"path": storable(path), "size": size_of(path)} for path in find_unaccounted(home, contents)]
    entries = list(contents.entries.values())
    # After a rebuild, or when the plugin trashed a session, its title is only in its log.
    logs = [piece for entry in entries for piece in entry.pieces if piece.part == Part.LOG]
    read_trashed(home, {storable(piece.destination): storable(piece.session_id) for piece in logs})
    stale, rows = _entry_changes(home, entries, full)
    with transaction.atomic():
        AuditRow.objects.filter(number__gt=known_lines).delete()
        audit_rows = AuditRow.objects.bulk_create(_audit_row(home, line) for line in new_lines)
        purged = _purged_members(stale, new_lines)
        for start in range(0, len(stale), 500):
            TrashEntry.objects.filter(pk__in=stale[start : start + 500]).delete()
        TrashEntry.objects.bulk_create(rows)
        mask_new_rows([*rows, *audit_rows])
        forget_sessions(purged)
        if stale:
            # The rows held titles.
            MirrorState.record(scrub_due=True)
        state.save()


def _stamp(home: Home) -> str:
    """Changes when a line is written, and when anything enters or leaves the trash."""
    marks: list[object] = [str(home.trash), str(home.sessions)]
    with suppress(OSError):
        status = home.audit_file.stat()
        marks.append((status.st_ino, status.st_size, status.st_mtime_ns))
    for folder in _children(str(home.trash)):
        marks.append(folder.name)
        for group in [] if folder.name.startswith(".") else _children(folder.path):
            with suppress(OSError):
                marks.append((group.name, os.lstat(group.path).st_mtime_ns))
    return f"{len(marks)}:{zlib.crc32(ascii(marks).encode())}"


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except OSError:
        return []


def _entry_changes(home: Home, entries: list[DiskEntry], full: bool) -> tuple[list[str], list[TrashEntry]]:
    """The ids of rows that no longer hold, and the rows to add. Only those are measured."""
    described = _describe_sessions(entries)
    compared: tuple[str, ...] = (
        "pieces",
        "trashed_at",
        "actor",
        "session_id",
        "session_title",
        "workspace",
        "recorded_workspace",
    )
    compared += ("line_number", "batch")
    known = {row[0]: row[1:] for row in TrashEntry.objects.values_list("pk", *compared)}
    rows = []
    for entry in entries:
        title, workspace = described.get(entry.destination) or described.get(entry.session_id) or ("", "")
        columns = (
            [list(astuple(piece)) for piece in entry.pieces],
            entry.trashed_at,
            entry.actor,
            storable(entry.session_id),
            title or mask(storable(entry.title)),
            workspace,
            storable(entry.workspace),
            entry.line_number,
            # Each home numbers its own lines.
            storable(entry.batch if home.key == Home.FIRST else f"{home.key}:{entry.batch}"),
        )
        if not full and known.get(entry.id) == columns:
            del known[entry.id]
        else:
            rows.append(_entry_row(home, entry, dict(zip(compared, columns, strict=True))))
    return list(known), rows


def _describe_sessions(entries: list[DiskEntry]) -> dict[str, tuple[str, str]]:
    """Title and workspace, by directory and by id."""
    described = {}
    # A folder's header can name another id than its audit line does, so all that are trashed are looked at.
    named = Q(session_id__in=any_of(storable(entry.session_id) for entry in entries))
    trashed = Q(pk__in=Session.with_trashed.filter(trashed=True).values("pk"))
    sessions = Session.with_trashed.filter(named | trashed).order_by("-trashed")
    for session_id, directory, label, title, cwd in sessions.values_list(
        "session_id", "directory", "label", "title", "cwd"
    ):
        described[session_id] = described[directory or session_id] = (label or title, cwd)
    return described


def _entry_row(home: Home, entry: DiskEntry, columns: dict[str, Any]) -> TrashEntry:
    files = [
        (piece.source + path[len(piece.destination) :], size)
        for piece in entry.pieces
        for path, size in file_sizes(piece.destination)
    ]
    name, named = base_name(entry.source), str(home.attachments / "files")
    # An upload is known by its names, which are hard links to one content.
    if names := [(path, size) for path, size in files if is_within(path, named)]:
        name, files = base_name(names[0][0]), names[:1]
    return TrashEntry(
        id=entry.id,
        home_key=home.key,
        kind=entry.kind,
        name=storable(name),
        source=storable(entry.source),
        destination=storable(entry.destination),
        action=entry.action,
        members=list(map(storable, entry.placements)),
        size=sum(size for _, size in files),
        file_count=len(files),
        tree=[[storable(path), size] for path, size in files[:TREE_LIMIT]],
        **columns,
    )


def _audit_row(home: Home, line: AuditLine) -> AuditRow:
    session_id = line.fields.get("sessionId")
    return AuditRow(
        home_key=home.key,
        number=line.number,
        at=line.at,
        action=line.action,
        actor=line.actor,
        session_id=storable(session_id) if isinstance(session_id, str) else "",
        details=storable(json.dumps(_without_titles(line.fields, _DEEPEST_DETAIL), ensure_ascii=False)),
    )


def _without_titles(value: object, depth: int) -> object:
    """The plugin records titles, which must not outlast a purge in our database. What JSON cannot hold goes too."""
    if isinstance(value, dict):
        return {key: _without_titles(item, depth - 1) for key, item in value.items() if depth and key != "title"}
    if isinstance(value, list):
        return [_without_titles(item, depth - 1) for item in value if depth]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _purged_members(stale: list[str], lines: list[AuditLine]) -> set[str]:
    """The sessions in those stale rows that a purge line names."""
    named = set()
    for line in lines:
        if line.action.startswith("trash-permanent-delete"):
            items = line.fields.get("entries", [line.fields])
            if isinstance(items, list):
                named |= {str(item.get("destination")) for item in items if isinstance(item, dict)}
    if not named:
        return set()
    gone = set(stale)
    rows = TrashEntry.objects.filter(kind="session").values_list("pk", "destination", "members")
    return {member for pk, destination, members in rows if pk in gone and destination in named for member in members}


def forget_sessions(session_ids: set[str]) -> None:
    # Another home may still hold a copy.
    with within(None):
        forget_values(session_ids)
        _forget_additions(set(session_ids))


def _forget_additions(session_ids: set[str]) -> None:
    """Favourites, tags and notes go with the last copy of their session. An exclusion stays, for its forks."""
    if not session_ids:
        return
    session_ids -= set(Session.with_trashed.values_list("session_id", flat=True))
    for members in TrashEntry.objects.values_list("members", flat=True):
        session_ids -= set(members)
    for model in (Favourite, Tag, Note, HiddenPath):
        model.objects.filter(session_id__in=session_ids).delete()
