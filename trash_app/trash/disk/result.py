"""What an operation on the disk came to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sessions_app.dsh.bridge.handover import Outcome
from sessions_app.lib.refusals import Refusal
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation


@dataclass
class MoveResult(Outcome):
    """Both tables are by session id for a trash, by entry id for a restore or purge, and by key for a replace."""

    moved: dict[str, list[Move]] = field(default_factory=dict)
    refused: dict[str, Refusal] = field(default_factory=dict)
    entry_ids: list[str] = field(default_factory=list)  # of what entered the trash
    erased_attachments: list[str] = field(default_factory=list)  # the paths of those that a purge took along

    @property
    def moves(self) -> list[Move]:
        return [move for moves in self.moved.values() for move in moves]

    def run(self, operation: Operation, units: list[Unit], leave_out: Iterable[object] = ()) -> None:
        self.refused |= operation.run(units, set(map(str, leave_out)))
        self.moved |= {unit.key: unit.moves for unit in operation.done}

    def add(self, outcome: Outcome) -> None:
        self.restart_required |= outcome.restart_required
        self.warnings += outcome.warnings

    def absorb(self, other: "MoveResult") -> None:
        self.add(other)
        self.moved |= other.moved
        self.refused |= other.refused
        self.entry_ids += other.entry_ids
        self.erased_attachments += other.erased_attachments

    def or_raise(self) -> "MoveResult":
        for refusal in self.refused.values():
            raise refusal
        return self
