"""What DSH and its plugins leave behind, and no session needs. Doubt keeps a file."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

from django.conf import settings
from django.db.models import TextChoices
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _

from sessions_app.access import Actor, Role
from sessions_app.dsh.bridge.state import DshState, dsh_state
from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.home.layout import Home, escape, names_in, unescape
from sessions_app.dsh.home.lock import LOCK_NAME
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.home.profiles import other_sessions
from sessions_app.dsh.log.comparison import compare
from sessions_app.dsh.log.generations import Generation, generations
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotDeletable, Refusal, SessionRunning
from sessions_app.models import Projection, Session
from sessions_app.sight import sees_all
from trash_app.journal.files import is_folder, size_of, walk
from trash_app.trash.attachments import Naming, stored_attachments, stored_digests
from trash_app.trash.change import Change, changing
from trash_app.trash.discards import NO_SESSION, Discard, Guard, discard
from trash_app.trash.disk.layout import session_directories
from trash_app.trash.known import known_ids
from trash_app.trash.plans.plan import Consent, Item, Line, Plan
from trash_app.trash.trees import probe_locks

_RECENT_SECONDS = 24 * 3600
# Copying a home dates its files in any order, and some volumes keep times to two seconds.
_SAME_MOMENT_NS = 2 * 10**9
_TEMPORARY = ".tmp"
_UUID = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
# The ids that DSH makes up. A subagent's has no prefix, and so looks like any other program's.
_NAMED_FOR_A_SESSION = re.compile(rf"((session-)?{_UUID})(?:\.[\w.]+)?")
_DSHS_OWN = {"attachments", "cache", "node_modules", "profiles", "session_projcache", "trash"}
_PLUGIN_DEPTH = 3


class LeftoverKind(TextChoices):
    OLDER_LOG = "older-log", _("Older log generations")
    ATTACHMENT = "attachment", _("Attachments that nothing names")
    RECORD = "record", _("Orphaned cache records")
    CACHE = "cache", _("Disposable caches")
    EMPTIED_FOLDER = "emptied-folder", _("Session folders without a log")
    TEMPORARY = "temporary", _("Unfinished writes")
    PLUGIN_DATA = "plugin-data", _("Other plugins’ data for sessions that are gone")


@dataclass
class Leftover:
    kind: LeftoverKind
    name: str
    paths: list[str]
    size: int
    refusal: Refusal | None = None  # why it stays
    session: Session | None = None
    guard: Guard | None = None
    directory: str = ""  # the session's folder that it is or lies in, which DSH is kept out of while it moves


def sweep_leftovers(actor: Actor, home: Home, consent: Consent, keep: Collection[str] = ()) -> Plan[Leftover]:
    """`keep` holds the keys of items that stay."""
    with changing(actor, Role.OPERATOR, home, consent) as change:
        stays = [Line("", gettext("Installed plugins, models and DSH’s start-up logs stay."))]
        items = list(map(_item, _find_all(change)))
        for item in (item for item in items if item.key in keep):
            item.refusal = NotDeletable(gettext_noop("It was chosen to stay."))
        plan = Plan(Confirm.DELETE_LEFTOVERS, items, stays, is_by_rule=True)
        if change.approves(plan):
            plan.settle(discard(change, [_discard(item.subject) for item in plan.going]))
        return plan


def _item(leftover: Leftover) -> Item[Leftover]:
    title, paths = f"{leftover.session} · {leftover.name}" if leftover.session else leftover.name, leftover.paths
    return Item(paths[0], leftover, title, size=leftover.size, state=paths, is_due=True, refusal=leftover.refusal)


def _discard(leftover: Leftover) -> Discard:
    session_id = leftover.session.session_id if leftover.session else NO_SESSION
    return Discard(leftover.paths, session_id, leftover.guard, leftover.directory)


def _find_all(change: Change) -> list[Leftover]:
    home, dsh, known = change.home, dsh_state(change.home, fresh=True), known_ids(change.home)
    # This reads every log, so it waits until something depends on it.
    naming = cache(lambda: Naming(home))
    directories = session_directories(home)
    return [
        *_older_logs(change, dsh),
        *_attachments(home, naming),
        *(_records(home, dsh, known, directories, naming) if known is not None else ()),
        *_caches(home, dsh),
        *_in_session_folders(change, dsh, directories.values()),
        *_unfinished_stores(home),
        *(plugin_data(home, known) if known is not None else ()),
    ]


def _spare_if_recent(modified: float) -> Refusal | None:
    """DSH stores a file before any log names it."""
    if time.time() - modified < _RECENT_SECONDS:
        return NotDeletable(gettext_noop("It is less than a day old, and DSH may be about to use it."))
    return None


def _older_logs(change: Change, dsh: DshState) -> Iterator[Leftover]:
    for session in Session.objects.filter(superseded_size__gt=0).order_by("-superseded_size", "pk"):
        directory = session.directory or ""
        with suppress(OSError):
            for older in generations(os.listdir(directory))[:-1]:
                path = os.path.join(directory, older.name)
                guard = partial(_doubt, session.session_id, path)
                refusal = _may_be_written(dsh, older) or _in_use(change, dsh, directory) or guard()
                yield Leftover(
                    LeftoverKind.OLDER_LOG,
                    older.name,
                    [path],
                    os.path.getsize(path),
                    refusal,
                    session,
                    guard,
                    directory,
                )


def _in_use(change: Change, dsh: DshState, directory: str) -> Refusal | None:
    if unescape(os.path.basename(directory)) in dsh.open_ids:
        return SessionRunning(gettext_noop("It is open in DSH."))
    return probe_locks([Path(directory)]) if change.is_alone else None


def _may_be_written(dsh: DshState, older: Generation) -> Refusal | None:
    if older.version == 0 and dsh.unbridged_pids:
        return SessionRunning(
            gettext_noop("DSH is running, and a release that writes this format does not show what it has open.")
        )
    return None


def _doubt(session_id: str, path: str) -> Refusal | None:
    status, current = os.stat(path), current_log(os.path.dirname(path))
    if current is None or current.path == path or not _is_sound(session_id, current):
        return _may_be_needed()
    if status.st_mtime_ns > current.modified_ns + _SAME_MOMENT_NS:
        return NotDeletable(gettext_noop("It was written after the current log, perhaps by an older DSH."))
    if not _is_contained(path, status.st_size, status.st_ctime_ns, current):
        return NotDeletable(gettext_noop("The current log does not hold all that is in it."))
    return None


# Both read whole logs, and are asked for the preview, for the plan and under the lock. A write changes the arguments.
@lru_cache(maxsize=2**14)
def _is_sound(session_id: str, current: LogFile) -> bool:
    return not diagnose(current, Circumstances(session_id)).flaws


@lru_cache(maxsize=2**14)
def _is_contained(path: str, size: int, changed_ns: int, current: LogFile) -> bool:
    try:
        return compare(path, current.path).first_is_redundant
    except OSError:
        return False


def orphaned_records(known: set[str]) -> list[Projection]:
    # A subagent without a log is known only through its own record and its parent's.
    known = known.union(Session.objects.filter(directory=None).values_list("parent_session", flat=True))
    records = Projection.objects.only("session_id", "file").order_by("session_id")
    return [record for record in records if record.session_id not in known]


def _records(
    home: Home, dsh: DshState, known: set[str], directories: dict[str, str], naming: Callable[[], Naming]
) -> Iterator[Leftover]:
    # The file that old releases shared among all sessions also holds the records of living ones.
    orphans = [record for record in orphaned_records(known) if record.file != str(home.shared_projection_file)]
    for record in (record for record in orphans if path_key(escape(record.session_id)) not in directories):
        with suppress(OSError):
            status = os.stat(record.file)
            refusal: Refusal | None = None
            if record.session_id in naming().children:
                refusal = NotDeletable(gettext_noop("It is the only trace of a subagent that a log names."))
            elif dsh.mode != "stopped":
                refusal = _spare_if_recent(status.st_mtime)
            yield Leftover(LeftoverKind.RECORD, record.session_id, [record.file], status.st_size, refusal)


def _attachments(home: Home, naming: Callable[[], Naming]) -> Iterator[Leftover]:
    # Nothing tells whose these were, and an upload has a name.
    if sees_all() and (stored := stored_digests(home)):
        for attachment in stored_attachments(home, stored - naming().digests):
            refusal = naming().doubt or _spare_if_recent(attachment.modified)
            yield Leftover(LeftoverKind.ATTACHMENT, attachment.name, attachment.paths, attachment.size, refusal)


def _caches(home: Home, dsh: DshState) -> Iterator[Leftover]:
    resized_images, unfinished_uploads = home.root / "cache" / "attachments", home.attachments / "tmp"
    for path in [resized_images, *sorted(unfinished_uploads.glob("*"))]:
        with suppress(OSError):
            # Moving a link would free nothing.
            if path.is_symlink() or not (files := [status for _, status in walk(str(path)) if not is_folder(status)]):
                continue
            may_be_written = path != resized_images or dsh.mode != "stopped"
            refusal = _spare_if_recent(max(status.st_mtime for status in files)) if may_be_written else None
            name, size = os.path.relpath(path, home.root), sum(status.st_size for status in files)
            yield Leftover(LeftoverKind.CACHE, name, [str(path)], size, refusal)


def _in_session_folders(change: Change, dsh: DshState, directories: Iterable[str]) -> Iterator[Leftover]:
    for directory in directories:
        with suppress(OSError):
            names = names_in(directory)
            if generations(names):
                drafts = [os.path.join(directory, name) for name in names if name.endswith(_TEMPORARY)]
                yield from (_unfinished_log(change, dsh, path) for path in drafts if os.path.isfile(path))
            elif not os.path.islink(directory):
                guard = partial(_holds_more, directory)
                modified = max(status.st_mtime for _, status in walk(directory))
                refusal = guard() or _spare_if_recent(modified) or _in_use(change, dsh, directory)
                name, size = os.path.relpath(directory, change.home.sessions), size_of(directory)
                yield Leftover(LeftoverKind.EMPTIED_FOLDER, name, [directory], size, refusal, None, guard, directory)


def _holds_more(directory: str) -> Refusal | None:
    if others := sorted(name for name in os.listdir(directory) if name != LOCK_NAME and not name.endswith(_TEMPORARY)):
        return NotDeletable(
            gettext_noop("It holds %(name)s, which may be all that is left of the session."), name=others[0]
        )
    return None


def _unfinished_log(change: Change, dsh: DshState, path: str) -> Leftover:
    directory, status = os.path.dirname(path), os.stat(path)
    session = Session.objects.filter(directory=directory).first()
    refusal = _spare_if_recent(status.st_mtime) or _in_use(change, dsh, directory)
    if not session or session.problems:
        refusal = _may_be_needed()
    name = os.path.basename(path)
    return Leftover(LeftoverKind.TEMPORARY, name, [path], status.st_size, refusal, session, None, directory)


def _may_be_needed() -> Refusal:
    return NotDeletable(gettext_noop("The session’s current log is not sound, so this one may be needed."))


def _unfinished_stores(home: Home) -> Iterator[Leftover]:
    for folder in (home.workspace_file.parent, home.projections):
        for path in sorted(folder.glob(f"*{_TEMPORARY}")):
            with suppress(OSError):
                if not is_folder(status := path.lstat()):
                    refusal = _spare_if_recent(status.st_mtime)
                    yield Leftover(LeftoverKind.TEMPORARY, path.name, [str(path)], status.st_size, refusal)


def plugin_data(home: Home, known: set[str]) -> Iterator[Leftover]:
    """It is only named: the plugin may keep an index of it, or count on it for something else."""
    ours = {*map(str, [home.sessions, home.projections, home.trash, settings.DATA_DIR, *other_sessions(home).roots])}
    refusal = NotDeletable(gettext_noop("It belongs to another plugin. Delete it there, or by hand."))
    for path in _named_for_gone_sessions(str(home.root), _PLUGIN_DEPTH, known, ours):
        yield Leftover(LeftoverKind.PLUGIN_DATA, os.path.relpath(path, home.root), [path], size_of(path), refusal)


def _named_for_gone_sessions(folder: str, depth: int, known: set[str], ours: set[str]) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
        matches = [_NAMED_FOR_A_SESSION.fullmatch(entry.name) for entry in entries]
        is_by_session = any(match and (match[2] or match[1] in known) for match in matches)
        for entry, match in zip(entries, matches, strict=True):
            if (match[1] if match else entry.name) in known or entry.path in ours or entry.name in _DSHS_OWN:
                continue
            if match and is_by_session:
                yield entry.path
            elif depth and entry.is_dir(follow_symlinks=False):
                yield from _named_for_gone_sessions(entry.path, depth - 1, known, ours)
