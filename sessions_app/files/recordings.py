"""What the bridge recorded of a session and its subagents, placed in the session's turns and among its messages."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sessions_app.catalog.paths import spellings
from sessions_app.dsh.edits.steps import Step, once_each, steps_in
from sessions_app.dsh.fold.harvest import Kind
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.log.folder_moves import read_moves
from sessions_app.dsh.recordings.spans import read_spans, recorded_sessions
from sessions_app.dsh.recordings.store import Gap, Span
from sessions_app.homes import answering
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.models import Message, Session
from sessions_app.screen import is_private

_ALL_TURNS = range(2**63)


def logged_id(span: Span) -> str:
    """The log has no id for a call that `run_code` made."""
    return span.call_id if span.root_call_id in ("", span.call_id) else ""


class Recording:
    """`turn_at` gives the session's turn at a time. Contents are not in here, and only an operator may see them."""

    def __init__(
        self,
        session: Session,
        members: Sequence[Session],
        turn_at: Callable[[int], int] = lambda time: 0,
        turns: range = _ALL_TURNS,
    ) -> None:
        self._turns = turns
        self.members = {member.session_id: member for member in members}
        recorded = recorded_sessions(session.home) if answering([session.home]) else set()
        self._spans = [
            (span, span.turn if member == session and span.turn is not None else turn_at(span.started))
            for member in members
            if member.session_id in recorded and member.cwd
            for span in read_spans(session.home, member.session_id, member.cwd)
        ]
        self._calls: dict[str, list[tuple[int, int, str]]] = {}

    @property
    def first_turn(self) -> float:
        return min((turn for _, turn in self._spans), default=math.inf)

    @cached_property
    def gaps(self) -> list[tuple[int, Gap]]:
        return sorted({(turn, span.gap) for span, turn in self._spans if span.gap and turn in self._turns})

    @cached_property
    def own_calls(self) -> set[tuple[str, str]]:
        return {(span.session_id, span.call_id) for span, turn in self._spans if turn in self._turns}

    def is_whole(self, session_id: str, turn: int, call_id: str) -> bool:
        """Whether all that a logged call changed in the workspace is recorded."""
        return self._wholeness.get((session_id, turn, call_id), False)

    def keyed_steps(self, known: Container[str] = ()) -> Iterator[tuple[str, Step]]:
        """Of all turns, oldest first. A path is spelt as it is among the `known` keys, or with its links resolved."""
        roots = {name: spellings(member.cwd) for name, member in self.members.items() if self._spans}
        for step in self._steps:
            typed, *resolved = roots[step.span.session_id]
            if resolved and path_key(step.path) not in known:
                step = replace(step, path=resolved[0] + step.path[len(typed.rstrip("/\\")) :])
            # A private workspace may lie inside this one, and a private session may have been at work beside a command.
            rivals = [] if step.is_by_file_tool else [rival.session_id for rival in step.rivals]
            if not is_private(step.path, rivals):
                yield path_key(step.path), step

    def position_of(self, span: Span) -> int:
        """Of the call's message. The mirror has no call ids, but a call is logged just before it runs."""
        if (calls := self._calls.get(span.session_id)) is None:
            messages = Message.objects.of(self.members[span.session_id]).filter(kind=Kind.TOOL_CALL)
            rows = messages.values_list("time", "id", "name")
            calls = self._calls[span.session_id] = sorted((time, key & LAST_POSITION, name) for time, key, name in rows)
        at = bisect_right(calls, self._starts[span.session_id, span.turn, span.call_id], key=lambda call: call[0])
        nearest = calls[max(at - 10, 0) : at][::-1]
        return next((position for _, position, name in nearest if name == span.tool), nearest[0][1] if nearest else 0)

    @cached_property
    def _starts(self) -> dict[tuple[str, int | None, str], int]:
        return {(span.session_id, span.turn, span.call_id): span.started for span, _ in reversed(self._spans)}

    @cached_property
    def _wholeness(self) -> dict[tuple[str, int | None, str], bool]:
        whole: dict[tuple[str, int | None, str], bool] = defaultdict(lambda: True)
        for span, _ in self._spans:
            whole[span.session_id, span.turn, logged_id(span)] &= span.gap is None
        return whole

    @cached_property
    def _steps(self) -> list[Step]:
        recorded = {span.session_id for span, _ in self._spans}
        moves = {name: read_moves(self.members[name].directory) for name in recorded}
        steps = (
            step
            for span, turn in self._spans
            for step in steps_in(span, turn, self.members[span.session_id].cwd, moves[span.session_id])
        )
        return once_each(steps, self._turns)
