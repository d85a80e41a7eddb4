"""Plan and carry out repairs."""

import os
from collections.abc import Sequence
from functools import partial

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role
from sessions_app.catalog.lookup import find_session, find_sessions, require_unambiguous
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.tolerance import Survey, is_named_like_a_log
from sessions_app.dsh.log.moves import read_moves, write_moves
from sessions_app.dsh.repair.flaws import WORDINGS, Flaw
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from trash_app.trash.changing import Change, changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.guards import check_dsh_file
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.trees import SessionPlan, note_obstacles

from ..folders import existing_folder, move_now
from ..plans import Item, Plan, carry_out
from .checkups import check_sessions
from .treatment import Treatment, prescribe, writes_compressed_logs

_ACTION = "session-repaired"


def repair(
    actor: Actor, home: Home, references: Sequence[str] | None, cwd: str = "", confirm: str | None = None
) -> Plan:
    """Sessions by id or folder, and stray logs by path; with None, all that the doctor finds and can repair.

    `cwd` is the workspace for those whose log names none that DSH can use.
    """
    if references is not None and not references:
        raise Refusal(gettext_noop("Select at least one session."))
    with changing(actor, Role.OPERATOR, home, dry_run=confirm is None) as change:
        folder = existing_folder(cwd) if cwd.strip() else ""
        wanted = list(dict.fromkeys(_all_repairable(home) if references is None else references))
        return carry_out(change, Plan(Confirm.REPAIR_SESSIONS, _plan(change, wanted, folder)), confirm)


def _all_repairable(home: Home) -> list[str]:
    flawed = [
        pk
        for pk, checkup in check_sessions(home).flawed.items()
        # The release that wrote such a subagent still opens it, and might not afterwards.
        if checkup.can_be_repaired and checkup.flaws.keys() != {Flaw.OLD_SUBAGENT}
    ]
    sessions = Session.objects.in_bulk(flawed)
    paths = [hazard.path for hazard in Survey(home.sessions).hazards]
    placed = find_sessions(paths)
    found = [*placed.values(), *(sessions[pk] for pk in flawed if pk in sessions)]
    return [path for path in paths if path not in placed] + [each.session_id for each in found if not each.shares_id]


def _plan(change: Change, references: list[str], cwd: str) -> list[Item]:
    found, compressed = find_sessions(references), writes_compressed_logs()
    items: dict[object, Item] = {}
    held = []
    for reference in references:
        item = Item(reference)
        if (session := found.get(reference)) and session.pk in items:
            continue
        items[session.pk if session else reference] = item
        try:
            if not session and _is_stray_log(change, reference):
                _plan_stray_log(change, item, reference)
                continue
            session = session or find_session(reference)
            item.session_id, item.title = session.session_id, str(session)
            require_unambiguous(session, reference)
            if treatment := prescribe(change, session, cwd, compressed):
                lock = SessionPlan(reference, session, directories={session.session_id: treatment.directory})
                _describe(item, treatment)
                write = partial(_write, change, session, cwd, compressed, treatment)
                item.rewrite = Rewrite(reference, _ACTION, session.session_id, treatment.cwd, write, lock.tree)
                held.append((item, lock))
        except Refusal as refusal:
            item.refusal = refusal
    note_obstacles(change, [lock for _, lock in held])
    for item, lock in held:
        item.refusal = lock.refusal
    return list(items.values())


def _write(change: Change, session: Session, cwd: str, compressed: bool, planned: Treatment, drafts: Drafts) -> None:
    folder = drafts.session(session.session_id, planned.directory, planned.cwd if planned.moves else None)
    # Releasing an open session makes DSH write to its log once more.
    if treatment := planned if planned.is_current else prescribe(change, session, cwd, compressed):
        treatment.write(drafts, change.home, folder)
        if session.cwd and treatment.cwd != session.cwd:
            write_moves(folder, [*read_moves(planned.directory), move_now(session.cwd, treatment.cwd, [session])])
    else:
        raise Refusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=planned.directory)


def _describe(item: Item, treatment: Treatment) -> None:
    wordings = [WORDINGS[flaw] for flaw in treatment.diagnosis.flaws]
    item.changes = list(dict.fromkeys(f"{gettext(each.cause)} → {gettext(each.cure)}" for each in wordings))
    item.warnings = [gettext(each.caveat) for each in wordings if each.caveat]
    if treatment.gets_workspace:
        item.changes.append(gettext("Its workspace will be %(path)s.") % {"path": treatment.cwd})
    elif treatment.moves:
        item.changes.append(gettext("Move its folder to where DSH looks for it."))
    if treatment.repacks:
        item.changes.append(gettext("Keep one log for each format, packed like those of the other sessions."))


def _is_stray_log(change: Change, path: str) -> bool:
    is_beside_sessions = os.path.dirname(os.path.dirname(path)) == str(change.home.sessions)
    return is_beside_sessions and is_named_like_a_log(path) and os.path.isfile(path)


def _plan_stray_log(change: Change, item: Item, path: str) -> None:
    check_dsh_file(change.bounds, path)
    item.session_id, item.title = "", os.path.basename(path)
    item.changes = [gettext("Move %(path)s, which belongs to no session, to the trash.") % {"path": path}]
    item.rewrite = Rewrite(path, "stray-log-trashed", "", "", lambda drafts: drafts.trash_dsh_file(path))
