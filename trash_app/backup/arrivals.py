"""What becomes of one session of an import in this home, and the files that it arrives as."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.fold.reader import LogFile, Scan, current_log
from sessions_app.dsh.home.layout import Home, escape, slug
from sessions_app.dsh.home.tolerance import read_opening
from sessions_app.dsh.log.comparison import Comparison, Relation, compare
from sessions_app.dsh.log.folder_moves import Destination, FolderMove, read_moves, write_moves
from sessions_app.dsh.log.forks import Parting, write_fork
from sessions_app.dsh.log.titles import LogEnds, append_title, fit_title, tidy_title
from sessions_app.dsh.log.writer import intact_lines, write_log
from sessions_app.dsh.repair.diagnosis import Circumstances, Diagnosis, diagnose, diagnose_file
from sessions_app.dsh.repair.flaws import Flaw
from sessions_app.dsh.secrets.logs import LogRedactor, redacted_store
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import FileSystemRefusal, NotDeletable, Refusal, cannot_read
from trash_app.trash.disk.drafts import Drafts

from .folders import FolderMap, folder_warning
from .manifest import PackedSession
from .source import BackupSource

# DSH mends the first by itself, and the others go with the folder that a log is given.
_HARMLESS = {Flaw.TORN_TAIL, Flaw.FOREIGN_CWD, Flaw.FOREIGN_DIRECTORY}


class Fate(StrEnum):
    NEW = "new"
    FORK = "fork"  # it has diverged, and arrives beside the one that is here
    UPDATE = "update"
    HEAL = "heal"
    SAME = "same"
    OLDER = "older"
    DIVERGED = "diverged"


@dataclass
class Arrival:
    packed: PackedSession
    session_id: str  # here; a fork has one of its own
    fate: Fate = Fate.NEW
    standing: str = ""  # what is already here
    destination: Destination | None = None  # if its folder here is another than in the backup
    comparison: Comparison | None = None  # of what is here with the backup
    parting: Parting | None = None  # for a fork
    parent_directory: str = ""
    secrets: set[str] = field(default_factory=set, repr=False)  # redacted here, and still in the backup
    new_title: str = ""
    title_place: LogEnds | None = None  # where that was written
    warnings: list[str] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def is_added(self) -> bool:
        return self.fate in (Fate.NEW, Fate.FORK)

    @property
    def replaces(self) -> bool:
        return self.fate in (Fate.UPDATE, Fate.HEAL)

    @property
    def cwd(self) -> str:
        return self.destination.cwd if self.destination else self.packed.saved.cwd

    @property
    def title(self) -> str:
        title = self.new_title or self.packed.saved.title[:300]
        return mask(Redactor(self.secrets).replace(title, cut_short=True)[0] if self.secrets else title) or gettext(
            "Untitled session"
        )

    def directory(self, home: Home) -> Path:
        return home.sessions / (slug(self.cwd) if self.destination else self.packed.folder) / escape(self.session_id)


class ArrivalJudge:
    """Holds each session of a source against the home."""

    def __init__(self, home: Home, source: BackupSource, scan: Scan, folder_map: FolderMap) -> None:
        self._home, self._source, self._folder_map = home, source, folder_map
        self._present: dict[str, list[str]] = {}
        for log in scan.logs:
            self._present.setdefault(os.path.normcase(os.path.basename(log.directory)), []).append(log.directory)

    def __call__(self, packed: PackedSession, keep_both: bool) -> Arrival:
        arrival = self._judged(Arrival(packed, packed.saved.session_id))
        # A fork that an earlier import made stands for the backup's line from then on.
        while arrival.fate == Fate.DIVERGED:
            fork = self._judged(_fork_of(arrival, self._source))
            if fork.fate == Fate.FORK and not keep_both:
                break
            arrival = fork
        return arrival

    def _judged(self, arrival: Arrival) -> Arrival:
        packed = arrival.packed
        folders = self._present.get(os.path.normcase(escape(arrival.session_id)), [])
        if not folders:
            self._choose_folder(arrival)
            target = arrival.directory(self._home) if packed.logs else self._home.projection_file(arrival.session_id)
            folders = [str(target)] if os.path.lexists(target) else []
        if folders:
            arrival.standing, arrival.destination, arrival.warnings = folders[0], None, []
            try:
                self._compare(arrival)
            except OSError as error:
                arrival.fate, arrival.refusal = Fate.UPDATE, cannot_read(error.filename or folders[0], error.strerror)
        if arrival.replaces and len(folders) > 1:
            arrival.refusal = NotDeletable(gettext_noop("Another session has the same id. The doctor shows where."))
        needs_rewriting = arrival.destination or arrival.secrets or arrival.parting
        if needs_rewriting and (arrival.replaces or arrival.parting) and not self._can_rewrite(packed):
            arrival.refusal = Refusal(
                gettext_noop(
                    "The incoming log would have to be rewritten to fit here, but it is damaged or in a newer format."
                )
            )
        return arrival

    def _can_rewrite(self, packed: PackedSession) -> bool:
        return not packed.is_too_new and self._source.can_be_copied(packed)

    def _choose_folder(self, arrival: Arrival) -> None:
        """For a session that the home lacks, with what DSH will make of it."""
        packed, warnings = arrival.packed, []
        destination = arrival.destination or self._folder_map.destination(packed.saved.cwd)
        if packed.is_too_new:
            warnings.append(
                gettext("The log is in a newer format, so it keeps its folder, and an older DSH will not list it.")
            )
        elif destination and not self._source.can_be_copied(packed):
            warnings.append(
                gettext("The log is damaged, so it keeps its folder. Repair it after the import, then move it.")
            )
        else:
            arrival.destination = destination
        if packed.logs:
            arrival.warnings = [*warnings, *filter(None, [folder_warning(arrival.cwd)])]

    def _compare(self, arrival: Arrival) -> None:
        packed = arrival.packed
        if not packed.logs or _has_the_same_bytes(arrival.standing, packed):
            arrival.fate = Fate.SAME
            return
        logs = [self._source.lines(packed.logs[name]) for _, name in packed.generations]
        here, there = arrival.comparison = compare(arrival.standing, logs)
        arrival.secrets |= here.redacted
        log = current_log(arrival.standing)
        arrival.fate = self._fate(arrival, arrival.comparison, log)
        if arrival.replaces or arrival.fate == Fate.DIVERGED:
            arrival.destination = self._folder_here(arrival, log)
        if arrival.replaces and here.last_rename and here.last_rename > (there.last_rename or (0, "")):
            arrival.new_title = here.last_rename[1]

    def _fate(self, arrival: Arrival, comparison: Comparison, log: LogFile | None) -> Fate:
        if comparison.relation == Relation.AHEAD:
            return Fate.OLDER
        if comparison.relation == Relation.DIVERGED:
            return Fate.DIVERGED
        (here, there), given = comparison, Circumstances(arrival.session_id)
        is_sound_here = log is not None and _is_sound(diagnose(log, given))
        version, name = arrival.packed.generations[-1]
        with self._source.open(arrival.packed.logs[name]) as stream:
            is_sound_there = _is_sound(diagnose_file(stream, self._source.compressed, version, given))
        is_sounder = (is_sound_there and not is_sound_here) or (here.is_damaged and not there.is_damaged)
        if comparison.relation == Relation.SAME:
            was_cut_short = self._source.restores_bookkeeping and there.own_other_events and not here.own_other_events
            return Fate.HEAL if is_sounder or was_cut_short else Fate.SAME
        if is_sound_here and not is_sound_there:
            arrival.warnings.append(
                gettext("The incoming log goes further, but is damaged. Repair it after the import.")
            )
        return Fate.HEAL if is_sounder else Fate.UPDATE

    def _folder_here(self, arrival: Arrival, log: LogFile | None) -> Destination | None:
        """A session stays in the folder that it has here. One that no longer says which goes by the backup."""
        there = arrival.packed.saved.cwd
        known = [_stated_cwd(log), *(move.new for move in reversed(read_moves(arrival.standing)))]
        here = next((cwd for cwd in known if cwd and slug(cwd) == Path(arrival.standing).parent.name), None)
        if here is None:
            return self._folder_map.destination(there)
        return None if here == there else Destination(FolderMove(there, here, self._folder_map.time), here)


def _is_sound(diagnosis: Diagnosis) -> bool:
    return _HARMLESS.issuperset(diagnosis.flaws)


def _stated_cwd(log: LogFile | None) -> str:
    if log:
        with suppress(ValueError), open(log.path, "rb") as file:
            return str(read_opening(file, log.compressed).fields.get("cwd") or "")
    return ""


def _has_the_same_bytes(directory: str, packed: PackedSession) -> bool:
    """So that importing into an unchanged home decodes nothing."""
    for name, file in packed.logs.items():
        if not os.path.isfile(path := os.path.join(directory, name)) or os.path.getsize(path) != file.size:
            return False
        with open(path, "rb") as log:
            if hashlib.file_digest(log, "sha256").hexdigest() != file.sha256:
                return False
    return (current := current_log(directory)) is not None and current.name in packed.logs


def _fork_of(diverged: Arrival, source: BackupSource) -> Arrival:
    """Its id follows from where the two part, so the next backup of the same line finds it."""
    time = (diverged.comparison and diverged.comparison.second.parts_at) or 0
    digest = hashlib.sha256(ascii((diverged.session_id, time)).encode()).hexdigest()
    fork = replace(
        diverged, session_id=f"session-{digest[:32]}", fate=Fate.FORK, standing="", secrets={*diverged.secrets}
    )
    fork.parting, fork.parent_directory = Parting(diverged.session_id, time), diverged.standing
    fork.new_title = fit_title(tidy_title(source.fork_title(diverged.title)))
    return fork


def write_logs(source: BackupSource, arrival: Arrival, folder: Path) -> None:
    """Into a draft of the session's folder."""
    folder.mkdir(mode=0o700, exist_ok=True)
    packed, destination = arrival.packed, arrival.destination
    for name, file in packed.logs.items():
        source.extract(file, folder / name)
        if destination:
            _rewrite(folder / name, destination.copy_log)
        if arrival.secrets:
            _rewrite(folder / name, partial(_redact, Redactor(arrival.secrets)))
    if arrival.parting:
        _make_fork(arrival, arrival.parting, folder)
    if arrival.new_title:
        # A log with a cut-off end takes no further event, and keeps the backup's title.
        with suppress(Refusal):
            arrival.title_place = append_title(folder, arrival.new_title)
    write_moves(folder, packed.saved.moves + ([destination.move] if destination else []))


def _rewrite(log: Path, copy: Callable[[Path, Path], None]) -> None:
    original = log.rename(log.with_name(f"original-{log.name}"))
    copy(original, log)
    original.unlink()


def _redact(redactor: Redactor, source: Path, target: Path) -> None:
    write_log(target, LogRedactor(redactor).redact(intact_lines(source)))


def _make_fork(arrival: Arrival, parting: Parting, folder: Path) -> None:
    """Of the newest generation that has diverged: an older DSH may have gone on in its own."""
    found = arrival.packed.generations
    diverged = [each for each in found if compare(folder / each.name, arrival.parent_directory).first.own_messages]
    chosen = (diverged or found)[-1]
    for other in set(found) - {chosen}:
        (folder / other.name).unlink()
    fork = partial(write_fork, version=chosen.version, session_id=arrival.session_id, parting=parting)
    _rewrite(folder / chosen.name, fork)


def write_record(source: BackupSource, arrival: Arrival, draft: Path) -> None:
    if record := arrival.packed.record:
        source.extract(record, draft)
        if arrival.destination and (moved := arrival.destination.record(draft.read_bytes())):
            draft.write_bytes(moved)
        if arrival.secrets:
            draft.write_bytes(redacted_store(draft, Redactor(arrival.secrets), has_met_secret=True)[0])


def write_replacement(home: Home, source: BackupSource, arrival: Arrival, drafts: Drafts) -> None:
    is_in_place = str(arrival.directory(home)) == arrival.standing
    folder = drafts.session(arrival.session_id, arrival.standing, None if is_in_place else arrival.cwd)
    write_logs(source, arrival, folder)
    # Only now is DSH kept out, and only now is there the very log that would take this one's place.
    here, _ = compare(arrival.standing, folder)
    if here.own_messages or here.redacted:
        raise FileSystemRefusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=arrival.standing)
    if arrival.packed.record and not arrival.parting:
        write_record(source, arrival, drafts.record(arrival.session_id))
