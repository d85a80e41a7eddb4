"""Put a backup's sessions into the home, all or none, overwriting nothing."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require, require_confirmation
from sessions_app.annotations.marks import change_tags, note_text, tag_names
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import NotFound
from sessions_app.lib.times import from_millis, to_millis
from sessions_app.mirror.index.exclusions import Exclusions
from sessions_app.models import Favourite, Note
from trash_app.trash.changing import changing
from trash_app.trash.disk.result import MoveResult

from .archive import Archive
from .import_plan import ImportPlan, plan_import
from .mapping import FolderMap
from .placing import catch_up
from .unpacking import unpack


def import_path(
    actor: Actor, home: Home, path: Path, confirm: str | None, folders: Mapping[str, str] | None = None
) -> ImportPlan:
    require(actor, Role.ADMIN)
    if not os.path.isfile(path):
        raise NotFound(gettext_noop("There is no file at %(path)s."), path=path)
    with open(path, "rb") as file:
        return import_backup(actor, home, file, confirm, folders)


def import_backup(
    actor: Actor, home: Home, file: IO[bytes], confirm: str | None, folders: Mapping[str, str] | None = None
) -> ImportPlan:
    """Verify everything and return the plan. With `confirm`, carry it out as well. `folders` maps old to new."""
    require(actor, Role.ADMIN)
    archive = Archive(file)
    archive.verify()
    _clean_annotations(archive)
    # The other machine's clock may have been ahead of this one.
    folder_map = FolderMap(folders or {}, max(to_millis(timezone.now()), archive.manifest.created_at))
    plan = plan_import(home, archive, folder_map)
    if confirm is None:
        return plan
    with changing(actor, Role.ADMIN, home, needs_logs=False) as change:
        plan = plan_import(home, archive, folder_map)
        require_confirmation(confirm, plan.confirmation)
        for folder in (home.root, home.sessions):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # These come first, since recovery finishes an import that was killed but cannot read the backup.
        _add_annotations(actor, plan)
        Exclusions().remember({item.member.session.session_id: item.member.session.cwd for item in plan.mapped})
        plan.result = change.apply(lambda: _carry_out(actor, home, archive, plan)).or_raise()
    return plan


def _carry_out(actor: Actor, home: Home, archive: Archive, plan: ImportPlan) -> MoveResult:
    result = unpack(actor, home, archive, plan)
    if not result.refused:
        plan.caught_up = catch_up(home, plan, result)
    return result


def _clean_annotations(archive: Archive) -> None:
    for session in archive.manifest.sessions:
        session.tags = [name for typed in session.tags for name in tag_names([typed])]
        if session.note:
            session.note.text = note_text(session.note.text)


@transaction.atomic
def _add_annotations(actor: Actor, plan: ImportPlan) -> None:
    """Also for sessions that are already here, since a lost database loses these and no log."""
    tagged: dict[str, list[str]] = {}
    for session in (item.member.session for item in plan.items):
        for name in session.tags:
            tagged.setdefault(name, []).append(session.session_id)
        if (note := session.note) and note.text:
            fields = {"text": note.text, "author": note.author, "updated_at": from_millis(note.updated_at)}
            Note.objects.get_or_create(session_id=session.session_id, defaults=fields)
        if session.favourite:
            Favourite.objects.get_or_create(session_id=session.session_id, defaults={"pinned": True})
    for name, session_ids in tagged.items():
        change_tags(actor, session_ids, add=[name])
