"""Fit the verdicts on single paths together into whole folders, and write their drafts."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from django.utils.translation import gettext_noop

from sessions_app.changes.on_disk import read_file
from sessions_app.dsh.edits.steps import is_alike, is_folder
from sessions_app.dsh.recordings.spans import entry_at
from sessions_app.dsh.recordings.store import RecordingEntry, digest_of
from sessions_app.lib.refusals import FileSystemRefusal, NotReversible, Refusal
from trash_app.journal.files import copy_permissions
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.guards import Bounds, workspace_path

from .verdicts import Verdict


def settle_folders(bounds: Bounds, workspace: str, verdicts: list[Verdict], is_everything: bool) -> list[Verdict]:
    """Refuse what its folder has no place for, and keep each folder that holds more than what leaves.

    An implied folder goes along with its contents. With none to go along with, it counts as a path of its own.
    """
    going = {verdict.source: verdict for verdict in verdicts if not verdict.refusal}
    for verdict in sorted(going.values(), key=lambda verdict: -len(verdict.source)):
        if _leaves_as_folder(verdict) and not _is_emptied(verdict.source, going):
            verdict.refusal = NotReversible(gettext_noop("The folder holds other things too, which would be lost."))
            del going[verdict.source]
    carrying = {folder for source, v in going.items() if not v.is_implied for folder in _above(source, workspace)}
    for verdict in sorted(going.values(), key=lambda verdict: -len(verdict.source)):
        if verdict.is_implied and verdict.source not in carrying:
            if is_everything:
                verdict.is_implied = False
                carrying.update(_above(verdict.source, workspace))
            elif not any(
                _leaves_as_folder(going.get(up)) and up in carrying for up in _above(verdict.source, workspace)
            ):
                del going[verdict.source]
    for verdict in sorted(going.values(), key=lambda verdict: len(verdict.source)):
        try:
            _require_place(bounds, workspace, verdict, going)
        except Refusal as refusal:
            verdict.refusal = refusal
            del going[verdict.source]
    return [verdict for verdict in verdicts if not verdict.is_implied or verdict.source in going]


def _above(source: str, workspace: str) -> Iterator[str]:
    """The folders between a path and the workspace, nearest first."""
    while len(source := os.path.dirname(source)) > len(os.path.normpath(workspace)):
        yield source


def _leaves_as_folder(verdict: Verdict | None) -> bool:
    return verdict is not None and is_folder(verdict.now) and not is_folder(verdict.then)


def _is_emptied(folder: str, going: dict[str, Verdict]) -> bool:
    try:
        inside = [going.get(os.path.join(folder, name)) for name in os.listdir(folder)]
    except OSError:
        return False
    return all(verdict and verdict.then is None for verdict in inside)


def _top_of(source: str, workspace: str, going: dict[str, Verdict]) -> str:
    """The outermost path that comes or goes as a whole with this one in it."""
    for folder in reversed(list(_above(source, workspace))):
        verdict = going.get(folder)
        if (verdict and not (is_folder(verdict.now) and is_folder(verdict.then))) or not os.path.lexists(folder):
            return folder
    return source


def _require_place(bounds: Bounds, workspace: str, verdict: Verdict, going: dict[str, Verdict]) -> None:
    top = _top_of(verdict.source, workspace, going)
    for folder in _above(verdict.source, workspace) if verdict.then else ():
        if other := going.get(folder):
            is_in_the_way = not is_folder(other.then)
        else:
            is_in_the_way = len(folder) < len(top) and not is_folder(entry_at(folder))
        if is_in_the_way:
            raise NotReversible(gettext_noop("%(path)s is no longer a folder."), path=folder)
    if top == verdict.source:
        is_leaving = verdict.now is not None and not (is_folder(verdict.now) and is_folder(verdict.then))
        workspace_path(bounds, top, workspace, is_leaving)


def write_drafts(drafts: Drafts, workspace: str, verdicts: Sequence[Verdict]) -> None:
    """A folder that comes or goes is one entry in the trash, however much it holds."""
    going = {verdict.source: verdict for verdict in verdicts}
    by_top = defaultdict(list)
    for source in sorted(going):
        by_top[_top_of(source, workspace, going)].append(going[source])
    for top, group in by_top.items():
        own = going.get(top)
        if own and own.then is None:
            drafts.trash_file(top)
        elif own and own.then and is_folder(own.now) and is_folder(own.then):
            drafts.folder_mode(top, own.then.mode)
        else:
            _build(drafts, top, group)
        # From here on the journal notices a change. This notices one since the plan was made.
        is_taken = not own and os.path.lexists(top)
        for verdict in group:
            if is_taken or not _is_as_planned(verdict, top, going):
                raise FileSystemRefusal(
                    gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=verdict.path
                )


def _is_as_planned(verdict: Verdict, top: str, going: dict[str, Verdict]) -> bool:
    if verdict.now is None:
        return verdict.source != top or not os.path.lexists(top)
    if verdict.now.kind == "file":
        with suppress(Refusal):
            return digest_of(read_file(verdict.source)[0]) == verdict.now.digest
    found = entry_at(verdict.source)
    is_same = found == verdict.now or is_alike(found, verdict.now)
    return is_same and (not _leaves_as_folder(verdict) or _is_emptied(verdict.source, going))


def _build(drafts: Drafts, top: str, group: list[Verdict]) -> None:
    draft = str(drafts.anything(top))
    for verdict, entry in ((verdict, verdict.then) for verdict in group if verdict.then):
        place = Path(draft + verdict.source[len(top) :])
        place.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind == "link":
            os.symlink(entry.target, place)
        elif entry.kind == "folder":
            place.mkdir()
            _give_mode(drafts, place, verdict.source, entry)
        else:
            place.write_bytes(verdict.contents.of(entry))
            if verdict.now and verdict.now.kind == "file":
                copy_permissions(verdict.source, str(place))
            place.chmod(entry.mode)


def _give_mode(drafts: Drafts, draft: Path, folder: str, entry: RecordingEntry) -> None:
    """One that its owner may not write in could be neither filled nor moved, so it gets its mode in its place."""
    if os.name != "nt":
        draft.chmod(entry.mode | 0o700)
        if entry.mode & 0o700 != 0o700:
            drafts.modes[folder] = entry.mode
