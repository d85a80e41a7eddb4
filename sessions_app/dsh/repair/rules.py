"""Hand each event to the rules for its type."""

from collections.abc import Callable
from pathlib import Path

from . import fields as shapes
from .bookkeeping import Bookkeeping, Queue
from .calls import Calls
from .flaws import Flaw
from .formats import CHUNK_TYPES
from .ledger import Json, Ledger, Row, is_count, part
from .replies import Streaming
from .rows import Seed
from .surface import Compactions, Surface
from .turns import Turns


class Rules:
    def __init__(self, ledger: Ledger, header: Json, seed: Seed, attachments: Path | None) -> None:
        self._ledger, self._seed_end, self._lacks_seed_mark = ledger, seed.end, seed.lacks_mark
        self._turns = turns = Turns(ledger)
        self.surface = surface = Surface(ledger, turns, attachments)
        self._calls = calls = Calls(ledger, turns, surface)
        self._streaming = streaming = Streaming(ledger, turns, surface)
        self._compactions = compactions = Compactions(ledger, turns, surface)
        self._books = books = Bookkeeping(ledger, turns, surface, header)
        self._queue = Queue(ledger)
        self._expected_seq = 0
        self._losses_at_last_reply = self._turn_of_last_prompt = 0
        self.inherited_events = 0  # in the mended log
        self._handlers: dict[str, Callable[[Row], object]] = {
            "turn/start": turns.start_turn,
            "turn/end": turns.end_turn,
            "step/start": turns.start_step,
            "step/end": turns.end_step,
            "system/message": surface.take_system_message,
            "developer/message": books.take_tool_change,
            "user/message": self._take_prompt,
            "assistant/message": self._take_reply,
            "assistant/attempt": self._take_attempt,
            **dict.fromkeys(CHUNK_TYPES, streaming.take_piece),
            "tool/call": calls.start,
            "tool/result": calls.answer,
            **dict.fromkeys(["tool/ptc-dispatch-start", "tool/code-dispatch-start"], calls.start_nested),
            **dict.fromkeys(["tool/ptc-dispatch", "tool/code-dispatch"], calls.end_nested),
            "agent/inbox/spliced": self._queue.splice,
            "compaction/start": compactions.start,
            "compaction/summary": compactions.summarise,
            "compaction/prune": compactions.shadow,
            "compaction/end": compactions.end,
            "image/offload": surface.pictures.offload,
            **dict.fromkeys(["request/header", "request/context"], books.take_request),
            **dict.fromkeys(["llm/retry", "llm/retry-started"], self._take_retry),
            **dict.fromkeys(["session/title", "session/title-llm-request"], books.take_title),
            "command/run": books.run_command,
            "command/done": books.finish_command,
            "session-log-deepseek/delivery-accepted": books.take_delivery,
            "subagent/catalog": books.take_child,
            "working-directory/change": books.change_directory,
            "session/end-seed": self._take_resume,
        }

    def take(self, row: Row) -> None:
        ledger = self._ledger
        shapes.mend_envelope(ledger, row)
        self._follow_numbering(row)
        self._books.is_inherited = row.seq < self._seed_end
        if not self._books.is_inherited:
            self._restore_seed_mark()
        if shapes.is_known(ledger, row):
            handler = self._handlers.get(row.type)
            is_opaque = handler is None and ledger.version >= 3 and not isinstance(row.event["data"], dict)
            if is_opaque or shapes.mend_data(ledger, row):
                (handler or ledger.keep)(row)
            else:
                ledger.drop(row, Flaw.BAD_EVENT)
        if self._books.is_inherited:
            self.inherited_events = ledger.next_seq
        queued = part(row.event, "data") if row.type == "agent/inbox/spliced" else {}
        self._turns.follows_queued_prompt = queued.get("target") == "next-turn" and bool(queued.get("inserted"))

    def finish(self) -> None:
        """The last turn may stay open: DSH closes it."""
        ledger = self._ledger
        self._restore_seed_mark()
        ledger.note(Flaw.BAD_HEADER, self._seed_end > self._expected_seq)
        ledger.flaws |= {flaw: line for flaw, line in ledger.doubts.items() if flaw not in ledger.flaws}

    def _restore_seed_mark(self) -> None:
        if self._lacks_seed_mark:
            self._lacks_seed_mark = False
            self._take_resume(self._ledger.make_up("session/end-seed", {"inherited": True}))

    def _follow_numbering(self, row: Row) -> None:
        seq = row.event.get("seq0" if "seq0" in row.event else "seq")
        row.seq = seq if is_count(seq) else self._expected_seq
        if seq != self._expected_seq:
            if not is_count(seq):
                self._ledger.note(Flaw.BAD_ENVELOPE)
            else:
                self._ledger.note(Flaw.GAP if seq > self._expected_seq else Flaw.TWO_WRITERS)
        self._expected_seq = row.seq + row.width

    def _take_prompt(self, row: Row) -> None:
        surface = self.surface
        surface.prepare()
        if row.replaces and (span := surface.span_replaced_by(row)):
            self._compactions.admit(row)
            surface.replace(row, span)
            return
        if self._ledger.flaws:
            # DSH would take a prompt between a call and its result, but no provider does.
            self._calls.answer_all()
            if row.message["source"]["kind"] == "user" and self._has_fresh_loss:
                self._turns.enter_step()
        self._queue.note_delivered(row.message["id"])
        self._turn_of_last_prompt = self._turns.turns_so_far
        surface.append(row)

    def _take_reply(self, row: Row) -> None:
        self._turns.place(row)
        self.surface.prepare()
        has_no_prompt = self._turn_of_last_prompt < self._turns.turns_so_far
        undelivered = self._queue.undelivered(or_next=has_no_prompt and self._turns.steps_so_far == 1)
        if self._has_fresh_loss:
            self._calls.answer_all()
            self._restore_prompts(undelivered)
        self._losses_at_last_reply = self._ledger.losses
        self._calls.announce(row)
        self._streaming.mend_reply(row)
        self.surface.append(row)

    def _restore_prompts(self, messages: list[Json]) -> None:
        for message in messages:
            row = self._ledger.make_up("user/message", dict(message), surfaceOp="append")
            if shapes.mend_data(self._ledger, row):
                self._ledger.note(Flaw.LOST_PROMPT)
                self._take_prompt(row)

    @property
    def _has_fresh_loss(self) -> bool:
        return self._ledger.losses > self._losses_at_last_reply

    def _take_attempt(self, row: Row) -> None:
        self._turns.place(row)
        self._ledger.keep(row)

    def _take_retry(self, row: Row) -> None:
        kept_before = self._ledger.next_seq
        self._books.take_retry(row)
        if self._ledger.next_seq > kept_before:
            self._streaming.give_up()

    def _take_resume(self, row: Row) -> None:
        if row.data.get("inherited") is True and not self._seed_end:
            self._ledger.note(Flaw.BAD_FIELD, row.remove(row.data, "inherited"))
        self._compactions.note_resume()
        self._ledger.keep(row)
