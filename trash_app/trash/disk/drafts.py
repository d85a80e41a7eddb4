"""What a verb hands to `replace`: the new content for sessions and files, and what only goes to the trash."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sessions_app.dsh.bridge.sidebar import workspace_id_at
from sessions_app.dsh.home.layout import escape, slug
from sessions_app.dsh.home.lock import LOCK_NAME
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.lib.refusals import FileSystemRefusal, ProtectedPath, gettext_noop
from trash_app.journal.files import Snapshot, copy_permissions, copy_verified, exists, is_link, snapshot

from .entries import ABSENT, Part
from .guards import Bounds, check_dsh_file, check_vacant_session, movable_path, session_directory, workspace_path


@dataclass(frozen=True)
class Swap:
    """`original` goes to the trash, and `draft` to `target`. Either half may be missing."""

    part: Part
    session_id: str
    original: str = ""
    draft: str = ""
    target: str = ""
    # Where no original leaves, an empty file goes to the trash, so that there is an entry to undo. See `Piece.noted`.
    note: str = ""
    noted: str = ""


class Drafts:
    """Collects one unit. Ask for a draft before reading its original: a change after that refuses the unit."""

    def __init__(
        self, bounds: Bounds, new_draft: Callable[[], Path], session_id: str, workspace: str, placements: dict[str, Any]
    ) -> None:
        self.swaps: list[Swap] = []
        # Where the held sessions will stand in DSH's sidebar; at first, where they do.
        self.placements = dict(placements)
        # Further fields for the audit line. No title or other conversation text: a purge could not erase it.
        self.details: dict[str, object] = {}
        # Once the unit is done, these notes in the trash are erased, and these folders get their modes.
        self.spent_notes: list[str] = []
        self.modes: dict[str, int] = {}
        self._bounds, self._new_draft = bounds, new_draft
        self._session_id, self._workspace = session_id, workspace
        self._seen: dict[str, Snapshot] = {}
        self._written: list[Swap] = []

    def session(self, session_id: str, directory: Path | str, cwd: str | None = None) -> Path:
        """An empty folder for the session's new logs. Its other files are carried over, and its record is not.

        With `cwd`, the session moves to where DSH keeps those of that folder, and to the workspace there if any.
        """
        home = self._bounds.home
        original = target = session_directory(self._bounds, str(directory))
        if cwd is not None:
            target = os.path.join(home.sessions, slug(cwd), escape(session_id))
            check_vacant_session(self._bounds, target, leaving=original)
            if (placement := self.placements.get(session_id)) and placement["workspaceId"]:
                workspace_id = workspace_id_at(read_registry(home), cwd)
                self.placements[session_id] = placement | {"workspaceId": workspace_id, "position": 0}
        draft = self._draft(Part.LOG, session_id, original, target)
        draft.mkdir(mode=0o700)
        return draft

    def record(self, session_id: str) -> Path:
        """Where to write the session's new cache record."""
        target = str(self._bounds.home.projection_file(session_id))
        return self._draft(Part.RECORD, session_id, target if exists(target) else "", target)

    def file(self, path: str) -> Path:
        """Where to write the new content of a workspace file. It gets the original's mode."""
        source = movable_path(self._bounds, path, self._workspace)
        return self._file_draft(Part.FILE, source)

    def anything(self, path: str) -> Path:
        """Where to make a file, link or folder for a place in the workspace, whether or not something stands there."""
        draft, is_taken = str(self._new_draft()), exists(path)
        target = workspace_path(self._bounds, path, self._workspace, is_leaving=is_taken)
        if is_taken:
            self.add(Swap(Part.FILE, self._session_id, target, draft, target))
        else:
            self.add(Swap(Part.FILE, self._session_id, "", draft, target, self._note(), ABSENT))
        return Path(draft)

    def folder_mode(self, folder: str, mode: int) -> None:
        """For a folder that stays where it is, and is already past the guards."""
        self.modes[folder] = mode
        self.add(Swap(Part.FILE, self._session_id, target=folder, note=self._note(), noted=octal_mode(folder)))

    def dsh_file(self, path: Path | str) -> Path:
        """The same for a file of DSH's own, other than a current log or a cache record."""
        return self._file_draft(Part.DSH_FILE, check_dsh_file(self._bounds, str(path)))

    def trash_file(self, path: str) -> None:
        self.add(Swap(Part.FILE, self._session_id, movable_path(self._bounds, path, self._workspace)))

    def trash_dsh_file(self, path: Path | str) -> None:
        """An attachment, an older log, an orphaned record, or a cache file or folder."""
        self.add(Swap(Part.DSH_FILE, self._session_id, check_dsh_file(self._bounds, str(path))))

    def add(self, swap: Swap) -> None:
        """For paths that are already past the guards."""
        self.swaps.append(swap)
        if swap.original:
            self._seen[swap.original] = snapshot(swap.original)

    def complete(self) -> None:
        """Give the drafts what their originals had besides content, and take stale cache records along."""
        for swap in self._written:
            if swap.part == Part.LOG:
                _carry_over(swap)
            if swap.original:
                copy_permissions(swap.original, swap.draft)
            else:
                os.chmod(swap.draft, 0o600)
        recorded = {swap.session_id for swap in self.swaps if swap.part == Part.RECORD}
        for session_id in [swap.session_id for swap in self.swaps if swap.part == Part.LOG]:
            record = str(self._bounds.home.projection_file(session_id))
            if session_id not in recorded and exists(record):
                self.add(Swap(Part.RECORD, session_id, record))

    def require_unchanged(self) -> None:
        # DSH rewrites cache records at will, and they can be made again.
        for original in (swap.original for swap in self.swaps if swap.original and swap.part != Part.RECORD):
            with suppress(FileNotFoundError):
                if snapshot(original) == self._seen[original]:
                    continue
            raise FileSystemRefusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=original)

    def _note(self) -> str:
        note = self._new_draft()
        note.touch(mode=0o600)
        return str(note)

    def _file_draft(self, part: Part, source: str) -> Path:
        if is_link(os.lstat(source)) or not os.path.isfile(source):
            raise ProtectedPath(gettext_noop("%(path)s is not a regular file."), path=source)
        return self._draft(part, self._session_id, source, source)

    def _draft(self, part: Part, session_id: str, original: str, target: str) -> Path:
        draft = self._new_draft()
        swap = Swap(part, session_id, original, str(draft), target)
        self.add(swap)
        self._written.append(swap)
        return draft


def octal_mode(path: str) -> str:
    return f"{stat.S_IMODE(os.lstat(path).st_mode):04o}"


def _carry_over(swap: Swap) -> None:
    for name in set(os.listdir(swap.original)) - {LOCK_NAME, *os.listdir(swap.draft)}:
        if not LOG_NAME.fullmatch(name):
            copy_verified(os.path.join(swap.original, name), os.path.join(swap.draft, name))
