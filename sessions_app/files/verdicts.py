"""Decide which files are deletable: provably made by the session, down to their present content."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.edits.file_changes import Change, change_of, comparable, patch_changes, replay
from sessions_app.dsh.edits.steps import is_alike
from sessions_app.dsh.fold.fields import arguments_of, result_of
from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE
from sessions_app.dsh.fold.tools import PATCH
from sessions_app.dsh.home.layout import is_git_data, overlapped_folder, protected_folders
from sessions_app.dsh.home.paths import is_local, is_within
from sessions_app.dsh.recordings.spans import entry_at
from sessions_app.homes import folders_of_other_homes, within
from sessions_app.lib.message_ids import message_key
from sessions_app.lib.times import to_millis
from sessions_app.models import Message, Session
from sessions_app.sight import seeing_all
from sessions_app.sql import execute

from .entries import Claim, FileEntry, LoggedCall, Reason, WorkspaceFolder, real_place
from .git import Repositories

# A write is logged just after it happens, and some file systems round times to two seconds.
_LOGGED_LATE_MS = 5000
_ROUNDED_UP_MS = 2000
# A file can be attached a little before the first prompt starts the session. An older one is not its upload.
_UPLOADED_EARLY_MS = 600_000
_TOUCHES = f"""SELECT path_key, session_id, role, last_time FROM sessions_app_sessionfile
    WHERE path_key IN (SELECT value FROM json_each(?)) AND role != '{COMMAND_ROLE}' ORDER BY last_time DESC"""


class _Touch(NamedTuple):
    session: int
    role: str
    last_time: int


class Judge:
    def __init__(self, tree: list[Session], workspace: WorkspaceFolder) -> None:
        self.started = min(to_millis(session.created_at) for session in tree)
        # The originals of mended sessions wait in the trash, and are no one else. Nor is another home's copy.
        with within(None):
            copies = Session.with_trashed.filter(session_id__in=any_of(s.session_id for s in tree))
        elsewhere = ~Q(home_key=tree[0].home_key)
        originals = copies.filter(Q(trashed=True) | elsewhere)
        self.members = {*(session.pk for session in tree), *originals.values_list("pk", flat=True)}
        self.workspace = workspace
        self.repositories = Repositories()
        self.home = tree[0].home
        self.protected = [*protected_folders(self.home, settings.DATA_DIR), *folders_of_other_homes(self.home)]

    def judge(self, entries: list[FileEntry]) -> None:
        """Fill in `probable`, `others` and `reasons`. Folders are settled afterwards, from what they hold."""
        spellings = [self.workspace.spellings(entry) for entry in entries]
        touches = self._touches_by_others({key for keys in spellings for key in keys})
        pks = {touch.session for found in touches.values() for touch in found}
        # Homes can share a workspace.
        with within(None):
            sessions = Session.with_trashed.only("session_id", "title", "label", "trashed").in_bulk(pks)
        for entry, keys in zip(entries, spellings, strict=True):
            others = [touch for key in keys for touch in touches.get(key, ())]
            entry.others = _once_each(sessions[touch.session] for touch in others if touch.session in sessions)
            entry.probable = _is_probable(entry, others)
            entry.reasons = self.place_reasons(entry) or self._ownership_reasons(entry, others)
        # Last, because this reads the files.
        for entry in unaccounted(
            [entry for entry in entries if entry.deletable and _was_written(entry) and not entry.steps]
        ):
            entry.reasons = [Reason.UNACCOUNTED]

    def place_reasons(self, entry: FileEntry) -> list[Reason]:
        if not self.workspace.is_here:
            return [Reason.READ_ONLY]
        if "uploaded" in entry.roles and is_within(entry.path, str(self.home.attachments)):
            return [Reason.SHARED]
        if not entry.exists:
            return [Reason.MISSING if is_local(entry.path) else Reason.FOREIGN]
        if entry.relative is None:
            return [Reason.OUTSIDE]
        place = real_place(entry.path)
        if not is_within(place, self.workspace.real):
            return [Reason.THROUGH_LINK]
        is_git = is_git_data(entry.path) or is_git_data(place)
        return [Reason.PROTECTED] if is_git or overlapped_folder(place, self.protected) else []

    def _ownership_reasons(self, entry: FileEntry, others: list[_Touch]) -> list[Reason]:
        if entry.steps:
            return self._recorded_reasons(entry, others)
        own = [claim.touch for claim in entry.claims if claim.touch]
        # An upload dates from the first prompt that names it: someone may have changed it before a later one does.
        made = [touch.first_time for touch in own if touch.role == "uploaded"][:1]
        made += [touch.last_time for touch in own if touch.role == "created"]
        if not made:
            is_folder = entry.kind == "directory"
            return [Reason.MIXED_FOLDER if is_folder else Reason.PROBABLE if entry.probable else Reason.NOT_CREATED]
        if entry.kind != "file":
            return [Reason.REPLACED]
        reasons = []
        writes = [touch.last_time for touch in own if touch.role in ("created", "modified")]
        if not writes and entry.modified < self.started - _UPLOADED_EARLY_MS:
            return [Reason.NOT_CREATED]
        too_old = writes and entry.modified < max(writes) - _LOGGED_LATE_MS
        if too_old or entry.modified > max(writes + made) + _ROUNDED_UP_MS:
            reasons.append(Reason.CHANGED)
        return reasons + self._claims_of_others(entry, others, max(made))

    def _recorded_reasons(self, entry: FileEntry, others: list[_Touch]) -> list[Reason]:
        steps = entry.steps
        if entry.kind == "directory":
            return [Reason.MIXED_FOLDER]
        # The log may call it created where the recording began later, or saw it replace another.
        if not any(claim.step and claim.role == "created" for claim in entry.claims):
            return [Reason.NOT_CREATED]
        if entry.kind != "file":
            return [Reason.REPLACED]
        reasons = [] if is_alike(entry_at(entry.path), steps[-1].after) else [Reason.CHANGED]
        if any(step.after != following.before for step, following in pairwise(steps)):
            reasons = reasons or [Reason.UNACCOUNTED]
        return reasons + self._claims_of_others(entry, others, steps[0].time)

    def _claims_of_others(self, entry: FileEntry, others: list[_Touch], made: int) -> list[Reason]:
        reasons = []
        if any(t.role == "uploaded" or (t.role != "read" and t.last_time >= made) for t in others):
            reasons.append(Reason.OTHER_SESSION)
        if (tracked := self.repositories.tracks(entry.path)) is not False:
            reasons.append(Reason.TRACKED if tracked else Reason.GIT_UNKNOWN)
        return reasons

    @seeing_all()
    def _touches_by_others(self, keys: set[str]) -> dict[str, list[_Touch]]:
        """Newest first. Sessions in the trash count too: trashing one does not undo its changes."""
        touches = defaultdict(list)
        for key, *touch in execute(_TOUCHES, [json.dumps(list(keys))]):
            if touch[0] not in self.members:
                touches[key].append(_Touch(*touch))
        return touches


def _once_each(sessions: Iterable[Session]) -> list[Session]:
    """In their order. A mended session stands for its original."""
    by_id: dict[str, Session] = {}
    for session in sessions:
        if session.session_id not in by_id or not session.trashed:
            by_id[session.session_id] = session
    return list(by_id.values())


def _is_probable(entry: FileEntry, others: list[_Touch]) -> bool:
    """Whether a command last wrote the file, in a turn that named it, with no sign that it was there before."""
    if not entry.exists or {"created", "modified", "deleted", "uploaded"} & set(entry.roles):
        return False
    seen = [claim.existed_at for claim in entry.claims] + [touch.last_time for touch in others]
    was_there = any(time is not None and time < entry.modified for time in seen)
    return not was_there and any(claim.fits_time for claim in entry.claims)


def _was_written(entry: FileEntry) -> bool:
    return not {"created", "modified"}.isdisjoint(entry.roles)


# For each character: UTF-8's longest, which also covers a carriage return before every newline.
_MOST_BYTES = 4


def unaccounted(entries: list[FileEntry]) -> list[FileEntry]:
    """Those of these ordinary files that hold something which the tree's own calls did not put there."""
    histories = [_since_creation(entry.claims) for entry in entries]
    changes = changes_of(
        (call, entry.path) for entry, history in zip(entries, histories, strict=True) for call in history
    )
    return [
        entry
        for entry, history in zip(entries, histories, strict=True)
        if not _holds(entry, replay(change for call in history for change in changes.get((call, entry.path), [None])))
    ]


def logged_calls(claims: Iterable[Claim]) -> list[LoggedCall]:
    """The successful writes and edits behind a file's claims, oldest first, across a tree's sessions."""
    return sorted(
        LoggedCall(time, message_key(claim.session.pk, call), message_key(claim.session.pk, result), created)
        for claim in claims
        if claim.touch
        for created in [claim.role == "created"]
        for call, result, time in claim.touch.change_calls
    )


def changes_of(calls: Iterable[tuple[LoggedCall, str]]) -> dict[tuple[LoggedCall, str], Sequence[Change | None]]:
    """What each call did to a path, credentials and all. Mask whatever is shown of it."""
    wanted = list(calls)
    made = _messages(call.call_key for call, _ in wanted)
    # Only the result of an overwrite says more than its call.
    overwrites = [c for c, _ in wanted if c.call_key in made and made[c.call_key].name == "write" and not c.created]
    results = _messages(call.result_key for call in overwrites)
    changes: dict[tuple[LoggedCall, str], Sequence[Change | None]] = {}
    for call, path in wanted:
        if message := made.get(call.call_key):
            result = results.get(call.result_key)
            hunks = result_of(result.unmasked or result.text, result.detail).hunks if result else ()
            arguments = arguments_of(message.unmasked or message.text, message.detail)
            if message.name == PATCH:
                changes[call, path] = patch_changes(arguments, path, call.created)
            else:
                changes[call, path] = [change_of(message.name, arguments, call.created, hunks)]
    return changes


def _messages(keys: Iterable[int]) -> dict[int, Message]:
    return {message.pk: message for message in Message.objects.filter(pk__in=any_of(keys))}


def _since_creation(claims: list[Claim]) -> list[LoggedCall]:
    calls = logged_calls(claims)
    return calls[max((index for index, call in enumerate(calls) if call.created), default=0) :]


def _holds(entry: FileEntry, expected: str | None) -> bool:
    # One character more is for a byte order mark.
    if expected is None or (entry.size or 0) > _MOST_BYTES * (len(expected) + 1):
        return False
    try:
        return comparable(Path(entry.path).read_bytes().decode()) == expected
    except (OSError, UnicodeDecodeError):
        return False
