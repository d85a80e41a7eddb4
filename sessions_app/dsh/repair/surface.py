"""The surface: the messages that the model is sent. Each is appended, or replaces a run of earlier ones."""

from pathlib import Path

from .flaws import Flaw
from .formats import range_keys, system_source
from .images import Pictures
from .ledger import Json, Ledger, Row, is_count, part
from .turns import Turns


class Surface:
    def __init__(self, ledger: Ledger, turns: Turns, attachments: Path | None) -> None:
        self._ledger, self._turns = ledger, turns
        self.pictures = Pictures(ledger, attachments)
        self.nodes: list[int] = []
        self.head: int | None = None  # the system prompt, which only another one may replace
        self.prompts: dict[int, None] = {}  # those of a person, in order
        self.results: dict[int, Json] = {}  # what a shortened copy of each must repeat
        self.has_own_system_message = False
        # A message that comes straight after a compaction's note must replace the run that the note names.
        self.announced: dict[int, list[int]] = {}

    def prepare(self) -> None:
        """Called before any message but a system one is placed."""
        ledger = self._ledger
        if self.nodes:
            return
        if ledger.version < 3:
            # The conversion puts the system prompt into the first step, so there must have been one.
            if not self._turns.steps_so_far:
                self._turns.enter_step()
            return
        ledger.note(Flaw.NO_SYSTEM_HEAD)
        self._turns.enter_step()
        head = {"id": ledger.new_id(), "role": "system", "source": system_source(ledger.version), "content": []}
        self.append(ledger.make_up("system/message", self._turns.here | {"message": head}, surfaceOp="append"))

    def take_system_message(self, row: Row) -> None:
        self.has_own_system_message = True
        self._turns.place(row)
        if not row.replaces:
            self.append(row)
        elif span := self.span_replaced_by(row, may_hold_head=True):
            self.replace(row, span)
        elif self.head is not None:
            self.replace(row, [self.head])
        else:
            self.append(row)

    def append(self, row: Row) -> int:
        self._ledger.note(Flaw.REFERENCE, row.put(row.event, "surfaceOp", "append"))
        if row.type != "assistant/message" and "sourceEventSeqs" in row.event:
            self._cite(row, [])
        seq = self._keep(row)
        if row.type == "system/message" and not self.nodes:
            self.head = seq
        self.nodes.append(seq)
        return seq

    def replace(self, row: Row, span: list[int]) -> None:
        first, last = range_keys(self._ledger.version)
        operation = {"op": "replace", first: span[0], last: span[-1]}
        self._ledger.note(Flaw.BAD_FIELD, row.event["surfaceOp"].keys() != operation.keys())
        row.put(row.event, "surfaceOp", operation)
        self._cite(row, span)
        start = self.nodes.index(span[0])
        self.nodes[start : start + len(span)] = [seq := self._keep(row)]
        self.head = seq if self.head in span else self.head
        self.pictures.forget(span)

    def span_replaced_by(self, row: Row, may_hold_head: bool = False) -> list[int]:
        first, last = (row.event["surfaceOp"].get(key) for key in range_keys(self._ledger.version))
        span = self.span(first, last, self.sources_of(row) or [], may_hold_head)
        announced = self.announced.pop(self._ledger.next_seq, span)
        self._ledger.note(Flaw.REFERENCE, announced != span)
        return announced

    def span(self, first: object, last: object, members: list[object], may_hold_head: bool = False) -> list[int]:
        """The run that the original's numbers name. If its ends are lost, the one that covers what is left of it."""
        ends = [self._ledger.new_seq(first), self._ledger.new_seq(last)]
        places = [self.nodes.index(end) for end in ends if end in self.nodes]
        span = self.nodes[places[0] : places[1] + 1] if len(places) == 2 else []
        is_whole = bool(span) and (self.head not in span or (may_hold_head and len(span) == 1))
        self._ledger.note(Flaw.REFERENCE, not is_whole)
        if not is_whole:
            left = {*ends, *map(self._ledger.new_seq, members)} - {self.head}
            places = [place for place, seq in enumerate(self.nodes) if seq in left]
        if not places:
            return []
        start, stop = places[0], places[-1] + 1
        if self._ledger.flaws and stop - start > 1:
            # A result that was made up must go wherever its call goes.
            while self.nodes[start] in self.results and start > 0:
                start -= 1
            while stop < len(self.nodes) and self.nodes[stop] in self.results:
                stop += 1
        return self.nodes[start:stop]

    def sources_of(self, row: Row) -> list[object] | None:
        """`sourceEventSeqs` with its ranges written out. None unless they are distinct earlier events."""
        written = row.event.get("sourceEventSeqs")
        found: list[object] = []
        if not isinstance(written, list):
            return None
        for entry in written:
            first, last = entry if isinstance(entry, list) and len(entry) == 2 else (entry, entry)
            if not (is_count(first) and is_count(last) and first <= last < row.seq):
                return None
            # A damaged range could name more events than there is memory for.
            if len(found) + last - first > 2 * self._ledger.next_seq + 1000:
                return None
            found += range(first, last + 1)
        return found if len(set(found)) == len(found) else None

    def _cite(self, row: Row, span: list[int]) -> None:
        written = self.sources_of(row) or []
        kept = [seq for seq in map(self._ledger.new_seq, written) if seq is not None]
        cited = list(dict.fromkeys([*kept, *span]))
        self._ledger.note(Flaw.REFERENCE, not written or not len(written) == len(kept) == len(cited))
        if not cited:
            row.remove(row.event, "sourceEventSeqs")
        elif cited != written:
            row.put(row.event, "sourceEventSeqs", cited)

    def _keep(self, row: Row) -> int:
        images = self.pictures.mend(row)
        seq = self._ledger.keep(row)
        self.pictures.record(seq, images)
        message = row.message
        if row.type == "tool/result":
            self.results[seq] = {"turn": row.data.get("turn"), "step": row.data.get("step"), "id": message["id"]}
        elif row.type == "user/message" and part(message, "source").get("kind") == "user":
            self.prompts[seq] = None
        return seq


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
