"""A compaction is a start, a summary, a message that replaces what was summarised, and an end, all in one turn."""

from .flaws import Flaw
from .ledger import Json, Ledger, Row, part
from .surface import Surface
from .turns import Turns

_IDENTITY = ("compactionId", "sourceCommandId")
_UNFINISHED = "dshadmin repair: this compaction was not finished"


def _identity(data: Json) -> Json:
    return {key: data[key] for key in _IDENTITY if key in data}


class Compactions:
    def __init__(self, ledger: Ledger, turns: Turns, surface: Surface) -> None:
        self._ledger, self._turns, self._surface = ledger, turns, surface
        self._open: Json | None = None
        self._is_summarised = False
        turns.before_turn_boundary.append(self._cross_boundary)

    def start(self, row: Row) -> None:
        self._confirm_doubt()
        self._ledger.note(Flaw.COMPACTION, self._open is not None)
        self._abandon()
        self._open, self._is_summarised = _identity(row.data), False
        self._keep_in_turn(row)

    def summarise(self, row: Row) -> None:
        self._enter(row.data)
        if self._is_summarised:
            self._ledger.drop(row, Flaw.COMPACTION)
        else:
            self._is_summarised = self.shadow(row)

    def shadow(self, row: Row) -> bool:
        """For a summary, and for the note that a result was shortened. Returns whether it could be kept."""
        data, ledger = row.data, self._ledger
        ends, written = part(data, "shadowedRange"), data.get("shadowedSeqs")
        written = written if isinstance(written, list) else []
        if not (span := self._surface.span(ends.get("start"), ends.get("end"), written)):
            ledger.drop(row, Flaw.REFERENCE)
            return False
        ledger.note(Flaw.REFERENCE, list(map(ledger.new_seq, written)) != span)
        row.put(data, "shadowedRange", ends | {"start": span[0], "end": span[-1]})
        row.put(data, "shadowedSeqs", span)
        self._surface.announced[ledger.keep(row) + 1] = span
        return True

    def admit(self, row: Row) -> None:
        """A replacing message that stands for a summary needs its compaction."""
        source = row.message["source"]
        if source["kind"] == "compact-checkpoint" or (source["kind"], source.get("plugin")) == ("plugin", "compact"):
            self._enter(source)

    def end(self, row: Row) -> None:
        self._confirm_doubt()
        if self._open != _identity(row.data):
            self._ledger.drop(row, Flaw.COMPACTION)
            return
        if not self._is_summarised and "error" not in row.data:
            self._ledger.note(Flaw.COMPACTION, row.put(row.data, "error", _UNFINISHED))
        self._open = None
        self._keep_in_turn(row)

    def note_resume(self) -> None:
        """A resume excuses a compaction that a crash left open."""
        self._open = None
        self._ledger.doubts.pop(Flaw.COMPACTION, None)

    def _enter(self, data: Json) -> None:
        is_unnamed = self._open is not None and "compactionId" not in self._open
        if self._open != _identity(data) and not is_unnamed:
            self._ledger.note(Flaw.COMPACTION)
            identity = _identity(data) or {"compactionId": self._ledger.new_id()}
            self.start(self._ledger.make_up("compaction/start", identity))

    def _cross_boundary(self) -> None:
        if self._open is not None:
            self._ledger.doubts.setdefault(Flaw.COMPACTION, self._ledger.line_number)
            self._abandon()

    def _confirm_doubt(self) -> None:
        self._ledger.note(Flaw.COMPACTION, Flaw.COMPACTION in self._ledger.doubts)

    def _abandon(self) -> None:
        if self._open is not None:
            error = {} if self._is_summarised else {"error": _UNFINISHED}
            self._ledger.add("compaction/end", self._open | {"turn": self._turn} | error)
            self._open = None

    @property
    def _turn(self) -> int | None:
        return self._turns.turn.number if self._turns.turn else None

    def _keep_in_turn(self, row: Row) -> None:
        self._ledger.note(Flaw.COMPACTION, row.put(row.data, "turn", self._turn))
        self._ledger.keep(row)
