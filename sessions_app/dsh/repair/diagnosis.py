"""Say what DSH will do with a log, and write one that it will open."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from sessions_app.dsh.fold.reader import LogFile
from sessions_app.dsh.home.paths import is_local
from sessions_app.dsh.home.presets import DEFAULT, Presets
from sessions_app.dsh.home.tolerance import read_opening
from sessions_app.dsh.log.events import LATEST_FORMAT
from sessions_app.dsh.log.frames import Lines, read_lines
from sessions_app.dsh.log.writer import write_log

from .flaws import Flaw, Outlook
from .images import Images, flaw_of_image
from .ledger import Ledger, Row
from .rows import Framing, Garbled, Repeat, Seed, decode_row, framing_of, last_mark, read_rows, seed_of_fork
from .rules import Rules
from .shapes import Json, is_count, is_name

# Raise this when a rule changes, so that stored results are made again.
RULES_VERSION = 6
# Where no turn ends after one of these, DSH takes it for the start of an unfinished write.
_BREAKS = (Flaw.BAD_LINE, Flaw.BAD_ENVELOPE, Flaw.GAP, Flaw.REPEATED, Flaw.TWO_WRITERS)
_UNREAD = (Flaw.BAD_FRAME, Flaw.BAD_LINE, Flaw.LONG_LINE)
_TEXT_KEYS = ("cwd", "parentSession", "agentPreset")


@dataclass(frozen=True)
class Circumstances:
    """What a log cannot know of itself."""

    session_id: str
    cwd: str = ""  # for a log that names no usable one
    created_at: int = 0  # for a log that has lost its own
    is_orphan: bool = False
    attachments: Path | None = None  # where images are looked for; without it they are only listed
    presets: Presets | None = None  # likewise for the preset
    sessions: Path | None = None  # where the logs of its subagents are looked for


@dataclass
class Diagnosis:
    outlook: Outlook
    flaws: dict[Flaw, int]  # each with the line where it first shows
    images: list[str] = field(default_factory=list)  # what the log claims of those that the model is still sent
    preset: str = ""
    # Of the mended log:
    version: int = LATEST_FORMAT
    header: Json = field(default_factory=dict)
    events: int = 0
    messages: int = 0
    inherited_events: int = 0


def diagnose(log: LogFile, given: Circumstances) -> Diagnosis:
    try:
        with open(log.path, "rb") as file:
            return diagnose_file(file, log.compressed, log.version, given)
    except OSError:
        return Diagnosis(Outlook.UNKNOWN, {Flaw.UNREADABLE: 0})


def diagnose_file(file: BinaryIO, compressed: bool, named_version: int, given: Circumstances) -> Diagnosis:
    first = next(_lines(file, compressed), b"")
    stated = row.event.get("version") if (row := decode_row(first)) and row.type == "session" else None
    versions = list(dict.fromkeys([named_version, *([stated] if is_count(stated) else [])]))
    if max(versions) > LATEST_FORMAT:
        return Diagnosis(Outlook.UNKNOWN, {Flaw.FUTURE_VERSION: 1})
    # When the name and the header disagree, the events decide.
    diagnoses = [Replay(file, compressed, version, given).run() for version in versions]
    best = min(diagnoses, key=lambda each: len(each.flaws.keys() - {Flaw.BAD_HEADER}))
    if given.attachments and any(flaw_of_image(given.attachments, claim) for claim in best.images):
        best = replace(Replay(file, compressed, best.version, given, best.images).run(), images=best.images)
    if len(versions) > 1:
        best.flaws, best.outlook = {Flaw.WRONG_VERSION: 1} | best.flaws, Outlook.REFUSES
    return best


def write_mended(log: LogFile, given: Circumstances, diagnosis: Diagnosis, target: Path) -> None:
    """`diagnosis` is that of the same log in the same circumstances."""
    with open(log.path, "rb") as file:
        write_log(target, mended_lines(file, log.compressed, given, diagnosis))


def mended_lines(file: BinaryIO, compressed: bool, given: Circumstances, diagnosis: Diagnosis) -> Iterator[bytes]:
    rows = Replay(file, compressed, diagnosis.version, given, diagnosis.images).rows()
    header = next(rows)
    if "seedLength" in header.event:
        header.put(header.event, "seedLength", diagnosis.inherited_events)
    return (row.encoded() for row in chain([header], rows))


class Replay:
    def __init__(
        self, file: BinaryIO, compressed: bool, version: int, given: Circumstances, images: Collection[str] = ()
    ) -> None:
        self._file, self._compressed, self._ledger = file, compressed, Ledger(version)
        self._framing = framing_of(file) if compressed else Framing.WHOLE
        self._has_turn_ended_since_flaw = False
        self._note_packing()
        found = decode_row(next(_lines(file, compressed), b""))
        self._has_header = found is not None and found.type == "session"
        own = found.event if found and self._has_header else {}
        may_be_seeded = version >= 2 and own.get("isSeeded") is not False
        seed = _find_seed(file, compressed, own) if may_be_seeded else Seed()
        self._ledger.note(Flaw.LOST_SEED_MARK, seed.lacks_mark)
        self._header = _mend_header(self._ledger, found if self._has_header else None, given, seed.end > 0)
        seed = seed._replace(end=self._header.event.get("seedLength", seed.end))
        self._images, self._presets = Images(self._ledger, given.attachments, images), given.presets
        self._rules = Rules(self._ledger, self._header.event, seed, self._images, given.sessions)

    def rows(self) -> Iterator[Row]:
        """The mended log, header first."""
        yield self._header
        ledger, is_header_next = self._ledger, self._has_header
        ends_unread = False
        for item in read_rows(self._file, self._compressed, self._framing, ledger.version):
            is_salvaged = isinstance(item, Row) and item.is_salvaged
            ledger.line_number += not is_salvaged
            if isinstance(item, Repeat):
                ledger.note(Flaw.REPEATED)
                self._has_turn_ended_since_flaw |= item.type == "turn/end"
            elif isinstance(item, Garbled):
                ledger.note_garbled(item.rest)
                ends_unread = True
            elif not isinstance(item, Row):
                ledger.note(item)
                ends_unread |= item in _UNREAD
            elif item.type == "session":
                ledger.note(Flaw.REPEATED, not is_header_next)
                is_header_next = False
            else:
                was_flawed = bool(ledger.flaws) or item.event.get("seq", item.seq) != item.seq
                self._rules.take(item)
                # An end that is itself malformed is not recognised as one.
                is_past_flaw = was_flawed or not ledger.flaws.keys() <= {Flaw.BAD_ENVELOPE}
                self._has_turn_ended_since_flaw |= item.type == "turn/end" and is_past_flaw and not is_salvaged
                ends_unread = False
                if self._rules.is_settled:
                    yield from ledger.rows
                    ledger.rows.clear()
        # Anywhere else, a gap in the numbers tells whether events were lost.
        if ends_unread and ledger.next_seq:
            ledger.mark_loss()
        self._rules.finish()
        self._mend_preset()
        ledger.finish()
        yield from ledger.rows

    def _mend_preset(self) -> None:
        preset = self._rules.books.preset
        if preset and self._presets and not self._presets.has(preset, self._ledger.version):
            self._ledger.note(Flaw.MISSING_PRESET)
            self._ledger.add("agent-preset/selected", {"agentPreset": "ptc" if preset == "code" else DEFAULT})

    def run(self) -> Diagnosis:
        messages = sum("surfaceOp" in row.event for row in self.rows())
        ledger, rules = self._ledger, self._rules
        if not self._has_header and not ledger.next_seq:
            return Diagnosis(Outlook.REFUSES, {Flaw.EMPTY: 0})
        if self._framing == Framing.BROKEN and Flaw.BAD_FRAME not in ledger.flaws:
            ledger.note(Flaw.RESAVED)
        return Diagnosis(
            self._outlook(),
            ledger.flaws,
            self._images.needed,
            rules.books.preset,
            ledger.version,
            self._header.event,
            ledger.next_seq,
            messages,
            rules.inherited_events,
        )

    def _note_packing(self) -> None:
        self._file.seek(0)
        try:
            opening = read_opening(self._file, self._compressed)
        except ValueError:
            return
        self._ledger.note(Flaw.RESAVED, opening.resaved and opening.session_id is not None)

    def _outlook(self) -> Outlook:
        flaws = [flaw for flaw in self._ledger.flaws if flaw != Flaw.TORN_TAIL]
        if not flaws:
            return Outlook.REPAIRS if self._ledger.flaws else Outlook.OPENS
        is_headless = set(flaws) <= {Flaw.NO_SYSTEM_HEAD, Flaw.QUEUE}
        if is_headless and flaws[0] == Flaw.NO_SYSTEM_HEAD and not self._rules.surface.has_own_system_message:
            return Outlook.OPENS_ONCE
        if flaws[0] == Flaw.BAD_FRAME and self._framing == Framing.CUT_SHORT:
            return Outlook.TRUNCATES if self._seems_cut_at_first_damage() else Outlook.REFUSES
        is_lenient = not self._compressed or (self._ledger.version < 4 and Flaw.BAD_FRAME not in flaws)
        # In formats 0 and 1 it is the conversion that looks at an envelope, and that forgives nothing.
        is_lenient &= flaws[0] != Flaw.BAD_ENVELOPE or self._ledger.version >= 2
        if flaws[0] in _BREAKS and is_lenient and not self._has_turn_ended_since_flaw:
            return Outlook.TRUNCATES
        return Outlook.UNKNOWN if flaws == [Flaw.LONG_LINE] else Outlook.REFUSES

    def _seems_cut_at_first_damage(self) -> bool:
        damage = next(piece for piece in read_lines(self._file, True) if not isinstance(piece, Lines))
        return framing_of(self._file, damage.offset, frames=1) == Framing.CUT_SHORT


def _lines(file: BinaryIO, compressed: bool) -> Iterator[bytes]:
    return (line for piece in read_lines(file, compressed) if isinstance(piece, Lines) for line in piece.lines)


def _find_seed(file: BinaryIO, compressed: bool, header: Json) -> Seed:
    marked_end = last_mark(_lines(file, compressed))
    if header.get("isSeeded") is True and is_count(created_at := header.get("createdAt")):
        return seed_of_fork(_lines(file, compressed), created_at, marked_end)
    return Seed(marked_end)


def _mend_header(ledger: Ledger, row: Row | None, given: Circumstances, has_seed_mark: bool) -> Row:
    if row is None:
        ledger.note(Flaw.NO_HEADER)
        row = Row({"type": "session", "version": ledger.version} | ({"cwd": given.cwd} if given.cwd else {}))
        _complete(ledger.version, row, given, has_seed_mark)
        return row
    header = row.event
    if row.put(header, "version", ledger.version):
        ledger.note(Flaw.BAD_HEADER)
    ledger.note(Flaw.BAD_HEADER, _complete(ledger.version, row, given, has_seed_mark))
    if "cwd" in header and not is_local(header["cwd"]):
        ledger.note(Flaw.FOREIGN_CWD)
        row.put(header, "cwd", given.cwd or header["cwd"])
    if given.is_orphan:
        ledger.note(Flaw.ORPHAN)
        # A seeded log keeps its parent, as a fork does.
        is_seeded = header.get("isSeeded") or "seedLength" in header
        row.remove(header, "origin", *(() if is_seeded else ("parentSession",)))
        row.put(header, "delegationDepth", 0)
    return row


def _complete(version: int, row: Row, given: Circumstances, has_seed_mark: bool) -> bool:
    """Returns whether anything had to change."""
    header = row.event
    valid = {"type", "version"} | {key for key in _TEXT_KEYS if isinstance(header.get(key), str)}
    valid |= {key for key in ("createdAt", "delegationDepth") if is_count(header.get(key))}
    valid |= {"id"} if is_name(header.get("id")) else set()
    valid |= {"origin"} if header.get("origin") == "subagent" else set()
    required = {"id": given.session_id, "createdAt": given.created_at, "delegationDepth": int("origin" in valid)}
    changed = False
    if version >= 2:
        valid.add("isSeeded")
        changed = row.put(header, "isSeeded", has_seed_mark)
    elif is_count(header.get("seedLength")):
        valid.add("seedLength")
    changed |= row.remove(header, *(header.keys() - valid))
    for key, value in required.items():
        changed |= key not in valid and row.put(header, key, value)
    return changed
