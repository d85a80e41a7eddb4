"""Bring a source's sessions into the home: add those that it lacks, and update or heal those that are behind."""

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role, require
from sessions_app.annotations.marks import note_text, tag_names
from sessions_app.dsh.bridge.handover import SessionTree, obstacles
from sessions_app.dsh.bridge.sidebar import follow_workspace
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.fold.reader import Scan, scan_sessions
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.titles import cache_title
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import NotFound, Refusal, TooLarge, Unsupported, cannot_read
from sessions_app.lib.text import join_sentences
from sessions_app.lib.times import to_millis
from sessions_app.mirror.index.exclusions import Exclusions
from sessions_app.models import Exclusion
from trash_app.trash.change import Change, changing
from trash_app.trash.disk.replacement import Rewrite, Writer, add
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.plan import Consent, Item, Line, Offer, Plan
from trash_app.trash.trees import probe_locks

from . import additions
from .archive import Archive
from .arrivals import Arrival, ArrivalJudge, Fate, write_logs, write_record, write_replacement
from .folders import FolderMap, folder_warning
from .manifest import ATTACHMENTS, File, SavedSession
from .redactions import Redactions
from .source import BackupSource

# The key of the item for what is no log. A session's is its folder's name, which has no colon.
_EXTRAS = ":extras"


@dataclass
class Import(Plan[Arrival | None]):
    created_at: int = 0  # of the backup
    attachments: list[File] = field(default_factory=list)  # those that the home lacks
    warnings: list[str] = field(default_factory=list)
    caught_up: int = 0  # sessions that an earlier import brought, and this one placed

    @property
    def arrivals(self) -> list[Arrival]:
        """Those that are written."""
        return [item.subject for item in self.going if item.subject]

    @property
    def missing_folders(self) -> list[str]:
        """Those of new sessions that are neither here nor mapped."""
        folders = {arrival.cwd for arrival in self.arrivals if arrival.is_added and not arrival.destination}
        return sorted(filter(folder_warning, folders))

    @property
    def outcome(self) -> str:
        sentences = [gettext("Sessions imported: %(count)s.") % {"count": len(self.arrivals)}]
        if replaced := sum(arrival.replaces for arrival in self.arrivals):
            sentences.append(gettext("Of those, brought up to date or healed: %(count)s.") % {"count": replaced})
        if self.caught_up:
            template = gettext("Sessions that got their workspace and archive state back: %(count)s.")
            sentences.append(template % {"count": self.caught_up})
        return join_sentences(sentences)


def import_path(
    actor: Actor,
    home: Home,
    path: Path,
    consent: Consent,
    folders: Mapping[str, str],
    keep_both: bool = False,
    allow_secrets: bool = False,
) -> Import:
    require(actor, Role.ADMIN)
    if not os.path.isfile(path):
        raise NotFound(gettext_noop("There is no file at %(path)s."), path=path)
    with open(path, "rb") as file:
        return import_backup(actor, home, file, consent, folders, keep_both, os.path.abspath(path), allow_secrets)


def import_backup(
    actor: Actor,
    home: Home,
    file: IO[bytes],
    consent: Consent,
    folders: Mapping[str, str] | None = None,
    keep_both: bool = False,
    path: str = "",
    allow_secrets: bool = False,
) -> Import:
    require(actor, Role.ADMIN)
    archive = Archive(file)
    archive.verify()
    return import_from(actor, home, archive, consent, folders, keep_both, asked=path, allow_secrets=allow_secrets)


def import_from(
    actor: Actor,
    home: Home,
    source: BackupSource,
    consent: Consent,
    folders: Mapping[str, str] | None = None,
    keep_both: bool = False,
    asked: str = "",
    role: Role = Role.ADMIN,
    confirm: Confirm = Confirm.IMPORT_SESSIONS,
    allow_secrets: bool | None = None,
) -> Import:
    """`folders` maps old to new. With `keep_both`, a session that has diverged arrives as a fork of the one here.

    `asked` says how the source was named. Other contents under that name are a changed plan, and not another request.
    A session that may bring back a redacted secret needs `allow_secrets`. With None, that is not offered.
    """
    # The other machine's clock may have been ahead of this one.
    folder_map = FolderMap(folders or {}, max(to_millis(timezone.now()), source.manifest.created_at))
    _tidy_additions(source.manifest.sessions, folder_map)
    with changing(actor, role, home, consent, needs_logs=False) as change:
        plan = _plan(change, source, folder_map, keep_both, allow_secrets, confirm)
        change.approves(plan, (asked or source.digest, sorted((folders or {}).items()), keep_both, allow_secrets))
        # Even with nothing to write: an exclusion that is known here may reach further in the backup.
        if plan.result:
            _carry_out(change, source, plan)
        return plan


def _tidy_additions(sessions: list[SavedSession], folder_map: FolderMap) -> None:
    for session in sessions:
        session.tags = [name for typed in session.tags for name in tag_names([typed])]
        if session.note:
            session.note.text = note_text(session.note.text)
        session.exclusions = [
            msgspec.structs.replace(rule, value=folder_map.carry(rule.value))
            if rule.kind == Exclusion.WORKSPACE
            else rule
            for rule in session.exclusions
        ]


def _plan(
    change: Change,
    source: BackupSource,
    folder_map: FolderMap,
    keep_both: bool,
    allow_secrets: bool | None,
    confirm: Confirm,
) -> Import:
    home = change.home
    scan = scan_sessions(home.sessions) if home.sessions.exists() else Scan([], {})
    for folder, cause in scan.unreadable.items():
        # It may hold one of these sessions, and DSH does not start with two.
        raise cannot_read(folder, cause)
    judge = ArrivalJudge(home, source, scan, folder_map)
    arrivals = [judge(packed, keep_both) for packed in source.sessions if packed.files]
    _note_open_sessions(change, [arrival for arrival in arrivals if arrival.replaces])
    lacking = [file for file in source.attachments if not os.path.lexists(_attachment_path(home, file))]
    warnings = source.warnings + folder_map.warnings(source.sessions)
    warnings += _counted([warning for each in arrivals for warning in each.warnings])
    redactions = Redactions(home, source, arrivals)
    secrets_offer, withheld = redactions.settle(bool(allow_secrets)), redactions.holding_a_secret(lacking)
    attachments = [file for file in lacking if file not in withheld]

    # What takes the place of something comes first, where it will be seen.
    items = [_item(home, source, arrival) for arrival in sorted(arrivals, key=lambda each: each.fate == Fate.NEW)]
    count = sum(item.status == "planned" for item in items)
    plan = Import(confirm, items + _extras(home, source, arrivals, attachments), named=count)
    plan.created_at, plan.attachments, plan.warnings = source.manifest.created_at, attachments, warnings
    reason = gettext("It holds a secret that was removed here, so it is not imported.")
    plan.stays += [Line(file.path, reason) for file in withheld]
    plan.stays += [Line(folder, refusal.sentence(gettext)) for folder, refusal in source.left_out.items()]
    diverged = [Line(each.title, key=each.session_id) for each in arrivals if each.fate in (Fate.DIVERGED, Fate.FORK)]
    label = gettext("Keep both: import the incoming line of each diverged session as a fork")
    plan.offers.append(Offer("keep_both", label, diverged, keep_both, shapes_plan=True))
    if allow_secrets is not None:
        plan.offers.append(secrets_offer)

    if any(arrival.packed.logs for arrival in plan.arrivals):
        _check_encoding(source, scan)
    volume = next(folder for folder in (home.sessions, *home.sessions.parents) if folder.exists())
    if plan.size > (free := shutil.disk_usage(volume).free):
        message = gettext_noop("The import needs %(needed)s, but the disk has only %(free)s free.")
        raise TooLarge(message, needed=size(plan.size), free=size(free))
    return plan


def _tree(arrival: Arrival) -> SessionTree:
    return SessionTree(arrival.session_id, {arrival.session_id: Path(arrival.standing)})


def _note_open_sessions(change: Change, replacing: list[Arrival]) -> None:
    refused = obstacles(change.home, list(map(_tree, replacing))) if replacing else {}
    for arrival in replacing:
        arrival.refusal = arrival.refusal or refused.get(arrival.session_id)
        # The bridge can close one that is merely open.
        if change.is_alone and not arrival.refusal and arrival.session_id not in dsh_state(change.home).open_ids:
            arrival.refusal = probe_locks([Path(arrival.standing)])


def _item(home: Home, source: BackupSource, arrival: Arrival) -> Item[Arrival | None]:
    item: Item[Arrival | None] = Item(
        arrival.packed.name, arrival, arrival.title, arrival.session_id, arrival.packed.size
    )
    item.state, item.is_due = (source.digest, arrival.fate.value, arrival.session_id, arrival.cwd), arrival.is_added
    item.changes, item.warnings, item.refusal = [_sentence(arrival)], arrival.warnings, arrival.refusal
    if arrival.destination and (arrival.is_added or arrival.replaces):
        item.changes.append(f"{arrival.packed.saved.cwd} → {arrival.cwd}")
    if arrival.replaces:
        write = partial(write_replacement, home, source, arrival)
        item.rewrite = Rewrite(item.key, source.action, arrival.session_id, arrival.cwd, write, _tree(arrival))
    return item


def _sentence(arrival: Arrival) -> str:
    sentences = {
        Fate.NEW: gettext("New"),
        Fate.FORK: gettext("The incoming line arrives as a fork, and the session that is here stays as it is."),
        Fate.UPDATE: gettext("Brought up to date. Messages added: %(there)s. The present log goes to the trash."),
        Fate.HEAL: gettext(
            "Healed from the incoming log. Messages regained: %(there)s. The damaged log goes to the trash."
        ),
        Fate.SAME: gettext("Already here"),
        Fate.OLDER: gettext("The session here goes further than the incoming log."),
        Fate.DIVERGED: gettext(
            "The two have diverged. Messages only here: %(here)s; only in the incoming log: %(there)s."
        ),
    }
    here, there = [side.own_messages for side in arrival.comparison] if arrival.comparison else (0, 0)
    return sentences[arrival.fate] % {"here": here, "there": there}


def _extras(
    home: Home, source: BackupSource, arrivals: list[Arrival], attachments: list[File]
) -> list[Item[Arrival | None]]:
    """One item for all that is no log, if there is any."""
    sessions = [arrival.packed.saved for arrival in arrivals]
    excluded = additions.lacking_exclusions({saved.session_id: saved.exclusions for saved in sessions})
    counts = {
        gettext("Attachments: %(count)s."): len(attachments),
        gettext("Sessions that gain tags, a note or a star: %(count)s."): len(additions.lacking_annotations(sessions)),
        gettext("Sessions that get their workspace and archive state back: %(count)s."): len(
            additions.unplaced_ids(home).intersection(saved.session_id for saved in sessions)
        ),
    }
    changes = [sentence % {"count": count} for sentence, count in counts.items() if count]
    titles = {arrival.packed.saved.session_id: arrival.title for arrival in arrivals}
    for name, is_private in excluded:
        sentence = gettext("Private: %(name)s") if is_private else gettext("Excluded from search: %(name)s")
        changes.append(sentence % {"name": titles.get(name, name)})
    title, total = gettext("Besides the logs"), sum(file.size for file in attachments)
    state = source.digest, excluded
    return [Item(_EXTRAS, None, title, size=total, changes=changes, state=state, is_due=True)] if changes else []


def _counted(warnings: list[str]) -> list[str]:
    return [
        ngettext("%(n)s session: %(warning)s", "%(n)s sessions: %(warning)s", count) % {"n": count, "warning": warning}
        for warning, count in Counter(warnings).items()
    ]


def _check_encoding(source: BackupSource, scan: Scan) -> None:
    """DSH does not start with a log of the kind that it is not set to write, which by default is compressed."""
    if source.compressed in ({log.compressed for log in scan.logs} or {True}):
        return
    if source.compressed:
        raise Unsupported(gettext_noop("This home’s logs are uncompressed, and DSH would not start with these."))
    raise Unsupported(
        gettext_noop(
            "These logs are uncompressed, and would stop DSH from starting. Use a home in which DSH is set to "
            "compression: none and has saved a session."
        )
    )


def _attachment_path(home: Home, file: File) -> Path:
    return home.attachments / file.path.removeprefix(ATTACHMENTS)


def _carry_out(change: Change, source: BackupSource, plan: Import) -> None:
    """The new sessions arrive all or none. Then each replacement happens or is refused by itself."""
    home, sessions = change.home, [item.subject.packed.saved for item in plan.items if item.subject]
    for folder in (home.root, home.sessions):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # These come first, since recovery finishes an import that was killed but cannot read the backup.
    additions.add_annotations(change.actor, sessions)
    additions.add_exclusions({saved.session_id: saved.exclusions for saved in sessions})
    _extend_exclusions(plan.arrivals)
    source.prepare(home, {each.packed.saved.session_id: each.cwd for each in plan.arrivals if each.is_added})
    result = change.apply(lambda: _add(change.actor, home, source, plan)).or_raise()
    arrived = {arrival.session_id for arrival in plan.arrivals if arrival.is_added}
    plan.caught_up = additions.catch_up(home, sessions, arrived, result)
    if rewrites := [item.rewrite for item in plan.going if item.rewrite]:
        added, result = result, change.replace(rewrites)
        result.add(added)
    plan.settle(result)
    for arrival in plan.arrivals:
        if arrival.title_place:
            with result.noting_refusals():
                cache_title(home, arrival.title_place, arrival.new_title)


def _extend_exclusions(arrivals: list[Arrival]) -> None:
    """Neither another folder nor another id takes a session out of one."""
    Exclusions().remember({each.session_id: each.packed.saved.cwd for each in arrivals if each.destination})
    sources = {each.session_id: each.packed.saved.session_id for each in arrivals if each.parting}
    covering = additions.exclusions_over(sources.values())
    additions.add_exclusions({fork: covering.get(source, []) for fork, source in sources.items()})


def _add(actor: Actor, home: Home, source: BackupSource, plan: Import) -> MoveResult:
    # A session arrives after what it needs: DSH may open it at once.
    writers: dict[Path, Writer] = {
        _attachment_path(home, file): partial(source.extract, file) for file in plan.attachments
    }
    added = [arrival for arrival in plan.arrivals if arrival.is_added]
    for arrival in added:
        record = home.projection_file(arrival.session_id)
        if arrival.packed.record and not arrival.parting and not os.path.lexists(record):
            writers[record] = partial(write_record, source, arrival)
        if arrival.packed.logs:
            writers[arrival.directory(home)] = partial(write_logs, source, arrival)
    if not writers:
        return MoveResult()
    line = audit_line(source.action, actor.name, sessionIds=[arrival.session_id for arrival in added])
    _add_workspaces(home, [arrival for arrival in added if arrival.destination and arrival.packed.saved.grouped])
    standing = [(msgspec.structs.replace(each.packed.saved, session_id=each.session_id), each.cwd) for each in added]
    return add(home, writers, line, additions.placements(home, standing))


def _add_workspaces(home: Home, mapped: list[Arrival]) -> None:
    for new, old in {arrival.cwd: arrival.packed.saved.cwd for arrival in mapped}.items():
        # Without one the sessions are listed all the same, and a new home groups them at DSH's first start.
        with suppress(Refusal):
            if not folder_warning(new):
                follow_workspace(home, dsh_state(home), old, new)
