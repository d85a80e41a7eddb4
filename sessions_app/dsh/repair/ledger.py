"""The log that a replay produces, and the flaws that it met on the way."""

from dataclasses import dataclass
from typing import Any, TypeGuard

from sessions_app.dsh.log.writer import encode

from .flaws import Flaw

Json = dict[str, Any]
_LARGEST_SAFE = 2**53 - 1


def is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value <= _LARGEST_SAFE


def is_name(value: object) -> TypeGuard[str]:
    return type(value) is str and value != ""


def part(owner: object, *keys: str) -> Json:
    """The object under these keys, or an empty one."""
    for key in keys:
        owner = owner.get(key) if isinstance(owner, dict) else None
    return owner if isinstance(owner, dict) else {}


@dataclass(slots=True)
class Row:
    """One event. It is written as it was read unless it is changed through `put` or `remove`."""

    event: Json
    line: bytes | None = None
    seq: int = -1  # in the original log
    width: int = 1  # how many events it stands for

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
        return self.data if self.type == "user/message" else part(self.data, "message")

    @property
    def replaces(self) -> bool:
        return bool(self.event["surfaceOp"] != "append")

    def put(self, owner: Json, key: str, value: object) -> bool:
        """Set a value somewhere in the event. Returns whether that changed it."""
        if key in owner and owner[key] == value and type(owner[key]) is type(value):
            return False
        owner[key], self.line = value, None
        return True

    def remove(self, owner: Json, *keys: str) -> bool:
        present = [key for key in keys if key in owner]
        for key in present:
            del owner[key]
            self.line = None
        return bool(present)

    def encoded(self) -> bytes:
        return encode(self.event) if self.line is None else self.line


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
        self.losses = 0  # how often something has gone missing so far

    def note(self, flaw: Flaw, applies: bool = True) -> None:
        if applies:
            self.flaws.setdefault(flaw, self.line_number)
            self.losses += flaw in (Flaw.GAP, Flaw.BAD_EVENT)

    def new_seq(self, seq: object) -> int | None:
        return self.new_seqs.get(seq) if type(seq) is int else None

    def keep(self, row: Row) -> int:
        seq = self.new_seqs[row.seq] = self.next_seq
        row.put(row.event, "seq0" if "seq0" in row.event else "seq", seq)
        self.rows.append(row)
        self.next_seq += row.width
        return seq

    def make_up(self, kind: str, data: Json, **envelope: object) -> Row:
        return Row({"type": kind, "seq": self.next_seq, "time": self.time, "data": data} | envelope)

    def add(self, kind: str, data: Json) -> int:
        return self.keep(self.make_up(kind, data))

    def new_id(self) -> str:
        return f"dshadmin-repair-{self.time}-{self.next_seq}"

    def drop(self, row: Row, flaw: Flaw | None) -> None:
        """Where it can, a placeholder takes the number, so that the lines after it stay as they are."""
        if flaw:
            self.note(flaw)
        self.new_seqs.pop(row.seq, None)
        if self.version >= 3 and row.seq == self.next_seq:
            self.keep(self.make_up("plugin:dshadmin/removed", {}, ignorable=True))
