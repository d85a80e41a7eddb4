"""Plan and carry out repairs."""

import os
from collections.abc import Sequence
from functools import partial

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role
from sessions_app.catalog.lookup import find_session, find_sessions, require_unambiguous
from sessions_app.catalog.selection import Selection
from sessions_app.dsh.home.layout import Home, slug
from sessions_app.dsh.home.presets import Presets
from sessions_app.dsh.home.tolerance import Survey, is_named_like_a_log
from sessions_app.dsh.log.folder_moves import read_moves, write_moves
from sessions_app.dsh.repair.flaws import CHANGING_HISTORY, WORDINGS, Flaw
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import join_sentences
from sessions_app.models import Session
from trash_app.trash.change import Change, changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.guards import check_dsh_file
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.plan import Consent, Item, Line, Plan
from trash_app.trash.plans.spanning import home_by_home
from trash_app.trash.trees import TargetTree, note_obstacles

from ..folders import existing_folder, move_now
from .checkups import cause_of, check_sessions
from .treatment import NeedsWorkspace, RepairContext, Treatment, prescribe, writes_compressed_logs

_ACTION = "session-repaired"
# An earlier release or a desktop app may still open such a session as it is, and would lose by the cure.
_ONLY_BY_NAME = {Flaw.OLD_SUBAGENT, Flaw.MISSING_PRESET}


def repair_selection(actor: Actor, selection: Selection, cwd: str, consent: Consent, or_all: bool) -> Plan:
    """With `or_all`, an empty selection stands for all that its home needs."""
    if or_all and not selection.places:
        return repair(actor, selection.home_if_empty, None, cwd, consent)
    return home_by_home(repair, actor, selection, consent, cwd=cwd, is_part=len(selection.by_home) > 1)


def repair(
    actor: Actor, home: Home, references: Sequence[str] | None, cwd: str, consent: Consent, is_part: bool = False
) -> Plan:
    """Sessions by id or folder, and stray logs by path; with None, all that the doctor finds and can repair.

    `cwd` is the workspace for those that have none that DSH can use.
    """
    if references is not None and not references:
        raise Refusal(gettext_noop("Select at least one session."))
    with changing(actor, Role.OPERATOR, home, consent) as change:
        folder = existing_folder(cwd) if cwd.strip() else ""
        wanted, passed_over = _all_repairable(home) if references is None else (list(references), [])
        is_for_one = references is not None and len(set(references)) == 1 and not is_part
        batch = RepairContext(change, Presets(home), writes_compressed_logs(), folder, is_for_one)
        items = _items(batch, list(dict.fromkeys(wanted)), is_for_all=references is None)
        plan = Plan(Confirm.REPAIR_SESSIONS, items, passed_over)
        if plan.going:
            plan.stays.append(Line("", gettext("Each original goes to the trash whole, so a repair can be undone.")))
        if change.approves(plan, (references and sorted(set(references)), folder)):
            change.carry_out(plan)
        return plan


def _all_repairable(home: Home) -> tuple[list[str], list[Line]]:
    """Their references, and the flawed sessions that are passed over."""
    checkups = {pk: checkup for pk, checkup in check_sessions(home).flawed.items() if checkup.needs_repair}
    sessions = Session.objects.in_bulk(checkups)
    paths = [hazard.path for hazard in Survey(home.sessions).hazards]
    placed = find_sessions(paths)
    found, passed_over = list(placed.values()), []
    for session, checkup in ((sessions[pk], checkup) for pk, checkup in checkups.items() if pk in sessions):
        if checkup.can_be_repaired and not checkup.flaws.keys() <= _ONLY_BY_NAME:
            found.append(session)
        elif session not in placed.values():
            advice = [gettext("It is repaired only if you choose it by itself.")] if checkup.can_be_repaired else []
            passed_over.append(Line(str(session), join_sentences([*checkup.causes, *advice]), key=session.session_id))
    strays = [path for path in paths if path not in placed]
    return strays + [each.session_id for each in found if not each.shares_id], passed_over


def _items(batch: RepairContext, references: list[str], is_for_all: bool) -> list[Item]:
    change, found = batch.change, find_sessions(references)
    items: dict[object, Item] = {}
    held, rehoused = [], []
    for reference in references:
        item = Item(reference, None, session_id=reference)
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
            if treatment := prescribe(batch, session):
                lock = TargetTree(reference, session, directories={session.session_id: treatment.directory})
                _describe(item, treatment)
                write = partial(_write, batch, session, treatment)
                item.rewrite = Rewrite(reference, _ACTION, session.session_id, treatment.cwd, write, lock.tree)
                held.append((item, lock))
                if treatment.gets_workspace and treatment.cwd == batch.cwd:
                    rehoused.append((item, treatment.directory.parent.name))
        except Refusal as refusal:
            item.refusal = refusal
    note_obstacles(change, [lock for _, lock in held])
    for item, lock in held:
        item.refusal = lock.refusal
    if is_for_all:
        _keep_projects_apart(rehoused, batch.cwd)
    return list(items.values())


def _keep_projects_apart(rehoused: list[tuple[Item, str]], folder: str) -> None:
    """One folder cannot be meant for several projects, so it goes to that of its name. Items come with their slug."""
    if len({origin for _, origin in rehoused} - {slug(folder)}) < 2:
        return
    ending = slug(os.path.basename(folder)).removeprefix("-").casefold()
    for item, origin in rehoused:
        if not origin.casefold().endswith(ending):
            message = gettext_noop("It comes from another folder. Repair it by itself, and say where that is now.")
            item.refusal = NeedsWorkspace(message)


def _write(batch: RepairContext, session: Session, planned: Treatment, drafts: Drafts) -> None:
    folder = drafts.session(session.session_id, planned.directory, planned.cwd if planned.moves else None)
    # Releasing an open session makes DSH write to its log once more.
    treatment = planned if planned.is_current else prescribe(batch, session)
    if treatment is None or treatment.outline != planned.outline:
        raise Refusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=planned.directory)
    treatment.write(drafts, batch.change.home, folder)
    if session.cwd and treatment.cwd != session.cwd:
        write_moves(folder, [*read_moves(planned.directory), move_now(session.cwd, treatment.cwd, [session])])


def _describe(item: Item, treatment: Treatment) -> None:
    flaws, preset = treatment.diagnosis.flaws, treatment.diagnosis.preset
    item.state = treatment.outline
    item.changes = list(dict.fromkeys(f"{cause_of(flaw, preset)} → {gettext(WORDINGS[flaw].cure)}" for flaw in flaws))
    item.warnings = [gettext(WORDINGS[flaw].caveat) for flaw in flaws if WORDINGS[flaw].caveat]
    if not CHANGING_HISTORY.isdisjoint(flaws):
        item.warnings.append(gettext("This can change what the model is sent when the session is continued."))
    if treatment.gets_workspace:
        item.changes.append(gettext("Its workspace will be %(path)s.") % {"path": treatment.cwd})
    elif treatment.moves:
        item.changes.append(gettext("Move its folder to where DSH looks for it."))
    if treatment.repacks:
        item.changes.append(gettext("Keep one log for each format, packed like those of the other sessions."))
    if treatment.cwd and not os.path.isdir(treatment.cwd):
        sentence = gettext("Its workspace %(path)s is gone. To continue the session, restore the folder or move it.")
        item.warnings.append(sentence % {"path": treatment.cwd})


def _is_stray_log(change: Change, path: str) -> bool:
    is_beside_sessions = os.path.dirname(os.path.dirname(path)) == str(change.home.sessions)
    return is_beside_sessions and is_named_like_a_log(path) and os.path.isfile(path)


def _plan_stray_log(change: Change, item: Item, path: str) -> None:
    check_dsh_file(change.bounds, path)
    item.session_id, item.title = "", os.path.basename(path)
    item.changes = [gettext("Move %(path)s, which belongs to no session, to the trash.") % {"path": path}]
    item.rewrite = Rewrite(path, "stray-log-trashed", "", "", lambda drafts: drafts.trash_dsh_file(path))
