"""Turns and steps count from 1, never overlap, and hold the events that name them."""

from collections.abc import Callable
from dataclasses import dataclass

from .flaws import Flaw
from .ledger import Ledger, Row
from .shapes import Json, is_count


@dataclass(slots=True)
class _Open:
    number: int
    written: object  # its number in the original log; None until an event tells
    is_made_up: bool

    def goes_by(self, written: object) -> bool:
        if self.written is None and is_count(written):
            self.written = written
        return not is_count(written) or written == self.written


class Turns:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.turn: _Open | None = None
        self.step: _Open | None = None
        self.turns_so_far = self.steps_so_far = 0
        # What other rules must finish first.
        self.before_step_end: list[Callable[[], None]] = []
        self.before_turn_boundary: list[Callable[[], None]] = []
        # Releases before format 4 could start a queued turn without ending one that had crashed between steps.
        self.follows_queued_prompt = False

    @property
    def here(self) -> Json:
        return {"turn": self.turns_so_far, "step": self.steps_so_far}

    def start_turn(self, row: Row) -> None:
        written = row.data.get("turn")
        if self.turn and self.turn.is_made_up and self.turn.goes_by(written):
            self.turn.is_made_up = False
            self._ledger.drop(row, Flaw.TURNS)
            return
        is_excused = self._ledger.version < 4 and self.follows_queued_prompt and not self.step
        self._ledger.note(Flaw.TURNS, self.turn is not None and not is_excused)
        self._close_turn()
        self._open_turn(written, row)

    def end_turn(self, row: Row) -> None:
        if self.turn:
            self._close_turn(row)
        else:
            self._ledger.drop(row, Flaw.TURNS)

    def start_step(self, row: Row) -> None:
        self.enter_turn(row.data.get("turn"))
        if self.step and self.step.is_made_up and self.step.goes_by(row.data.get("step")):
            self.step.is_made_up = False
            self._ledger.drop(row, Flaw.TURNS)
            return
        self._close_step()
        self._open_step(row.data.get("step"), row)

    def end_step(self, row: Row) -> None:
        if self.step:
            self._close_step(row)
        else:
            self._ledger.drop(row, Flaw.TURNS)

    def enter_turn(self, written: object = None) -> None:
        if not (self.turn and self.turn.goes_by(written)):
            self._close_turn()
            self._open_turn(written)

    def enter_step(self, written_turn: object = None, written_step: object = None) -> None:
        self.enter_turn(written_turn)
        if not (self.step and self.step.goes_by(written_step)):
            self._close_step()
            self._open_step(written_step)

    def place(self, row: Row) -> None:
        """Be in the step that this event names."""
        self.enter_step(row.data.get("turn"), row.data.get("step"))
        self.number(row)

    def number(self, row: Row) -> None:
        changed = row.put(row.data, "turn", self.turns_so_far)
        if not row.type.startswith("turn/"):
            changed |= row.put(row.data, "step", self.steps_so_far)
        self._ledger.note(Flaw.TURNS, changed)

    def _open_turn(self, written: object, row: Row | None = None) -> None:
        for finish in self.before_turn_boundary:
            finish()
        self.turns_so_far, self.steps_so_far = self.turns_so_far + 1, 0
        self.turn = _Open(self.turns_so_far, written if is_count(written) else None, row is None)
        self._keep(row or self._ledger.make_up("turn/start", {}))

    def _open_step(self, written: object, row: Row | None = None) -> None:
        self.steps_so_far += 1
        self.step = _Open(self.steps_so_far, written if is_count(written) else None, row is None)
        self._keep(row or self._ledger.make_up("step/start", {}))

    def _close_step(self, row: Row | None = None) -> None:
        if self.step:
            for finish in self.before_step_end:
                finish()
            self._keep(row or self._ledger.make_up("step/end", {}))
            self.step = None

    def _close_turn(self, row: Row | None = None) -> None:
        if self.turn:
            self._close_step()
            for finish in self.before_turn_boundary:
                finish()
            ending = {"turn": self.turns_so_far, "reason": {"kind": "interrupted"}}
            self._keep(row or self._ledger.make_up("turn/end", ending))
            self.turn = None

    def _keep(self, row: Row) -> None:
        """One that is made up has no numbers yet, so it counts as a flaw here."""
        self.number(row)
        self._ledger.keep(row)
