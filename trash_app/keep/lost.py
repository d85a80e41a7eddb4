"""Lost sessions: list them, recover them by the import, or forget them for good."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from pathlib import Path

from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.copies import RECORD, copies_of
from sessions_app.catalog.lookup import completed, session_ids
from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.home.attachments import references_in
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.tolerance import read_opening
from sessions_app.homes import homes_in_scope, within
from sessions_app.lib.atomic import writing_to
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotFound
from sessions_app.lib.times import from_millis
from sessions_app.mirror.sync import after_release
from sessions_app.models import MirrorState, Session
from sessions_app.sight import seeing_all, sees_all
from trash_app.backup.arrivals import Fate
from trash_app.backup.home_folder import HomeFolder
from trash_app.backup.imports import Import, import_from
from trash_app.copier import Copier
from trash_app.trash.change import changing
from trash_app.trash.copies import KEPT, LOST
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.disk.verbs import erase_records
from trash_app.trash.mirror import forget_sessions, sync_with_trash
from trash_app.trash.plans.plan import YES, Consent, Item, Line, Plan
from trash_app.trash.recordings import RECORDING, note_purge

from .sidecars import read_notes, restore_sidebar
from .store import Cause, Keep, KeepState, KeptSession, load, own_keep, state_file
from .upkeep import lost_rows, mirror_lost
from .verdicts import covers, is_home_away


@dataclass
class LostSession:
    home: Home
    session: Session  # as the keep has it
    versions: list[KeptSession]  # oldest first: a log can be lost, go on, and be lost again
    cause: Cause

    @property
    def noticed_at(self) -> datetime:
        return from_millis(self.versions[0].noticed_at)


def disappeared(count: int) -> str:
    return ngettext("%(n)s session disappeared.", "%(n)s sessions disappeared.", count) % {"n": count}


def recovered(plan: Import) -> str:
    count = len(plan.arrivals)
    return ngettext("Recovered %(n)s session.", "Recovered %(n)s sessions.", count) % {"n": count}


def lost_sessions(actor: Actor) -> list[LostSession]:
    """Of the homes in scope, as far as the actor may see them."""
    require(actor, Role.OPERATOR)
    found: list[LostSession] = []
    for home in homes_in_scope():
        keep, by_id = own_keep(home), dict[str, LostSession]()
        rows = {row.directory: row for row in lost_rows().filter(home_key=home.key)}
        entries = sorted(keep.entries.values(), key=lambda entry: entry.since) if rows else []
        present = {entry.name for entry in entries if not entry.cause}
        for entry in entries:
            if entry.cause and (row := rows.get(str(keep.directory(entry.place)))):
                cause: Cause = "damaged" if entry.name in present else "gone"
                by_id.setdefault(entry.session_id, LostSession(home, row, [], cause)).versions.append(entry)
        found += by_id.values()
    return sorted(found, key=lambda lost: lost.session.updated_at, reverse=True)


class KeptFolder(HomeFolder):
    """Some copies in a keep, as the source of an import."""

    action = "sessions-recovered"
    restores_bookkeeping = True

    def __init__(self, keep: Keep, entries: Iterable[KeptSession], titles: Mapping[str, str]) -> None:
        super().__init__(keep.home, [str(keep.directory(entry.place)) for entry in entries])
        notes = read_notes(keep.root)
        for saved in self.manifest.sessions:
            saved.title = titles.get(saved.session_id, saved.title)
            if noted := notes.get(saved.session_id):
                saved.tags, saved.note, saved.favourite = noted.tags, noted.note, noted.favourite
                saved.masks, saved.exclusions = noted.masks, noted.exclusions

    def follows_home_until(self, time: int) -> bool:
        return True

    def fork_title(self, title: str) -> str:
        return gettext("Recovered: %(title)s") % {"title": title}

    def prepare(self, home: Home, folders: Mapping[str, str]) -> None:
        with seeing_all():
            restore_sidebar(home, self.home, folders, session_ids())


def recover(
    actor: Actor,
    home: Home,
    ids: Sequence[str] | None,
    consent: Consent,
    folders: Mapping[str, str] | None = None,
    origin: Path | None = None,
    allow_secrets: bool = False,
) -> Import:
    """The lost sessions, or all that the keep at `origin` holds. One that has gone on meanwhile arrives as a fork."""
    require(actor, Role.ADMIN if origin else Role.OPERATOR)
    home.require_writable()
    sync_with_trash(home)
    keep = Copier(origin, KeptSession) if origin else own_keep(home)
    with within(home):
        lost = [] if origin else [each for each in lost_sessions(actor) if sees_all() or not each.session.private_until]
        entries = [entry for each in lost for entry in each.versions] + _other_entries(home, keep, origin)
    titles = {each.session.session_id: str(each.session) for each in lost}
    first, *later = _rounds(keep, entries if ids is None else _chosen(keep, entries, ids))

    def bring(entries: list[KeptSession], consent: Consent) -> Import:
        source = KeptFolder(keep, entries, titles)
        asked = ascii((str(origin), ids and sorted(ids)))
        # Every redaction reaches the own keep, but a further one may have been unplugged.
        verb, allowed = Confirm.RECOVER_SESSIONS, allow_secrets or not origin
        plan = import_from(actor, home, source, consent, folders, True, asked, Role.OPERATOR, verb, allowed)
        if plan.result and not origin:
            _let_go(home, keep, entries, plan)
        return plan

    if not origin:
        with writing_to(keep.root):
            keep.home.sessions.mkdir(mode=0o700, parents=True, exist_ok=True)
    plan = bring(first, consent)
    plan.offers = [offer for offer in plan.offers if not offer.is_taken]
    reason = gettext("The keep also has a later line of it, which arrives too.")
    doubled = {entry.session_id for entries in later for entry in entries}
    for item in (item for item in plan.items if item.session_id in doubled):
        item.changes.append(reason)
    for entries in later if plan.result else ():
        if plan.result and (result := bring(entries, YES).result):
            plan.result.add(result)
            plan.result.refused |= result.refused
    return plan


def _other_entries(home: Home, keep: Keep, origin: Path | None) -> list[KeptSession]:
    """Those that raise no alarm and can still be asked for: the home is away, or only an attachment is gone."""
    if origin:
        if not keep.home.sessions.is_dir():
            raise NotFound(gettext_noop("There is no keep in %(path)s: it has no sessions folder."), path=origin)
        # The ledger may have been carried here before or after the logs, or not at all.
        places = [f"{folder.parent.name}/{folder.name}" for folder in sorted(keep.home.sessions.glob("*/*/"))]
        return [keep.entries.get(place) or KeptSession(place=place) for place in places]
    state = load(state_file(keep), KeepState)
    wanting = {place for places in state.needed.values() for place in places}
    is_away = is_home_away(home, state)
    shown = Session.objects.all() if sees_all() else Session.objects.filter(private_until=0)
    names = set(shown.values_list("session_id", flat=True)) if is_away or wanting else set()
    following = (entry for entry in keep.entries.values() if not entry.cause)
    return [
        each for each in following if (is_away or each.place in wanting) and (sees_all() or each.session_id in names)
    ]


def _chosen(keep: Keep, entries: list[KeptSession], ids: Sequence[str]) -> list[KeptSession]:
    """With their subagents."""
    known = {entry.session_id for entry in entries}
    chosen, pending = set[str](), _known(ids, known)
    while pending:
        chosen |= pending
        folders = [keep.directory(entry.place) for entry in entries if entry.session_id in pending]
        # A fork's log also names the subagents of its source.
        children = (references_in(folders).children & known) - chosen
        candidates = (entry for entry in entries if entry.session_id in children)
        pending = {entry.session_id for entry in candidates if _parent_of(keep.directory(entry.place)) in chosen}
    return [entry for entry in entries if entry.session_id in chosen]


def _parent_of(directory: Path) -> str:
    with suppress(OSError, ValueError):
        if log := current_log(str(directory)):
            with open(log.path, "rb") as file:
                return str(read_opening(file, log.compressed).fields.get("parentSession") or "")
    return ""


def _known(ids: Sequence[str], known: Collection[str]) -> set[str]:
    whole = {completed(typed, known) for typed in ids}
    for session_id in sorted(whole.difference(known)):
        raise NotFound(gettext_noop("There is no lost session with the id %(id)s."), id=session_id)
    return whole


def _rounds(keep: Keep, entries: list[KeptSession]) -> list[list[KeptSession]]:
    """An import takes one version of a session at a time. The oldest gets its id back."""
    versions: defaultdict[str, list[KeptSession]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.since, entry.place.startswith("later-"))):
        if not any(covers(keep.directory(each.place), keep.directory(entry.place)) for each in versions[entry.name]):
            versions[entry.name].append(entry)
    return [list(filter(None, entries)) for entries in zip_longest(*versions.values())] or [[]]


def _let_go(home: Home, keep: Keep, entries: list[KeptSession], plan: Import) -> None:
    """The keep has seen for itself which are back under their own ids. The others are back as forks."""
    arrivals = (item.subject for item in plan.items if item.subject and not item.refusal)
    back = {arrival.packed.name for arrival in arrivals if arrival.parting or arrival.fate in (Fate.SAME, Fate.OLDER)}
    with writing_to(keep.root), keep.working():
        still_lost = [entry for entry in entries if entry.cause and keep.entries.get(entry.place) == entry]
        keep.drop([entry.place for entry in still_lost if entry.name in back])
    after_release(home)


def forget(actor: Actor, home: Home, ids: Sequence[str] | None, consent: Consent) -> Plan[LostSession]:
    """Erase the last copies, with the notes and cache records of those sessions that are nowhere else."""
    require(actor, Role.ADMIN)
    home.require_writable()
    sync_with_trash(home)
    with changing(actor, Role.ADMIN, home, consent, needs_logs=False) as change:
        lost = lost_sessions(actor)
        if ids is not None:
            named = _known(ids, {each.session.session_id for each in lost})
            trees = (each.session.tree() for each in lost if each.session.session_id in named)
            named.update(member.session_id for tree in trees for member in tree)
            lost = [each for each in lost if each.session.session_id in named]
        plan = Plan(Confirm.FORGET_SESSIONS, list(map(_item, lost)), is_final=True)
        names = {item.session_id for item in plan.items}
        titles = {item.session_id: item.title for item in plan.items}
        staying = [copy for copy in copies_of(home, names) if copy.place not in (KEPT, LOST, RECORD, RECORDING)]
        plan.stays += [Line(titles[copy.session_id], copy.place.label, key=copy.path) for copy in staying]
        plan.stays.append(
            Line("", gettext("The audit lines, what it cost, and any exports and backups that you made."))
        )
        if change.approves(plan, ids and sorted(ids)):
            plan.settle(_erase(actor, home, lost))
            change.results += filter(None, [plan.result])
            change.touched |= {str(home.projection_file(name)) for name in names}
    return plan


def _item(lost: LostSession) -> Item[LostSession]:
    session = lost.session
    state = [(entry.place, entry.stamp, entry.edition) for entry in lost.versions]
    return Item(session.session_id, lost, str(session), session.session_id, session.log_size, state=state, is_due=True)


def _erase(actor: Actor, home: Home, lost: list[LostSession]) -> MoveResult:
    """The copies go last, so that a killed run can be repeated."""
    keep, result, names = own_keep(home), MoveResult(), {each.session.session_id for each in lost}
    with result.noting_refusals():
        erase_records(home, names)
        note_purge(home, names)
    with writing_to(keep.root), keep.working():
        keep.drop([entry.place for each in lost for entry in each.versions])
    mirror_lost(home)
    forget_sessions(names)
    MirrorState.record(scrub_due=True)
    if os.path.isdir(home.root):
        with result.noting_refusals():
            append_audit(home, "lost-sessions-forgotten", actor.name, sessionIds=sorted(names))
    return result
