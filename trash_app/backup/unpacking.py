"""Write what an import plan names into the home."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from sessions_app.access import Actor
from sessions_app.dsh.bridge.sidebar import follow_workspace
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.moves import Destination, write_moves
from sessions_app.lib.refusals import (
    Refusal,
)
from trash_app.trash.disk.replacement import Writer, add
from trash_app.trash.disk.result import MoveResult

from .archive import Archive
from .import_plan import ImportPlan, Item, attachment_path
from .manifest import File, Member
from .mapping import folder_warning
from .placing import placements


def unpack(actor: Actor, home: Home, archive: Archive, plan: ImportPlan) -> MoveResult:
    # A session arrives after what it needs: DSH may open it at once.
    writers: dict[Path, Writer] = {
        attachment_path(home, file): partial(_extract, archive, file) for file in plan.attachments
    }
    arriving = [item for item in plan.items if not item.obstacle]
    for item in arriving:
        member = item.member
        record = home.projection_file(member.session.session_id)
        if member.record and not os.path.lexists(record):
            writers[record] = partial(_extract_record, archive, member.record, item.destination)
        if member.logs:
            writers[item.directory(home)] = partial(_extract_logs, archive, member, item.destination)
    if not writers:
        return MoveResult()
    line = audit_line("backup-imported", actor.name, sessionIds=[member.session.session_id for member in plan.arriving])
    _add_workspaces(home, plan.mapped)
    return add(home, writers, line, placements(home, [(item.member.session, item.cwd) for item in arriving]))


def _extract_record(archive: Archive, file: File, destination: Destination | None, draft: Path) -> None:
    _extract(archive, file, draft)
    if destination and (moved := destination.record(draft.read_bytes())):
        draft.write_bytes(moved)


def _extract_logs(archive: Archive, member: Member, destination: Destination | None, draft: Path) -> None:
    draft.mkdir(mode=0o700)
    for name, file in member.logs.items():
        # A log is rewritten only after its hash has been checked, and so from a copy.
        original = draft / (f"original-{name}" if destination else name)
        _extract(archive, file, original)
        if destination:
            destination.copy_log(original, draft / name)
            original.unlink()
    write_moves(draft, member.session.moves + ([destination.move] if destination else []))


def _extract(archive: Archive, file: File, draft: Path) -> None:
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as copy:
        copy.writelines(archive.chunks(file))
    os.utime(draft, ns=(file.modified_at * 10**6,) * 2)


def _add_workspaces(home: Home, mapped: list[Item]) -> None:
    for new, old in {item.cwd: item.member.session.cwd for item in mapped if item.member.session.grouped}.items():
        # Without one the sessions are listed all the same, and a new home groups them at DSH's first start.
        with suppress(Refusal):
            if not folder_warning(new):
                follow_workspace(home, dsh_state(home), old, new)
