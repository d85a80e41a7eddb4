"""Record the intent, move, append the audit line."""

import os
import secrets
from collections.abc import Container
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from sessions_app.dsh.home.audit import append_lines, own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_within
from sessions_app.lib.atomic import writing_to
from sessions_app.lib.refusals import FileSystemRefusal, Refusal, gettext_noop

from .files import kind_of, remove, sync_content, sync_folder
from .intent import (
    VERSION,
    Intent,
    Unit,
    Verb,
    beside_sessions,
    journal_path,
    make_drafts_folder,
    scratch_path,
    scratch_prefix,
    sweep,
    write_intent,
)
from .moves import Move, advance, drop_original, naming_failures, retreat


class Operation:
    """One journalled batch. Leaving the `with` block closes the journal, so tell DSH inside it."""

    def __init__(self, home: Home, verb: Verb) -> None:
        self.home = home
        self.token = secrets.token_hex(8)
        self.journal = journal_path(home, self.token)
        roots = [str(home.root), os.path.realpath(home.root)]
        self.intent = Intent(verb.name, os.path.realpath(home.trash), [], [], VERSION, roots)
        self.done: list[Unit] = []
        self.warnings: list[Refusal] = []
        self._settled = True
        self._numbers = count()
        self._drafts: set[str] = set()

    def __enter__(self) -> "Operation":
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._settled:
            return
        try:
            close(self.home, self.journal, self.intent, self.done)
            sweep(self.home, self.token)
        except (OSError, Refusal) as error:
            self.warnings.append(unfinished(error))

    @cached_property
    def _drafts_folder(self) -> Path:
        return make_drafts_folder(self.home, self.token)

    def new_draft(self) -> Path:
        """A free path for a file or folder. It is synced before it is moved, and erased if it is not."""
        draft = self._drafts_folder / str(next(self._numbers))
        self._drafts.add(str(draft))
        return draft

    def new_aside(self) -> str:
        """A free path in the trash's own folder, for content that is to be erased."""
        return scratch_path(self.home, self.token, str(next(self._numbers)))

    def run(self, units: list[Unit], leave_out: Container[str] = ()) -> dict[str, Refusal]:
        """Carry out each unit or undo it. Returns the refusals by key. The disk is synced once for all of them."""
        if not units:
            return {}
        self._sync_drafts(units)
        self._record_intent(units)
        self._settled = False
        failures = {unit.key: refusal for unit in units if (refusal := self._advance(unit, leave_out))}
        done = [unit for unit in units if unit.key not in failures]
        try:
            commit(self.home, self.intent, done)
            self.done = done
        except Refusal as refusal:
            for unit in reversed(done):
                failures[unit.key] = refusal
                self._undo(unit.moves)
        self._settled = not self.warnings
        return failures

    def erase_unjournalled(self, units: list[Unit]) -> None:
        """For a disk too full to hold the journal: erase the moves' sources, which makes room for the lines."""
        self.done += units
        for move in (move for unit in units for move in unit.moves):
            # Setting it aside keeps a half-erased entry off the list, but even a new name can need room.
            with suppress(Refusal):
                advance(move)
            with writing_to(move.source):
                remove(move.source)
                remove(move.target)
        try:
            append_lines(self.home, [unit.line for unit in units])
        except Refusal as refusal:
            self.warnings.append(refusal)

    def _advance(self, unit: Unit, leave_out: Container[str]) -> Refusal | None:
        for begun, move in enumerate(unit.moves, start=1):
            try:
                make_parents(self.home, move)
                advance(move, leave_out)
            except Refusal as refusal:
                self._undo(unit.moves[:begun])
                return refusal
        return None

    def _undo(self, moves: list[Move]) -> None:
        for move in reversed(moves):
            try:
                retreat(move)
            except Refusal as refusal:
                self.warnings.append(unfinished(refusal))
                if not move.target_is_ours:
                    # Something new stays in place, so the unit can only be finished, which recovery does.
                    return

    def _sync_drafts(self, units: list[Unit]) -> None:
        for draft in (move.source for unit in units for move in unit.moves if move.source in self._drafts):
            with writing_to(draft):
                sync_content(draft)
        if self._drafts:
            with writing_to(self._drafts_folder):
                sync_folder(str(self._drafts_folder), through_cache=True)
                sync_folder(str(self._drafts_folder.parent))

    def _record_intent(self, units: list[Unit]) -> None:
        moves = [move for unit in units for move in unit.moves]
        sessions, outside_sessions = str(self.home.sessions), beside_sessions(self.home)

        def waypoint(path: str, name: str) -> str:
            folder = outside_sessions if is_within(path, sessions) else os.path.dirname(path)
            return os.path.join(folder, f".dshadmin-{self.token}-{name}")

        for number, move in enumerate(moves):
            move.outgoing, move.incoming = waypoint(move.source, f"{number}.out"), waypoint(move.target, f"{number}.in")
        for number, unit in enumerate(units):
            unit.line["operation"] = f"{self.token}-{number}"
        self.intent.units = units
        self.intent.new_folders = sorted({folder for move in moves for folder in _missing_parents(move.target)})
        write_intent(self.journal, self.intent, scratch_prefix(self.token))


def _missing_parents(path: str) -> list[str]:
    missing: list[str] = []
    while not os.path.lexists(folder := os.path.dirname(path)) and folder != path:
        missing.insert(0, path := folder)
    return missing


def make_parents(home: Home, move: Move) -> None:
    private_folders = (home.trash, home.sessions, home.projections, home.attachments)
    with naming_failures(move.source, move.target):
        for folder in _missing_parents(move.target):
            is_private = any(is_within(move.target, str(private)) for private in private_folders)
            os.mkdir(folder, 0o700 if is_private else 0o777)


def commit(home: Home, intent: Intent, units: list[Unit]) -> None:
    paths = [path for unit in units for move in unit.moves for path in (move.target, move.source)]
    for folder in dict.fromkeys(map(os.path.dirname, paths + intent.new_folders)):
        with writing_to(folder), suppress(FileNotFoundError, NotADirectoryError):
            sync_folder(folder)
    append_lines(home, [unit.line for unit in units])


def close(home: Home, journal: Path, intent: Intent, done: list[Unit]) -> None:
    moves = [move for unit in intent.units for move in unit.moves]
    erased = [path for unit in done for path in unit.erase]
    for move in moves:
        drop_original(move)
    for path in erased:
        remove(path)
    # The deepest first, since a folder's new mode may shut out what is below it.
    for folder, mode in sorted((pair for unit in done for pair in unit.modes.items()), reverse=True):
        if kind_of(folder) == "directory":
            os.chmod(folder, mode)
    vacated = {os.path.dirname(path) for path in [*(move.source for move in moves), *erased]} - {str(own_folder(home))}
    groups = {folder for folder in vacated if is_within(folder, str(home.trash)) or is_within(folder, intent.trash)}
    for folder in sorted({*intent.new_folders, *groups, *map(os.path.dirname, groups)}, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
    journal.unlink(missing_ok=True)


def unfinished(error: Exception) -> Refusal:
    message = gettext_noop("A trash operation is not finished, and will be tried again at the next sync: %(cause)s")
    return FileSystemRefusal(message, cause=error)
