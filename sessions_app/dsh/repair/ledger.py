"""The log that a replay produces, and the flaws that it met on the way.

No cure destroys text. What DSH does not take is set aside in the log itself, in an event that DSH passes over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sessions_app.dsh.log import events
from sessions_app.dsh.log.vocabulary import PROMPT, is_chunk
from sessions_app.dsh.log.writer import encode

from .flaws import Flaw
from .shapes import Json, part

# In the place of events that are lost, so that nobody takes the mended log for the whole story.
LOSS_MARK = "dshadmin-repair-loss"
_IDENTIFIER_KEY = re.compile(r"type|kind|role|form|op|surfaceOp|blockType|id|\w+Id")


@dataclass(slots=True)
class Row:
    """One event. It is written as it was read unless it is changed through `put` or `remove`."""

    event: Json
    line: bytes = b""  # as it was read; empty for one that is made up
    is_changed: bool = False
    is_salvaged: bool = False  # from a garbled line, so DSH never sees it
    seq: int = -1  # in the original log
    width: int = 1  # how many events it stands for
    # Flaws that count only if, at the end, this message is still sent or still waiting.
    doubts: list[Flaw] = field(default_factory=list)

    @property
    def type(self) -> str:
        kind: str = self.event["type"]
        return kind

    @property
    def data(self) -> Json:
        data: Json = self.event["data"]
        return data

    @property
    def message(self) -> Json:
        return self.data if self.type == PROMPT else part(self.data, "message")

    @property
    def replaces(self) -> bool:
        return bool(self.event["surfaceOp"] != "append")

    @property
    def seq_key(self) -> str:
        return "seq0" if "seq0" in self.event else "seq"

    def put(self, owner: Json, key: str, value: object) -> bool:
        """Set a value somewhere in the event. Returns whether that changed it."""
        if key in owner and (owner[key] is value or (owner[key] == value and type(owner[key]) is type(value))):
            return False
        owner[key], self.is_changed = value, True
        return True

    def take(self, owner: Json, key: str, mended: object) -> bool:
        """As `put`, for what a shape returned: a copy is a change even if Python takes it for equal."""
        if key in owner and owner[key] is mended:
            return False
        owner[key], self.is_changed = mended, True
        return True

    def remove(self, owner: Json, *keys: str) -> bool:
        present = [key for key in keys if key in owner]
        for key in present:
            del owner[key]
            self.is_changed = True
        return bool(present)

    def encoded(self) -> bytes:
        return encode(self.event) if self.is_changed or not self.line else self.line

    def as_read(self) -> Json:
        event: Json = events.parse(b" " + self.line) if self.line else {}
        return event


def _texts_in(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str) and value:
            yield value
        elif isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict):
            for key, inner in reversed(value.items()):
                # Pieces are joined, or no search for a secret would find it in them.
                if key in ("texts", "args") and isinstance(inner, list):
                    waiting.append("".join(piece for piece in inner if isinstance(piece, str)))
                elif not (isinstance(inner, str) and _IDENTIFIER_KEY.fullmatch(key)):
                    waiting.append(inner)


class Ledger:
    def __init__(self, version: int) -> None:
        self.version = version
        self.rows: list[Row] = []  # not yet handed on
        self.next_seq = 0
        self.time = 0
        self.line_number = 0  # in the original log
        # Where each event of the original now stands. Of two with one number, the later is meant by what follows.
        self.new_seqs: dict[int, int] = {}
        self.flaws: dict[Flaw, int] = {}  # each with the line where it first shows, in that order
        # Flaws only if nothing later in the log excuses them.
        self.doubts: dict[Flaw, int] = {}
        self.cures = 0  # how many flaws have been met so far
        self.losses = 0  # how often something has gone missing so far
        self._made_up_ids = 0
        self._set_aside: dict[str, None] = {}

    def note(self, flaw: Flaw, applies: bool = True) -> None:
        if applies:
            self.flaws.setdefault(flaw, self.line_number)
            self.cures += 1
            self.losses += flaw in (Flaw.GAP, Flaw.BAD_EVENT)

    def new_seq(self, seq: object) -> int | None:
        return self.new_seqs.get(seq) if type(seq) is int else None

    def keep(self, row: Row) -> int:
        seq = self.next_seq
        # A conversion folds the pieces of a reply into it, so nothing else may point to them.
        if not is_chunk(row.type):
            self.new_seqs[row.seq] = seq
        row.put(row.event, row.seq_key, seq)
        self.rows.append(row)
        self.next_seq += row.width
        return seq

    def make_up(self, kind: str, data: Json, **envelope: object) -> Row:
        return Row({"type": kind, "seq": self.next_seq, "time": self.time, "data": data} | envelope)

    def add(self, kind: str, data: Json) -> int:
        return self.keep(self.make_up(kind, data))

    def new_id(self) -> str:
        self._made_up_ids += 1
        return f"dshadmin-repair-{self.time}-{self.next_seq}-{self._made_up_ids}"

    def drop(self, row: Row, flaw: Flaw | None) -> None:
        """Its line is set aside in its place. That also keeps the numbers of the lines after it."""
        if flaw:
            self.note(flaw)
        self.new_seqs.pop(row.seq, None)
        if is_chunk(row.type):
            self._set_aside |= dict.fromkeys(_texts_in(row.as_read()))
        elif flaw == Flaw.BAD_EVENT or row.seq == self.next_seq or any(_texts_in(row.as_read())):
            self._add_aside(encode(row.as_read()).decode(), is_loss=flaw == Flaw.BAD_EVENT)
        row.line = b""

    def note_garbled(self, rest: str) -> None:
        self.note(Flaw.BAD_LINE)
        if rest:
            self._set_aside[rest] = None

    def mark_loss(self) -> None:
        self._add_aside("", is_loss=True)

    def keep_texts_of(self, row: Row) -> None:
        """Note what a cure took out of an event."""
        left = set(_texts_in(row.event))
        self._set_aside |= dict.fromkeys(text for text in _texts_in(row.as_read()) if text not in left)

    def finish(self) -> None:
        self.flaws |= {flaw: line for flaw, line in self.doubts.items() if flaw not in self.flaws}
        if self.flaws and self._set_aside:
            self._add_aside("\n\n".join(self._set_aside))

    def _add_aside(self, text: str, is_loss: bool = False) -> None:
        reason = LOSS_MARK if is_loss else "set-aside"
        if self.version >= 3:
            data = {"reason": reason, "text": text}
            self.keep(self.make_up("plugin:dshadmin/removed", data, ignorable=True))
        else:
            # These formats have no events of plugins, and DSH does not act on what a hook once returned.
            hook = {"turn": 0, "point": "dshadmin-repair", "handlerId": reason, "decision": "pass", "durationMs": 0}
            self.add("hook/result", hook | {"stderrSummary": text})
