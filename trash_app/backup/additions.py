"""What people added to a backup's sessions: tags, notes, stars, exclusions, and a place in DSH's sidebar.

Sessions that are already here get these too, since a lost database loses them and no log.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from django.db import transaction
from django.utils.translation import gettext_noop

from sessions_app.access import Actor
from sessions_app.annotations.marks import change_tags
from sessions_app.catalog.lookup import any_of, find_sessions
from sessions_app.catalog.tags import stored_tags
from sessions_app.dsh.bridge.handover import bring_back
from sessions_app.dsh.bridge.sidebar import workspace_id_at
from sessions_app.dsh.home.audit import make_own_folder, own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.home.workspaces import Placement, Registry, read_registry
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import Refusal, Unreadable
from sessions_app.lib.times import from_millis
from sessions_app.mirror.remembered import look_again
from sessions_app.models import Exclusion, Favourite, MaskedValue, Note, Session, Withheld
from trash_app.trash.disk.result import MoveResult

from .manifest import SavedExclusion, SavedMask, SavedSession

_IMPORT_AGAIN = gettext_noop("Once that is put right, import this backup again for its workspaces and archive state.")
Coverage = Mapping[str, list[SavedExclusion]]  # by session id


def lacking_annotations(sessions: list[SavedSession]) -> list[SavedSession]:
    """Those that have a tag, a note or a star in the backup and not here."""
    tags = stored_tags()
    noted, starred = (set(model.objects.values_list("session_id", flat=True)) for model in (Note, Favourite))

    def lacks(saved: SavedSession) -> bool:
        here = {name.casefold() for name in tags.get(saved.session_id, [])}
        lacks_note = bool(saved.note and saved.note.text) and saved.session_id not in noted
        lacks_star = saved.favourite and saved.session_id not in starred
        return lacks_note or lacks_star or not here.issuperset(map(str.casefold, saved.tags))

    return list(filter(lacks, sessions))


@transaction.atomic
def add_annotations(actor: Actor, sessions: list[SavedSession]) -> None:
    tagged: dict[str, list[str]] = {}
    for session in sessions:
        for name in session.tags:
            tagged.setdefault(name, []).append(session.session_id)
        if (note := session.note) and note.text:
            fields = {"text": note.text, "author": note.author, "updated_at": from_millis(note.updated_at)}
            Note.objects.get_or_create(session_id=session.session_id, defaults=fields)
        if session.favourite:
            Favourite.objects.get_or_create(session_id=session.session_id, defaults={"pinned": True})
    for name, session_ids in tagged.items():
        change_tags(actor, session_ids, add=[name])
    # Last, because a mask whose value is in no tag or note yet would be forgotten.
    _add_masks(sessions)


def masks_by_session() -> dict[str, list[SavedMask]]:
    """A backup has no audit file."""
    masks = defaultdict(list)
    for row in MaskedValue.objects.exclude(holder=MaskedValue.AUDIT).order_by("pk"):
        masks[row.session_id].append(SavedMask(*(getattr(row, name) for name in SavedMask.__struct_fields__)))
    return masks


def _add_masks(sessions: list[SavedSession]) -> None:
    rows = [
        MaskedValue(session_id=session.session_id, **msgspec.structs.asdict(mask))
        for session in sessions
        for mask in session.masks
    ]
    MaskedValue.objects.bulk_create(rows, ignore_conflicts=True)
    look_again({row.session_id for row in rows})


def exclusions_over(session_ids: Iterable[str]) -> dict[str, list[SavedExclusion]]:
    wanted, found = any_of(session_ids), defaultdict(list)
    for rule in Exclusion.of_both_kinds.filter(kind=Exclusion.SESSION, value__in=wanted):
        found[rule.value].append(SavedExclusion("session", rule.value, private=rule.private))
    for held in Withheld.objects.filter(session_id__in=wanted).select_related("exclusion").order_by("pk"):
        found[held.session_id].append(_saved_reach(held))
    return found


def _saved_reach(held: Withheld) -> SavedExclusion:
    rule, last_turn = held.exclusion, None if held.last_turn == Withheld.WHOLE else held.last_turn
    if rule.kind == Exclusion.HOME:
        # A home's path means nothing elsewhere, so the mark passes to the session, or to a fork's source.
        fork = None if last_turn is None else Session.with_trashed.filter(session_id=held.session_id).first()
        name = fork.parent_session if fork and fork.parent_session else held.session_id
        return SavedExclusion("session", name, last_turn, private=True)
    return SavedExclusion(
        "session" if rule.kind == Exclusion.SESSION else "workspace", rule.value, last_turn, rule.private
    )


def _rule_key(rule: Exclusion | SavedExclusion) -> tuple[str, str, bool]:
    return rule.kind, path_key(rule.value) if rule.kind == Exclusion.WORKSPACE else rule.value, rule.private


def lacking_exclusions(coverage: Coverage) -> list[tuple[str, bool]]:
    """The sessions and folders that they name, each with whether it is a private mark."""
    known = set(map(_rule_key, Exclusion.of_both_kinds.all()))
    lacking = (rule for rules in coverage.values() for rule in rules if _rule_key(rule) not in known)
    return sorted({(rule.value, rule.private) for rule in lacking})


@transaction.atomic
def add_exclusions(coverage: Coverage) -> None:
    """With how far each reaches, since the session that a fork has its text from may not be in the backup."""
    rules = {_rule_key(rule): rule for rule in Exclusion.of_both_kinds.all()}
    reaches = []
    for session_id, exclusions in coverage.items():
        for saved in exclusions:
            if (key := _rule_key(saved)) not in rules:
                rules[key] = Exclusion.of_both_kinds.create(kind=saved.kind, value=saved.value, private=saved.private)
            if key != (Exclusion.SESSION, session_id, saved.private):
                last_turn = Withheld.WHOLE if saved.last_turn is None else saved.last_turn
                reaches.append(Withheld(exclusion=rules[key], session_id=session_id, last_turn=last_turn))
    Withheld.objects.bulk_create(reaches, ignore_conflicts=True)


def placements(home: Home, sessions: list[tuple[SavedSession, str]]) -> dict[str, Placement]:
    """For each session and its folder here, the place that it had in the backup, on top of any that it has now."""
    registry = Registry()
    with suppress(Unreadable):  # `bring_back` reports it.
        registry = read_registry(home)
    wanted = registry.placements([saved.session_id for saved, _ in sessions])
    for position, (saved, cwd) in enumerate(sessions):
        placement = wanted[saved.session_id]
        placement["archived"] |= saved.archived
        if saved.grouped and not placement["workspaceId"]:
            placement["workspaceId"], placement["position"] = workspace_id_at(registry, cwd), position
    return wanted


def catch_up(home: Home, sessions: list[SavedSession], arrived: set[str], result: MoveResult) -> int:
    """Place the sessions that an earlier import could not, and note those that this one could not.

    Others that are already here are left alone: someone may have unarchived them since. Returns how many were placed.
    """
    noted = unplaced_ids(home)
    saved = {session.session_id: session for session in sessions}
    overdue = find_sessions((noted & saved.keys()) - arrived)
    if overdue:
        result.add(bring_back(home, placements(home, [(saved[name], here.cwd) for name, here in overdue.items()])))
    tried = arrived | overdue.keys()
    failed = {name for name in tried if result.warnings and (saved[name].archived or saved[name].grouped)}
    with result.noting_refusals():
        if (unplaced := (noted - tried) | failed) != noted:
            make_own_folder(home)
            replace_file(_note_file(home), msgspec.json.encode(sorted(unplaced)))
        if failed:
            result.warnings.append(Refusal(_IMPORT_AGAIN))
    return len(overdue.keys() - failed)


def _note_file(home: Home) -> Path:
    return own_folder(home) / "unplaced.json"


def unplaced_ids(home: Home) -> set[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_note_file(home).read_bytes(), type=set[str])
    return set()
