"""Erase entries of the trash for good: those that are named, those of some age, or all."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils import timezone
from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role
from sessions_app.catalog.copies import HAND_COPY, OLDER_LOG, RECORD, Copy, copies_of
from sessions_app.catalog.lookup import any_of, find_sessions
from sessions_app.dsh.home.attachments import stored_digest
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.amounts import parse_age
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotDeletable, TooLarge
from sessions_app.lib.times import to_millis
from sessions_app.models import Session
from trash_app.models import TrashEntry

from .attachments import StoredAttachment, attachments_named_by, still_needed, unreferenced
from .change import Change, changing
from .copies import HAS_LOST_VERSION, KEPT, LOST, forks_keeping_text
from .discards import Discard, discard
from .disk.entries import SESSION_TRASH, DiskEntry
from .disk.removal import purge
from .disk.result import MoveResult
from .lookup import entries_named, entry_item, entry_items, entry_line, files_in_trash
from .plans.plan import Consent, Line, Offer, Plan
from .recordings import LIVING, RECORDING, note_purge

MOST_PURGED = 200
# A cache record, a recording and the keep's copy go with their session, and the others lie in a named folder.
_UNNAMED = (RECORD, RECORDING, KEPT, OLDER_LOG, HAND_COPY)


@dataclass
class Purge(Plan[TrashEntry | None]):
    copies: list[Copy] = field(default_factory=list)  # of the same conversations, outside the chosen entries
    forks: list[Session] = field(default_factory=list)  # they keep some of the text
    attachments: list[StoredAttachment] = field(default_factory=list)  # in the home, and named by nothing afterwards


def purge_entries(
    actor: Actor,
    home: Home,
    entry_ids: Sequence[str],
    consent: Consent,
    include_attachments: bool = False,
    include_copies: bool = False,
    as_single: bool = False,
) -> Purge:
    """Erase all of them or none."""
    with changing(actor, Role.ADMIN, home, consent, needs_logs=False) as change:
        if len(entry_ids) > MOST_PURGED:
            message = gettext_noop("At most %(most)s entries can be deleted at a time, and this is %(count)s.")
            raise TooLarge(message, most=MOST_PURGED, count=len(entry_ids))
        items = entry_items(change, entry_ids)
        verb, named = (Confirm.PURGE_ENTRY, entry_ids[0]) if as_single else (Confirm.PURGE_ENTRIES, len(entry_ids))
        plan = Purge(verb, items, named=named, is_final=True)
        _spare_needed(home, plan)
        if plan.refused:
            for item in plan.going:
                item.is_due = False
        else:
            _look_around(change, plan, include_attachments, include_copies)
        if change.approves(plan, sorted(item.key for item in items)):
            entries, unknown = entries_named(change.entries_on_disk(), entry_ids)
            MoveResult(refused=unknown or still_needed(home, entries)).or_raise()
            _finish(change, plan, _erase(change, entries, as_single))
    if plan.result and plan.refused:
        raise next(item.refusal for item in plan.refused if item.refusal)
    return plan


def empty_trash(
    actor: Actor,
    home: Home,
    older_than: str | None,
    consent: Consent,
    include_attachments: bool = False,
    include_copies: bool = False,
) -> Purge:
    """Erase what has been in the trash for longer than `older_than`, or with None all of it."""
    with changing(actor, Role.ADMIN if consent.is_given else Role.VIEWER, home, consent, needs_logs=False) as change:
        rows, age = TrashEntry.objects.defer("tree").order_by("trashed_at", "pk"), None
        if older_than is not None:
            rows = rows.filter(trashed_at__lt=timezone.now() - (age := parse_age(older_than)))
        plan = Purge(Confirm.PURGE_ENTRIES, list(map(entry_item, rows)), is_by_rule=True, is_final=True)
        if older_than is not None:
            _spare_lost(home, plan)
        _spare_needed(home, plan)
        plan.confirm = Confirm.PURGE_ENTRIES.of(plan.count)
        _look_around(change, plan, include_attachments, include_copies)
        if younger := TrashEntry.objects.count() - len(plan.items):
            sentence = ngettext("%(n)s newer item in the trash.", "%(n)s newer items in the trash.", younger)
            plan.stays.append(Line("", sentence % {"n": younger}))
        if change.approves(plan, ("empty", age)):
            _finish(change, plan, purge_planned(change, [item.key for item in plan.going]))
        return plan


def _rows(plan: Purge) -> list[TrashEntry]:
    return [item.subject for item in plan.going if item.subject]


def _spare_needed(home: Home, plan: Purge) -> None:
    needed = still_needed(home, _rows(plan))
    for item in plan.going:
        item.refusal = needed.get(item.key)


def _spare_lost(home: Home, plan: Purge) -> None:
    """An age is no reason to erase the last good copy of a session, and a daily run shows nobody the warning."""
    members = {member for row in _rows(plan) for member in row.members}
    lost = [copy for copy in copies_of(home, members) if copy.place == LOST]
    for item in plan.going:
        if item.subject and _lost_with(item.subject, lost):
            item.refusal = NotDeletable(HAS_LOST_VERSION)


def _lost_with(row: TrashEntry, lost: list[Copy]) -> list[Copy]:
    """The purge of a session reaches what the keep has of it from before it was damaged."""
    if row.action != SESSION_TRASH:
        return []
    return [copy for copy in lost if copy.session_id in row.members and copy.since <= to_millis(row.trashed_at)]


def _look_around(change: Change, plan: Purge, include_attachments: bool, include_copies: bool) -> None:
    """Find where else the conversations are, and offer what can go with them."""
    home, rows = change.home, _rows(plan)
    chosen = {row.pk for row in rows}
    members = {member for row in rows for member in row.members}
    found = copies_of(home, members)
    others = [copy for copy in found if copy.entry_id not in chosen and copy.place not in _UNNAMED]
    plan.copies = others = _without_lost_that_go(plan, others)
    _mention_recordings(plan, found, chosen)
    holders = list(TrashEntry.objects.filter(pk__in=any_of(copy.entry_id for copy in others)).defer("tree"))
    spare = _spare_holders(home, holders, others, chosen)
    label = gettext("Also erase the earlier versions and older logs that hold the same conversation")
    plan.offers.append(Offer("include_copies", label, list(map(entry_line, spare)), include_copies, shapes_plan=True))
    rows += spare if include_copies else []

    # This may read every log, so a script that has confirmed and does not want them is spared it.
    if change.dry_run or include_attachments or plan.is_by_rule:
        plan.attachments = unreferenced(home, attachments_named_by(home, rows), rows)
    lines = [Line(each.name, size=each.size, key=each.paths[0]) for each in plan.attachments]
    label = ngettext(
        "Also erase %(counter)s attachment that nothing else names",
        "Also erase %(counter)s attachments that nothing else names",
        len(lines),
    )
    plan.offers.append(Offer("include_attachments", label % {"counter": len(lines)}, lines, include_attachments))

    outside = [copy for copy in others if not copy.entry_id]
    titles = find_sessions(copy.session_id for copy in outside)
    plan.stays += [Line(str(titles.get(c.session_id, c.session_id)), c.place.label, key=c.path) for c in outside]
    plan.stays += [entry_line(row) for row in holders if row not in spare]
    plan.stays += [entry_line(row) for row in files_in_trash(members) if row.pk not in chosen]
    plan.forks = forks_keeping_text(rows)
    reason = gettext(
        "This fork keeps a copy of the conversation up to where it branched off. To erase the text, delete it too."
    )
    plan.stays += [Line(str(fork), reason, key=fork.session_id, url=fork.get_absolute_url()) for fork in plan.forks]
    if members:
        plan.stays.append(
            Line("", gettext("The audit lines, what it cost, and any exports and backups that you made."))
        )


def _without_lost_that_go(plan: Purge, copies: list[Copy]) -> list[Copy]:
    lost, going = [copy for copy in copies if copy.place == LOST], []
    for item, row in ((item, item.subject) for item in plan.going if item.subject):
        if earlier := _lost_with(row, lost):
            going += earlier
            item.warnings.append(gettext("The keep has a lost version of it, with more turns. That is erased too."))
    return [copy for copy in copies if copy not in going]


def _mention_recordings(plan: Purge, copies: list[Copy], chosen: set[str]) -> None:
    living = {copy.session_id for copy in copies if copy.place in LIVING and copy.entry_id not in chosen}
    going = {copy.session_id for copy in copies if copy.place == RECORDING} - living
    for item in plan.going:
        if item.subject and not going.isdisjoint(item.subject.members):
            item.warnings.append(gettext("The recording of the files that it changed is erased too."))


def _spare_holders(home: Home, holders: list[TrashEntry], copies: list[Copy], chosen: set[str]) -> list[TrashEntry]:
    """Those that hold nothing of a session which outlives the purge. An earlier version may hold a whole tree."""
    held = {row.pk: set(row.members) for row in holders}
    for copy in (copy for copy in copies if copy.entry_id in held):
        held[copy.entry_id].add(copy.session_id)
    everywhere = copies_of(home, set().union(*held.values()))
    living = {copy.session_id for copy in everywhere if copy.place in LIVING and copy.entry_id not in chosen}
    return [row for row in holders if living.isdisjoint(held[row.pk])]


def _finish(change: Change, plan: Purge, result: MoveResult) -> None:
    """What was on offer goes only once the entries have."""
    plan.settle(result)
    taken = {offer.name: offer.lines or () for offer in plan.taken}
    if "include_copies" in taken and not result.refused:
        erased = purge_planned(change, [line.key for line in taken["include_copies"]])
        result.moved |= erased.moved
        result.refused |= erased.refused
        result.add(erased)
    if "include_attachments" in taken:
        _erase_unreferenced(change, plan.attachments, result)


def purge_planned(change: Change, entry_ids: Sequence[str]) -> MoveResult:
    """Any number of entries, in batches that each go or stay whole."""
    home = change.home
    entries, unknown = entries_named(change.entries_on_disk(), entry_ids)
    result = _erase(change, [entry for entry in entries if not stored_digest(entry.source)])
    # Attachments come last: a session that could not be erased may still need one.
    if attachments := [entry for entry in entries if stored_digest(entry.source)]:
        needed = still_needed(home, attachments)
        erased = _erase(change, [entry for entry in attachments if entry.id not in needed])
        result.moved |= erased.moved
        result.refused |= erased.refused | needed
        result.add(erased)
    result.refused |= unknown
    return result


def _erase_unreferenced(change: Change, attachments: list[StoredAttachment], result: MoveResult) -> None:
    """By way of the trash, so that each is checked once more when DSH can no longer reach it."""
    spare = unreferenced(change.home, attachments)
    trashed = discard(change, [Discard(attachment.paths) for attachment in spare])
    erased = purge_planned(change, trashed.entry_ids) if trashed.entry_ids else MoveResult()
    result.erased_attachments = [move.source for move in trashed.moves if not os.path.lexists(move.target)]
    result.warnings += [*trashed.warnings, *trashed.refused.values(), *erased.warnings, *erased.refused.values()]


def _erase(change: Change, entries: list[DiskEntry], as_single: bool = False) -> MoveResult:
    _add_delegated(entries)
    note_purge(change.home, (member for entry in entries for member in entry.placements))
    change.touched |= {str(change.home.projection_file(member)) for entry in entries for member in entry.placements}
    batches = [entries[start : start + MOST_PURGED] for start in range(0, len(entries), MOST_PURGED)]
    return change.apply(lambda: purge(change.home, change.actor.name, batches, as_single))


def _add_delegated(entries: list[DiskEntry]) -> None:
    """The plugin's trash leaves projection-only subagents in the cache. Their text goes with their parent's."""
    children = defaultdict(list)
    for child, parent in Session.objects.filter(directory=None).values_list("session_id", "parent_session"):
        children[parent].append(child)
    logged = Session.objects.exclude(directory=None).filter(session_id__in=any_of(children))
    for living in logged.values_list("session_id", flat=True):
        children.pop(living, None)
    for entry in entries:
        members = list(entry.placements)
        for member in members:
            members += children.pop(member, [])
        entry.placements = dict.fromkeys(members) | entry.placements
