"""Hand each event to the rules for its type."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from sessions_app.dsh.log.vocabulary import ATTEMPT, CALL, CHUNKS, PROMPT, REPLY, RESULT, is_chunk

from . import fields
from .bookkeeping import Bookkeeping, Queue
from .calls import Calls
from .flaws import Flaw
from .formats import DELIVERY, DEVELOPER, QUEUE, ROLES, SYSTEM, TITLE_REQUEST, plugin_source
from .images import Images
from .ledger import Ledger, Row
from .messages import as_text
from .replies import Replies
from .rows import Seed
from .shapes import Json, is_count, part
from .surface import Compactions, Surface
from .turns import Turns


class Rules:
    def __init__(self, ledger: Ledger, header: Json, seed: Seed, images: Images, sessions: Path | None) -> None:
        self._ledger, self._seed_end, self._lacks_seed_mark = ledger, seed.end, seed.lacks_mark
        self._turns = turns = Turns(ledger)
        self.surface = surface = Surface(ledger, turns, images)
        self._replies = replies = Replies(ledger, turns)
        self._calls = calls = Calls(ledger, turns, surface, replies)
        self._compactions = compactions = Compactions(ledger, turns, surface)
        self.books = books = Bookkeeping(ledger, turns, surface, header, sessions)
        self._queue = Queue(ledger)
        self._expected_seq = 0
        self._losses_at_last_reply = self._turn_of_last_prompt = 0
        self.inherited_events = 0  # in the mended log
        self._handlers: dict[str, Callable[[Row], object]] = {
            "turn/start": turns.start_turn,
            "turn/end": turns.end_turn,
            "step/start": turns.start_step,
            "step/end": turns.end_step,
            SYSTEM: surface.take_system_message,
            DEVELOPER: books.take_tool_change,
            PROMPT: self._take_prompt,
            REPLY: self._take_reply,
            ATTEMPT: self._take_attempt,
            **dict.fromkeys(CHUNKS, replies.take_piece),
            CALL: calls.start,
            RESULT: calls.answer,
            **dict.fromkeys(["tool/ptc-dispatch-start", "tool/code-dispatch-start"], calls.start_nested),
            **dict.fromkeys(["tool/ptc-dispatch", "tool/code-dispatch"], calls.end_nested),
            QUEUE: self._queue.splice,
            "compaction/start": compactions.start,
            "compaction/summary": compactions.summarise,
            "compaction/prune": compactions.shadow,
            "compaction/end": compactions.end,
            "image/offload": images.offload,
            **dict.fromkeys(["request/header", "request/context"], books.take_request),
            **dict.fromkeys(["llm/retry", "llm/retry-started"], self._take_retry),
            **dict.fromkeys(["session/title", TITLE_REQUEST], books.take_title),
            "command/run": books.run_command,
            "command/done": books.finish_command,
            DELIVERY: books.take_delivery,
            "agent-preset/selected": books.select_preset,
            "subagent/catalog": books.take_child,
            "working-directory/change": books.change_directory,
            "session/end-seed": self._take_resume,
        }

    @property
    def is_settled(self) -> bool:
        """Whether no later event can change the rows so far."""
        return not (self._replies.is_arriving or self._calls.may_change_reply)

    def take(self, row: Row) -> None:
        ledger, cures_before = self._ledger, self._ledger.cures
        self._follow_numbering(row)
        fields.mend_envelope(ledger, row)
        self._follow_seed(row)
        if fields.is_known(ledger, row):
            self._take_known(row)
        if row.is_changed and (ledger.cures > cures_before or row.doubts):
            ledger.keep_texts_of(row)
        if self.books.is_inherited:
            self.inherited_events = ledger.next_seq
        queued = part(row.event, "data") if row.type == QUEUE else {}
        self._turns.follows_queued_prompt = queued.get("target") == "next-turn" and bool(queued.get("inserted"))

    def finish(self) -> None:
        """The last turn may stay open: DSH closes it."""
        self._restore_seed_mark()
        self._ledger.note(Flaw.BAD_HEADER, self._seed_end > self._expected_seq)
        self.surface.finish()
        self._queue.check_waiting()

    def _take_known(self, row: Row) -> None:
        kind, ledger = row.type, self._ledger
        if kind in ROLES:
            self.surface.mend_operation(row)
        if kind == REPLY:
            self._replies.restore(row)
        elif kind == PROMPT and row.replaces and not isinstance(part(row.event, "data").get("content"), list | str):
            self._restore_replacement(row)
        if fields.mend_data(ledger, row):
            self._handlers.get(kind, ledger.keep)(row)
        elif kind in ROLES or kind == QUEUE or kind.startswith("tool/"):
            ledger.drop(row, Flaw.BAD_EVENT)
        else:
            ledger.drop(row, Flaw.STREAM if is_chunk(kind) else Flaw.UNPAIRED)

    def _restore_replacement(self, row: Row) -> None:
        """Without it, all that it stands for would be sent again."""
        is_checkpoint = self._ledger.next_seq in self.surface.announced
        content = deepcopy(self._compactions.summary) if is_checkpoint else []
        self._ledger.note(Flaw.BAD_CONTENT, row.put(row.event, "data", part(row.event, "data") | {"content": content}))

    def _follow_seed(self, row: Row) -> None:
        books = self.books
        # What a fork inherited cannot end among the pieces of a reply.
        is_mid_reply = books.is_inherited and self._replies.is_arriving and (is_chunk(row.type) or row.type == REPLY)
        self._ledger.note(Flaw.BAD_HEADER, is_mid_reply and row.seq >= self._seed_end)
        self._ledger.note(Flaw.BAD_HEADER, row.seq < self._seed_end < row.seq + row.width)
        books.is_inherited = row.seq < self._seed_end or is_mid_reply
        if not books.is_inherited:
            self._restore_seed_mark()

    def _restore_seed_mark(self) -> None:
        if self._lacks_seed_mark:
            self._lacks_seed_mark = False
            self._take_resume(self._ledger.make_up("session/end-seed", {"inherited": True}))

    def _follow_numbering(self, row: Row) -> None:
        ledger, written = self._ledger, row.event.get(row.seq_key)
        ledger.note(Flaw.BAD_ENVELOPE, not is_count(written) or written != row.seq)
        if row.seq > self._expected_seq:
            ledger.note(Flaw.GAP)
            ledger.mark_loss()
        ledger.note(Flaw.TWO_WRITERS, row.seq < self._expected_seq)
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
        if row.replaces and self._withdraw(row):
            return
        self._turns.place(row)
        self.surface.prepare()
        has_no_prompt = self._turn_of_last_prompt < self._turns.turns_so_far
        undelivered = self._queue.undelivered(or_next=has_no_prompt and self._turns.steps_so_far == 1)
        if self._has_fresh_loss:
            self._calls.answer_all()
            self._restore_prompts(undelivered)
        self._losses_at_last_reply = self._ledger.losses
        self._calls.announce(row)
        self._replies.reconcile(row)
        self.surface.append(row)

    def _withdraw(self, reply: Row) -> bool:
        """Plugins have withdrawn messages by replacing them with a reply, which DSH refuses. A user's message may.

        Returns whether that is all that the reply was for.
        """
        ledger, surface = self._ledger, self.surface
        if not (span := surface.span_replaced_by(reply)):
            return False
        ledger.note(Flaw.REWOUND)
        content = reply.message["content"]
        # What the reply says can follow only if nothing comes after what it replaces.
        can_follow = bool(content) and span[-1] == surface.nodes[-1]
        said = [] if can_follow else list(map(as_text, content))
        ledger.note(Flaw.OTHER_HISTORY, bool(said))
        message = {"id": ledger.new_id(), "role": "user", "source": plugin_source(ledger.version, "rewind")}
        envelope = {key: reply.event[key] for key in ("surfaceOp", "sourceEventSeqs") if key in reply.event}
        marker = ledger.make_up(PROMPT, message | {"content": said}, **envelope)
        marker.seq = reply.seq
        surface.replace(marker, span)
        reply.put(reply.event, "surfaceOp", "append")
        return not can_follow

    def _restore_prompts(self, messages: list[Json]) -> None:
        for message in messages:
            row = self._ledger.make_up(PROMPT, deepcopy(message), surfaceOp="append")
            if fields.mend_data(self._ledger, row):
                self._ledger.note(Flaw.LOST_PROMPT)
                self._take_prompt(row)

    @property
    def _has_fresh_loss(self) -> bool:
        return self._ledger.losses > self._losses_at_last_reply

    def _take_attempt(self, row: Row) -> None:
        self._turns.place(row)
        self._ledger.keep(row)

    def _take_retry(self, row: Row) -> None:
        self.books.take_retry(row)
        if self._ledger.new_seq(row.seq) is not None:
            self._replies.give_up()

    def _take_resume(self, row: Row) -> None:
        if row.data.get("inherited") is True and not self._seed_end:
            self._ledger.note(Flaw.BAD_FIELD, row.remove(row.data, "inherited"))
        self._compactions.note_resume()
        self._ledger.keep(row)
