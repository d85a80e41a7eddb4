"""Fold a log's events into transcript entries, file touches, tool use and requests, in one pass."""

import copy
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from sessions_app.dsh.log import events, vocabulary
from sessions_app.dsh.log.events import BadEvent, BadLine, Event, Header, parse
from sessions_app.dsh.log.problems import Fault, record

from .handlers import calls, course, prompts, replies, rewinds
from .handlers.recorder import Recorder
from .harvest import Counts, Harvest, Kind, Queued

Handler = Callable[[Recorder, Any], None]


class _Rule(NamedTuple):
    shape: type
    handle: Handler
    # The event only adds to what others say, so one of an unknown shape is passed over and is no damage.
    is_extra: bool = False


RULES = {
    vocabulary.PROMPT: _Rule(events.UserMessage, prompts.user_message),
    "steering/message": _Rule(events.Steering, prompts.steering),
    "agent/inbox/spliced": _Rule(events.Splice, prompts.splice, is_extra=True),
    "command/run": _Rule(events.SlashCommand, prompts.slash_command),
    "command/done": _Rule(events.SlashOutcome, prompts.slash_outcome),
    "feedback/record": _Rule(events.Feedback, prompts.feedback, is_extra=True),
    "feedback/message-put": _Rule(events.Feedback, prompts.feedback, is_extra=True),
    "goal/change": _Rule(events.GoalChange, prompts.goal_change, is_extra=True),
    "request/header": _Rule(events.RequestHeader, replies.request_header, is_extra=True),
    vocabulary.REPLY: _Rule(events.Reply, replies.reply),
    vocabulary.ATTEMPT: _Rule(events.Attempt, replies.attempt),
    "llm/retry": _Rule(events.Retry, replies.retry),
    "compaction/summary": _Rule(events.Compaction, replies.compaction),
    "compact/summary": _Rule(events.Compaction, replies.compaction),
    "compaction/prune": _Rule(events.Shape, replies.pruning, is_extra=True),
    "compact/prune": _Rule(events.Shape, replies.pruning, is_extra=True),
    vocabulary.CALL: _Rule(events.ToolCall, calls.tool_call),
    vocabulary.RESULT: _Rule(events.ToolResult, calls.tool_result),
    "tool/ptc-dispatch": _Rule(events.Dispatch, calls.dispatch),
    "tool/code-dispatch": _Rule(events.Dispatch, calls.dispatch),
    "approval/asked": _Rule(events.ApprovalAsked, calls.approval_asked, is_extra=True),
    "approval/decided": _Rule(events.ApprovalDecided, calls.approval_decided, is_extra=True),
    "turn/start": _Rule(events.TurnStart, course.turn_start),
    "turn/end": _Rule(events.TurnEnd, course.turn_end),
    "step/end": _Rule(events.StepEnd, course.step_end),
    "session/end-seed": _Rule(events.SeedEnd, course.seed_end),
    "session/title": _Rule(events.Title, course.title),
    "working-directory/change": _Rule(events.DirectoryChange, course.directory_change),
    "subagent/descriptor": _Rule(events.Descriptor, course.descriptor),
    "subagent/catalog": _Rule(events.ChildStarted, course.child_started),
}
_READERS: dict[bytes, tuple[msgspec.json.Decoder[Any], _Rule]] = {
    kind.encode(): (msgspec.json.Decoder(Event[rule.shape]), rule)  # type: ignore[name-defined]
    for kind, rule in RULES.items()
}
_AROUND_CALLS = {
    *(kind for kind in _READERS if kind.startswith((b"tool/", b"turn/"))),
    *(b"session", b"session/end-seed", b"working-directory/change"),
}
_HEADER = msgspec.json.Decoder(Header)
_ANY_EVENT = msgspec.json.Decoder(Event[events.Shape])
# A call that was never logged whole never ran, so the pieces of its arguments are passed over.
_CHUNKS = {kind.encode() for kind in vocabulary.CHUNKS - {vocabulary.ARGUMENT_CHUNKS}}


class Fold(Recorder):
    """Feeding lines in several goes, with `summary` stored in between, gives what feeding them at once does."""

    def feed(self, lines: list[bytes]) -> None:
        summary = self.summary
        for line in lines:
            summary.line += 1
            try:
                kind, seq = events.envelope(line)
                if seq is not None and summary.seq is not None and seq > summary.seq + 1:
                    self._allow_for_lost_mark()
                self._read(kind, line)
            except BadLine:
                if line.strip():
                    self.note_damage(Fault.BAD_LINE, summary.line)
            except BadEvent as error:
                self.note_damage(Fault.BAD_EVENT, summary.line, str(error))
            else:
                if seq is not None:
                    if summary.seq is not None and seq != summary.seq + 1:
                        self._check_jump(summary.seq, seq)
                    summary.seq = seq

    def note_damage(self, fault: Fault, where: int, detail: str = "") -> None:
        record(self.summary.problems, fault, where, detail)
        self.summary.seq = None
        self._allow_for_lost_mark()

    def _check_jump(self, previous: int, seq: int) -> None:
        if seq <= previous or self.header.numbers_every_line:
            record(self.summary.problems, Fault.SEQUENCE, self.summary.line)

    def _allow_for_lost_mark(self) -> None:
        """Damage among events that are older than a fork may have taken its own mark, and left only its source's."""
        if self.header.is_seeded and self.summary.time < self.header.created_at:
            self._disown()

    def _read(self, kind: bytes, line: bytes) -> None:
        """Bookkeeping, which has no rule, is not decoded at all."""
        if self.calls_only and kind not in _AROUND_CALLS:
            return
        if reader := _READERS.get(kind):
            decoder, rule = reader
            try:
                self._apply(parse(line, decoder), rule.handle)
            except RecursionError:
                raise BadEvent("it is nested too deeply") from None
            except BadEvent:
                if not rule.is_extra:
                    raise
        elif kind in _CHUNKS:
            replies.chunk(self, line)
        elif kind == b"system/message" and b'"replace"' in line:
            with suppress(BadEvent):
                self._apply(parse(line, _ANY_EVENT), lambda log, data: None)
        elif kind == b"session" and not self.summary.header:
            self.header = self.summary.header = parse(line, _HEADER)
            self.summary.cwd = self.header.cwd or ""

    def _apply(self, event: Event[Any], handle: Handler) -> None:
        self.summary.time = int(event.time) or self.summary.time
        self.summary.place = event.seq
        if event.replaces:
            rewinds.replacement(self, event)
        else:
            handle(self, event.data)
        if self.header.starts_inherited and self._is_inherited(event):
            self._disown()

    def _is_inherited(self, event: Event[Any]) -> bool:
        """Whether `event` and all before it were copied from another session."""
        summary = self.summary
        if not self.header.is_seeded:
            return event.seq < self.header.seed_length
        # A fork of a fork has several marks, and the last one counts.
        is_mark = isinstance(event.data, events.SeedEnd) and event.data.inherited
        # Copies keep their times, which tells them apart if damage has taken the mark. A mark beats the clock.
        summary.begun |= is_mark or summary.time >= self.header.created_at
        return is_mark or not summary.begun

    def _disown(self) -> None:
        summary = self.summary
        summary.counts, summary.inherited, summary.title_is_own = Counts(), summary.position, False
        summary.label, summary.opening, summary.last_time, summary.claimed = "", "", 0, []
        summary.queues = {target: [Queued() for _ in queue] for target, queue in summary.queues.items()}
        self.harvest = Harvest(entries=self.harvest.entries, withdrawals=self.harvest.withdrawals, disowned=True)

    def ending(self) -> "Fold | None":
        """A copy that takes the log to be over, if it stops with a reply in chunks or a prompt in the queue."""
        summary = self.summary
        is_queued = any(queued.content for queue in summary.queues.values() for queued in queue)
        if not (summary.chunks or summary.claimed or is_queued):
            return None
        ending = Fold(copy.deepcopy(summary))
        ending._close()
        for entry in ending.harvest.entries:
            entry.detail = (entry.detail or {}) | {"provisional": True}
        return ending

    def _close(self) -> None:
        replies.settle_chunks(self)
        prompts.show_claimed(self)
        prompts.show_queued(self)
        self.summary.queues.clear()

    def feed_branch(self, name: str, lines: Iterable[bytes]) -> None:
        """Add the turns that only an older generation has. The session's name and state stay the current log's."""
        self._close()
        summary, own_header = self.summary, self.header
        before = copy.deepcopy(summary)
        self.header = msgspec.structs.replace(own_header, is_seeded=False, seed_length=0)
        self.add(Kind.NOTICE, None, name, "older-generation")
        summary.numbered_from, summary.replaced, summary.compacted_at = summary.position + 1, {}, None
        for line in lines:
            with suppress(BadLine, BadEvent):
                self._read(events.envelope(line)[0], line)
        self._close()
        self.header = own_header
        summary.title, summary.model, summary.cwd = before.title or summary.title, before.model, before.cwd
        summary.turn_open, summary.pending, summary.approvals = before.turn_open, before.pending, before.approvals
