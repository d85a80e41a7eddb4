"""What one session needs, from its folder as it is now."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from django.db.models import Count, Q
from django.utils.translation import gettext_noop

from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.home.layout import Home, escape, slug
from sessions_app.dsh.home.paths import is_local
from sessions_app.dsh.home.presets import Presets
from sessions_app.dsh.log import events
from sessions_app.dsh.log.frames import COMPRESSED_SUFFIX, PLAIN_SUFFIX, is_compressed, whole_lines
from sessions_app.dsh.log.generations import generations, log_name
from sessions_app.dsh.log.writer import encode, write_log
from sessions_app.dsh.repair.diagnosis import Circumstances, Diagnosis, diagnose, write_mended
from sessions_app.dsh.repair.flaws import WORDINGS, Flaw
from sessions_app.lib.refusals import PathOccupied, Refusal, Unreadable, Unsupported, cannot_read
from sessions_app.models import Projection, Session
from trash_app.mending.cache_record import cut_down_record
from trash_app.trash.change import Change
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.guards import session_directory

_WITHOUT_WORKSPACE = frozenset({Flaw.NO_HEADER, Flaw.FOREIGN_CWD})


class NeedsWorkspace(Refusal):
    """The person must say which folder the session belongs to."""


@dataclass(frozen=True)
class Treatment:
    directory: Path
    log: LogFile
    given: Circumstances
    diagnosis: Diagnosis
    compressed: bool  # as the home's logs are
    repacks: bool

    @property
    def cwd(self) -> str:
        return str(self.diagnosis.header.get("cwd", ""))

    @property
    def gets_workspace(self) -> bool:
        return not _WITHOUT_WORKSPACE.isdisjoint(self.diagnosis.flaws)

    @property
    def moves(self) -> bool:
        proper = os.path.join(slug(self.cwd), escape(self.given.session_id))
        return os.path.normcase(os.path.join(*self.directory.parts[-2:])) != os.path.normcase(proper)

    @property
    def outline(self) -> tuple[object, ...]:
        """All that a preview tells of it. An unfinished write comes and goes while DSH has the session open."""
        return sorted(map(str, self.diagnosis.flaws.keys() - {Flaw.TORN_TAIL})), self.cwd, self.moves, self.repacks

    @property
    def is_current(self) -> bool:
        return current_log(str(self.directory)) == self.log

    def write(self, drafts: Drafts, home: Home, folder: Path) -> None:
        version, header = self.diagnosis.version, self.diagnosis.header
        for older, name in generations(os.listdir(self.directory)):
            if older < min(version, self.log.version):
                self._carry_over(self.directory / name, folder / log_name(older, self.compressed))
        write_mended(self.log, self.given, self.diagnosis, folder / log_name(version, self.compressed))
        self._require_sound(folder)
        # From its first event on, DSH reads the title again.
        identity = {key: header[key] for key in ("cwd", "createdAt") if key in header}
        cut_down_record(drafts, home, self.given.session_id, {"seq": 0}, **identity)
        drafts.details["flaws"] = list(map(str, self.diagnosis.flaws))

    def _require_sound(self, folder: Path) -> None:
        """The new log is judged like any other, before it takes the old one's place."""
        written = current_log(str(folder))
        if written is None or diagnose(written, replace(self.given, is_orphan=False)).flaws:
            message = gettext_noop("DSH would refuse %(path)s even after a repair, so it is left as it is.")
            raise Unsupported(message, path=self.log.path)

    def _carry_over(self, source: Path, target: Path) -> None:
        if source.name == target.name and not self.gets_workspace:
            shutil.copy2(source, target)
        elif not target.exists():
            write_log(target, map(self._in_workspace, whole_lines(str(source))))

    def _in_workspace(self, line: bytes) -> bytes:
        is_header = self.gets_workspace and line.startswith(b'{"type":"session",') and line.rstrip().endswith(b"}")
        return encode(events.parse(line) | {"cwd": self.cwd}) if is_header else line


@dataclass(frozen=True)
class RepairContext:
    """What the sessions of one repair have in common."""

    change: Change
    presets: Presets
    compressed: bool
    cwd: str  # as typed, for those whose workspace is not known
    overrides_workspace: bool  # it was typed for one session in particular


def writes_compressed_logs() -> bool:
    """DSH's setting is not recorded, so the commoner kind stands for it."""
    plain, packed = (Count("pk", filter=Q(log_path__endswith=suffix)) for suffix in (PLAIN_SUFFIX, COMPRESSED_SUFFIX))
    counts = Session.objects.aggregate(plain=plain, packed=packed)
    return bool(counts["packed"] >= counts["plain"])


def prescribe(batch: RepairContext, session: Session) -> Treatment | None:
    """None for a session that is sound. Raises a refusal for one that cannot be helped."""
    if not session.directory:
        return None
    change, compressed = batch.change, batch.compressed
    directory = Path(session_directory(change.bounds, session.directory))
    try:
        log, names = current_log(str(directory)), [name for _, name in generations(os.listdir(directory))]
    except OSError as error:
        raise cannot_read(directory, error.strerror) from error
    if log is None:
        return None
    has_parent = Session.with_trashed.filter(session_id=session.parent_session).exists
    given = Circumstances(
        session.session_id,
        is_orphan=session.kind == Session.SUBAGENT and not has_parent(),
        attachments=change.home.attachments,
        presets=batch.presets,
        sessions=change.home.sessions,
    )
    diagnosis = diagnose(log, given)
    _require_curable(diagnosis, log)
    if not _WITHOUT_WORKSPACE.isdisjoint(diagnosis.flaws) or Flaw.BAD_HEADER in diagnosis.flaws:
        given = _with_lost_details(given, session, directory, batch, diagnosis)
        diagnosis = diagnose(log, given)
    repacks = any(is_compressed(name) != compressed for name in names)
    treatment = Treatment(directory, log, given, diagnosis, compressed, repacks)
    if not (diagnosis.flaws.keys() - {Flaw.TORN_TAIL} or treatment.moves or repacks):
        return None
    if session.shares_id:
        raise PathOccupied(gettext_noop("Another folder holds the same session. Move one of them to the trash first."))
    return treatment


def _require_curable(diagnosis: Diagnosis, log: LogFile) -> None:
    if Flaw.FUTURE_VERSION in diagnosis.flaws:
        raise Unsupported(WORDINGS[Flaw.FUTURE_VERSION].cause)
    if Flaw.UNREADABLE in diagnosis.flaws:
        raise Unreadable(WORDINGS[Flaw.UNREADABLE].cause)
    if Flaw.EMPTY in diagnosis.flaws:
        message = gettext_noop("Nothing can be recovered from %(path)s. Restore it from a backup, or trash it.")
        raise Unreadable(message, path=log.path)


def _with_lost_details(
    given: Circumstances, session: Session, directory: Path, batch: RepairContext, diagnosis: Diagnosis
) -> Circumstances:
    record = Projection.objects.filter(session_id=session.session_id).first()
    created_at = (record and record.created_at) or session.first_message_time
    is_lost = Flaw.NO_HEADER in diagnosis.flaws
    known = _workspace_by_folder(directory, record.cwd if record else "") if is_lost else ""
    known = known if is_local(known) else ""
    cwd = (batch.cwd or known) if batch.overrides_workspace else (known or batch.cwd)
    if not cwd and not _WITHOUT_WORKSPACE.isdisjoint(diagnosis.flaws):
        raise NeedsWorkspace(
            gettext_noop("The log names no workspace on this system. Say which folder the session belongs to (cwd).")
        )
    return replace(given, cwd=cwd, created_at=created_at)


def _workspace_by_folder(directory: Path, recorded: str) -> str:
    """Several paths share one folder name, so a neighbour's counts only if the neighbours agree."""
    if recorded and slug(recorded) == directory.parent.name:
        return recorded
    neighbours = Session.objects.filter(directory__startswith=f"{directory.parent}{os.sep}").exclude(cwd="")
    paths = {cwd for cwd in neighbours.values_list("cwd", flat=True) if slug(cwd) == directory.parent.name}
    return paths.pop() if len(paths) == 1 else ""
