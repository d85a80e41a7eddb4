"""The surface: the messages that the model is sent. Each is appended, or replaces a run of earlier ones.

A compaction is a start, a summary, a message that replaces what was summarised, and an end, all in one turn.
"""

from collections.abc import Sequence

from sessions_app.dsh.log.vocabulary import PROMPT, REPLY, RESULT

from .fields import body_of, sources_of
from .flaws import Flaw
from .formats import SYSTEM, range_keys, system_source
from .images import Images
from .ledger import Ledger, Row
from .messages import is_strict
from .shapes import Json, part, without
from .turns import Turns


class Surface:
    def __init__(self, ledger: Ledger, turns: Turns, images: Images) -> None:
        self._ledger, self._turns, self._images = ledger, turns, images
        self.nodes: list[int] = []
        self.head: int | None = None  # the system prompt, which only another one may replace
        self.prompts: dict[int, None] = {}  # those of a person, in order
        self.has_own_system_message = False
        # A message that comes straight after a compaction's note must replace the run that the note names.
        self.announced: dict[int, list[int]] = {}
        self._results: dict[int, Json] = {}  # what a shortened copy of each must repeat
        self._doubts: dict[int, list[Flaw]] = {}

    def finish(self) -> None:
        for flaws in self._doubts.values():
            for flaw in flaws:
                self._ledger.note(flaw)

    def mend_operation(self, row: Row) -> None:
        """A message that has lost its operation still replaces the messages that it names as its sources."""
        operation = row.event.get("surfaceOp")
        if operation != "append" and not isinstance(operation, dict):
            cited = map(self._ledger.new_seq, sources_of(self._ledger, row) or [])
            replaces = self._ledger.next_seq in self.announced or any(seq in self.nodes for seq in cited)
            flaw = Flaw.BAD_FIELD if replaces else Flaw.UNPLACED
            self._ledger.note(flaw, row.put(row.event, "surfaceOp", {} if replaces else "append"))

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
        self.append(ledger.make_up(SYSTEM, self._turns.here | {"message": head}, surfaceOp="append"))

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

    def place(self, row: Row) -> None:
        if row.replaces and (span := self.span_replaced_by(row)):
            self.replace(row, span)
        else:
            self.append(row)

    def append(self, row: Row) -> int:
        self._ledger.note(Flaw.OTHER_HISTORY, row.put(row.event, "surfaceOp", "append"))
        if row.type != REPLY and "sourceEventSeqs" in row.event:
            self._cite(row, [])
        seq = self._keep(row)
        if row.type == SYSTEM and not self.nodes:
            self.head = seq
        self.nodes.append(seq)
        return seq

    def replace(self, row: Row, span: list[int]) -> None:
        first, last = range_keys(self._ledger.version)
        operation, written = {"op": "replace", first: span[0], last: span[-1]}, row.event["surfaceOp"]
        is_exact = written.keys() == operation.keys() and written["op"] == "replace"
        # The conversion of formats 0 and 1 reads only the two ends.
        self._ledger.note(Flaw.BAD_FIELD, not is_exact and self._ledger.version >= 2)
        row.put(row.event, "surfaceOp", operation)
        self._cite(row, span)
        start = self.nodes.index(span[0])
        self.nodes[start : start + len(span)] = [seq := self._keep(row)]
        self.head = seq if self.head in span else self.head
        self._images.forget(span)
        for replaced in span:
            self._results.pop(replaced, None)
            self._doubts.pop(replaced, None)

    def shorten(self, row: Row) -> None:
        """A shortened copy of a result may differ from it only in its content."""
        span = self.span_replaced_by(row)
        original = self._results.get(span[0]) if len(span) == 1 else None
        if not original or not self._turns.turn:
            self._ledger.drop(row, Flaw.OTHER_HISTORY)
            return
        data = self._with_output(original, body_of(row, self._ledger.version)["content"])
        self._ledger.note(Flaw.BAD_FIELD, row.put(row.event, "data", data))
        self.replace(row, span)

    def _with_output(self, result: Json, output: list[Json]) -> Json:
        message = result["message"]
        content = output if self._ledger.version >= 4 else [message["content"][0] | {"content": output}]
        return result | {"message": message | {"content": content}}

    def span_replaced_by(self, row: Row, may_hold_head: bool = False) -> list[int]:
        first, last = (row.event["surfaceOp"].get(key) for key in range_keys(self._ledger.version))
        span = self.span(first, last, sources_of(self._ledger, row) or [], may_hold_head)
        announced = self.announced.pop(self._ledger.next_seq, span)
        self._ledger.note(Flaw.OTHER_HISTORY, announced != span)
        return announced

    def span(self, first: object, last: object, members: Sequence[object], may_hold_head: bool = False) -> list[int]:
        """The run that the original's numbers name. If its ends are lost, the one that covers what is left of it."""
        ledger = self._ledger
        ends = [ledger.new_seq(first), ledger.new_seq(last)]
        places = [self.nodes.index(end) for end in ends if end in self.nodes]
        span = self.nodes[places[0] : places[1] + 1] if len(places) == 2 else []
        listed = set(map(ledger.new_seq, members))
        protected = set() if may_hold_head and listed == {self.head} else {self.head}
        is_whole = bool(span) and (self.head not in span or (may_hold_head and len(span) == 1))
        ledger.note(Flaw.REFERENCE, not is_whole)
        if not is_whole:
            left = {*ends, *listed} - protected
            places = [place for place, seq in enumerate(self.nodes) if seq in left]
        start, stop = (places[0], places[-1] + 1) if places else (0, 0)
        if ledger.flaws and stop - start > 1:
            # A result that was made up must go wherever its call goes.
            while self.nodes[start] in self._results and start > 0:
                start -= 1
            while stop < len(self.nodes) and self.nodes[stop] in self._results:
                stop += 1
        found = self.nodes[start:stop]
        # The ends and the list of members tell the same thing twice. Either will do, but not if they disagree.
        is_certain = listed.issuperset(found) if members else is_whole and found == span
        ledger.note(Flaw.OTHER_HISTORY, not (found and is_certain))
        return found

    def _cite(self, row: Row, span: list[int]) -> None:
        written = sources_of(self._ledger, row) or []
        kept = [seq for seq in map(self._ledger.new_seq, written) if seq is not None]
        cited = list(dict.fromkeys([*kept, *span]))
        self._ledger.note(Flaw.REFERENCE, not written or not len(written) == len(kept) == len(cited))
        if not cited:
            row.remove(row.event, "sourceEventSeqs")
        elif cited != written:
            row.put(row.event, "sourceEventSeqs", cited)

    def _keep(self, row: Row) -> int:
        self._images.take(row)
        seq = self._ledger.keep(row)
        if row.doubts:
            self._doubts[seq] = row.doubts
        if row.type == RESULT:
            self._results[seq] = self._with_output(row.data, [])
        elif row.type == PROMPT and part(row.message, "source").get("kind") == "user":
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
        self.summary: list[Json] = []  # the last one
        turns.before_turn_boundary.append(self._cross_boundary)

    def start(self, row: Row) -> None:
        self._confirm_doubt()
        self._ledger.note(Flaw.COMPACTION, self._open is not None)
        self._abandon()
        self._open, self._is_summarised = _identity(row.data), False
        self._keep_in_turn(row)

    def summarise(self, row: Row) -> None:
        self._enter(row, row.data)
        if self._is_summarised:
            self._ledger.drop(row, Flaw.COMPACTION)
        else:
            self._is_summarised, self.summary = self.shadow(row), row.data["summary"]

    def shadow(self, row: Row) -> bool:
        """For a summary, and for the note that a result was shortened. Returns whether it could be kept."""
        data, ledger = row.data, self._ledger
        ends, written = part(data, "shadowedRange"), data.get("shadowedSeqs")
        written = written if isinstance(written, list) else []
        if not (span := self._surface.span(ends.get("start"), ends.get("end"), written)):
            ledger.drop(row, Flaw.REFERENCE)
            return False
        ledger.note(Flaw.REFERENCE, list(map(ledger.new_seq, written)) != span)
        others = without(ends, "start", "end")
        ledger.note(Flaw.BAD_FIELD, bool(others) and is_strict(ledger.version))
        others = {} if is_strict(ledger.version) else others
        row.put(data, "shadowedRange", others | {"start": span[0], "end": span[-1]})
        row.put(data, "shadowedSeqs", span)
        self._surface.announced[ledger.keep(row) + 1] = span
        return True

    def admit(self, row: Row) -> None:
        """A replacing message that stands for a summary needs its compaction."""
        source = row.message["source"]
        if source["kind"] == "compact-checkpoint" or (source["kind"], source.get("plugin")) == ("plugin", "compact"):
            self._enter(row, source)

    def end(self, row: Row) -> None:
        self._confirm_doubt()
        if self._open is None:
            self._ledger.drop(row, Flaw.COMPACTION)
            return
        self._adopt(row, row.data)
        if not self._is_summarised and "error" not in row.data:
            self._ledger.note(Flaw.COMPACTION, row.put(row.data, "error", _UNFINISHED))
        self._open = None
        self._keep_in_turn(row)

    def note_resume(self) -> None:
        """A resume excuses a compaction that a crash left open."""
        self._open = None
        self._ledger.doubts.pop(Flaw.COMPACTION, None)

    def _enter(self, row: Row, data: Json) -> None:
        if self._open is None:
            self._ledger.note(Flaw.COMPACTION)
            self.start(
                self._ledger.make_up("compaction/start", {"compactionId": self._ledger.new_id()} | _identity(data))
            )
        self._adopt(row, data)

    def _adopt(self, row: Row, data: Json) -> None:
        """Make this part of a compaction name the one that is open."""
        identity = self._open or {}
        # The first releases named none, and the conversion fills it in.
        is_left_to_dsh = self._ledger.version == 0 and "compactionId" not in data
        for key in ["sourceCommandId"] if is_left_to_dsh else _IDENTITY:
            changed = row.put(data, key, identity[key]) if key in identity else row.remove(data, key)
            self._ledger.note(Flaw.COMPACTION, changed)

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
