"""Each call that a reply makes is started once and answered once, within its step."""

import re
import zlib
from dataclasses import dataclass, field

from sessions_app.dsh.log.vocabulary import CALL, REPLY, RESULT
from sessions_app.dsh.log.writer import encode

from .fields import address_result, body_of, sources_of
from .flaws import Flaw
from .ledger import Ledger, Row
from .messages import is_strict, text_block
from .replies import Replies
from .shapes import Json, is_name, part
from .surface import Surface
from .turns import Turns

_LOST_RESULT = (
    "[dshadmin repair: the result of this call was lost when the log was damaged. "
    "Whether the tool ran, and what it did, is unknown.]"
)
LOST_TOOL = "lost_call"
# DSH recognises its own result for a call that never began by the exact sentence, of which this is the CRC-32.
_NEVER_STARTED_CHECKSUM = 0xDB0D940D


@dataclass(slots=True)
class _Call:
    reply: Row
    block: Json
    written_ids: list[object]  # what the original log calls it
    guessed: list[str] = field(default_factory=list)  # what the reply lacked, and the start may yet tell
    start_seq: int | None = None  # in the mended log

    def is_like(self, start: Json) -> bool:
        return all(self.block[key] == start.get(key) for key in ("name", "arguments") if key not in self.guessed)


def _fingerprint(call: Json) -> int:
    return hash((str(call.get("name")), str(call.get("arguments"))))


def _arguments(value: object) -> str:
    return value if isinstance(value, str) else encode(value if isinstance(value, dict | list) else {}).decode()


class Calls:
    def __init__(self, ledger: Ledger, turns: Turns, surface: Surface, replies: Replies) -> None:
        self._ledger, self._turns, self._surface, self._replies = ledger, turns, surface, replies
        self._pending: list[_Call] = []
        self._answered: dict[str, int] = {}  # each with its fingerprint
        self._repeated: Json = {}  # the last start that was dropped as a copy
        self._model: Json = {"provider": "unknown", "model": "unknown"}
        self._nested: dict[str, tuple[object, Json | None]] = {}  # each one's root, and its start until it has ended
        turns.before_step_end.append(self.answer_all)

    @property
    def may_change_reply(self) -> bool:
        return any(call.guessed for call in self._pending)

    def announce(self, row: Row) -> None:
        """Note the calls in a reply, and give each an id of its own, a name and arguments."""
        ledger = self._ledger
        self._model = {key: row.message["source"][key] for key in self._model}
        for block in row.message["content"]:
            if block["type"] != "tool-call":
                continue
            call, name = _Call(row, block, [block.get("id")]), block.get("name")
            if not is_name(block.get("id")) or any(other.block["id"] == block["id"] for other in self._pending):
                ledger.note(Flaw.CALL_NAME, row.put(block, "id", ledger.new_id()))
            if not isinstance(name, str) or (not name and is_strict(ledger.version)):
                ledger.note(Flaw.CALL_NAME, row.put(block, "name", "unnamed_tool"))
                call.guessed.append("name")
            if not isinstance(block.get("arguments"), str):
                ledger.note(Flaw.BAD_CONTENT, row.put(block, "arguments", _arguments(block.get("arguments"))))
                call.guessed.append("arguments")
            self._pending.append(call)

    def start(self, row: Row) -> None:
        data, written_id = row.data, row.data.get("callId")
        call = self._call_started_by(data)
        if call is None and self._is_copy(data):
            self._repeated = data
            self._ledger.drop(row, Flaw.UNPAIRED)
            return
        if call is None:
            self._turns.place(row)
            call = self._make_up_reply(written_id, data)
        call.written_ids.append(written_id)
        if told := [key for key in call.guessed if is_name(data.get(key))]:
            for key in told:
                call.reply.put(call.block, key, data[key])
            self._replies.revise(call.block)
        call.guessed = []
        self._turns.number(row)
        for key, value in _start_of(call).items():
            self._ledger.note(Flaw.BAD_FIELD, row.put(data, key, value))
        call.start_seq = self._ledger.keep(row)

    def _call_started_by(self, start: Json) -> _Call | None:
        waiting = [call for call in self._pending if call.start_seq is None]
        named = [call for call in waiting if start.get("callId") in call.written_ids]
        alike = [call for call in named or waiting if call.is_like(start)]
        return next(iter(alike or named), None)

    def _is_copy(self, start: Json) -> bool:
        call_id = start.get("callId")
        started = [_fingerprint(call.block) for call in self._pending if call_id in call.written_ids]
        return _fingerprint(start) in [*started, self._answered.get(str(call_id))]

    def answer(self, row: Row) -> None:
        ledger, written_ids = self._ledger, _ids_named_by(row, self._ledger.version)
        if row.replaces:
            self._surface.shorten(row)
            return
        call = self._call_answered_by(row, written_ids)
        if call is None:
            self._turns.place(row)
            call_id = next(iter(written_ids), None)
            call = self._make_up_reply(call_id, self._repeated if self._repeated.get("callId") == call_id else {})
        ledger.note(Flaw.BAD_FIELD, address_result(ledger, row, call.block["id"]))
        self._turns.number(row)
        if call.start_seq is None and not self._may_go_unstarted(row, call):
            ledger.note(Flaw.LOST_CALL)
            ledger.add(CALL, self._turns.here | _start_of(call))
        self._mend_stand_in(row, call)
        self._pending = [other for other in self._pending if other is not call]
        self._answered[call.block["id"]] = _fingerprint(call.block)
        self._surface.append(row)

    def _call_answered_by(self, row: Row, written_ids: list[str]) -> _Call | None:
        """Where calls share an id or have none, a result points to its start, or else comes in their order."""
        pending = self._pending
        named = [call for call in pending if any(each in (*call.written_ids, call.block["id"]) for each in written_ids)]
        if len(named) == 1:
            return named[0]
        cited = set(map(self._ledger.new_seq, sources_of(self._ledger, row) or [])) - {None}
        pointed_to = [call for call in named or pending if call.start_seq in cited]
        return next(iter(pointed_to or named or ([] if written_ids else pending)), None)

    def _may_go_unstarted(self, row: Row, call: _Call) -> bool:
        """Only DSH's own stand-in for a call that a crash or a fork cut off before it began."""
        error, content = part(row.data, "error"), body_of(row, self._ledger.version)["content"]
        if (error.get("name"), error.get("code")) != ("ToolNotStartedError", "TOOL_NOT_STARTED"):
            return False
        if "sourceEventSeqs" in row.event or [block["type"] for block in content] != ["text"]:
            return False
        if self._ledger.version >= 4 and row.message["id"].startswith("forked-tool-result-"):
            return True
        is_worded_so = zlib.crc32(content[0]["text"].encode(errors="replace")) == _NEVER_STARTED_CHECKSUM
        return is_worded_so and _is_interruption_id(row.message["id"], call)

    def _mend_stand_in(self, row: Row, call: _Call) -> None:
        """Its id has to name its call, and in a fork its own number too."""
        ledger, message = self._ledger, row.message
        if part(row.data, "error").get("code") != "TOOL_NOT_STARTED":
            return
        ending = f"tool-result-{call.block['id']}-{ledger.next_seq}"
        if message["id"].startswith("forked-tool-result-") and ledger.version >= 3:
            own_id = f"forked-{ending}" if call.start_seq is None and self._may_go_unstarted(row, call) else None
            ledger.note(Flaw.BAD_FIELD, row.put(message, "id", own_id or ledger.new_id()) and not ledger.flaws)
        elif is_strict(ledger.version) and not _is_interruption_id(message["id"], call):
            ledger.note(Flaw.BAD_FIELD, row.put(message, "id", f"interrupted-{ending}"))

    def answer_all(self) -> None:
        ledger = self._ledger
        for call in list(self._pending):
            ledger.note(Flaw.LOST_RESULT)
            content = [text_block(_LOST_RESULT)]
            if ledger.version < 4:
                content = [{"type": "tool-result", "content": content}]
            message = {"id": ledger.new_id(), "role": "tool" if ledger.version >= 4 else "user", "content": content}
            data = {"message": message, "error": {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}}
            row = ledger.make_up(RESULT, self._turns.here | data, surfaceOp="append")
            address_result(ledger, row, call.block["id"])
            self.answer(row)

    def _make_up_reply(self, written_id: object, start: Json) -> _Call:
        ledger = self._ledger
        ledger.note(Flaw.LOST_CALL)
        self._surface.prepare()
        # The results of one reply come before the next reply.
        self.answer_all()
        # Providers refuse a conversation that has one id twice.
        call_id = written_id if is_name(written_id) and written_id not in self._answered else ledger.new_id()
        name = start["name"] if is_name(start.get("name")) else LOST_TOOL
        block = {"type": "tool-call", "id": call_id, "name": name, "arguments": _arguments(start.get("arguments"))}
        source = {"kind": "model"} | self._model
        message = {"id": ledger.new_id(), "role": "assistant", "source": source, "content": [block]}
        row = ledger.make_up(REPLY, self._turns.here | {"message": message}, surfaceOp="append")
        row.put(*((row.data, "stream") if ledger.version >= 2 else (row.event, "sourceEventSeqs")), [])
        self._replies.give_up()
        self._surface.append(row)
        self._pending.append(call := _Call(row, block, [written_id]))
        return call

    def start_nested(self, row: Row) -> None:
        """A call that a program made from inside `run_code`."""
        self._turns.enter_turn()
        if row.data["subCallId"] in self._nested:
            self._ledger.drop(row, Flaw.UNPAIRED)
            return
        root, parent = row.data["rootCallId"], row.data["parentCallId"]
        if parent != root and self._nested.get(parent, (None,))[0] != root:
            self._ledger.note(Flaw.REFERENCE, row.put(row.data, "parentCallId", root))
        self._nested[row.data["subCallId"]] = (root, row.data)
        self._ledger.keep(row)

    def end_nested(self, row: Row) -> None:
        self._turns.enter_turn()
        data, shared = row.data, ("rootCallId", "parentCallId", "name", "arguments")
        _, start = self._nested.get(data["subCallId"], (None, None))
        if start is None:
            self._ledger.note(Flaw.LOST_CALL)
            if data["subCallId"] in self._nested:
                row.put(data, "subCallId", self._ledger.new_id())
            start = {key: data[key] for key in (*shared, "subCallId") if key in data}
            self.start_nested(self._ledger.make_up(f"{row.type}-start", start))
        for key in shared:
            changed = row.put(data, key, start[key]) if key in start else row.remove(data, key)
            self._ledger.note(Flaw.BAD_FIELD, changed)
        self._nested[data["subCallId"]] = (data["rootCallId"], None)
        self._ledger.keep(row)


def _start_of(call: _Call) -> Json:
    return {"callId": call.block["id"], "name": call.block["name"], "arguments": call.block["arguments"]}


def _ids_named_by(result: Row, version: int) -> list[str]:
    named = [part(result.message, "source").get("callId"), body_of(result, version).get("toolCallId")]
    return list(filter(is_name, named))


def _is_interruption_id(message_id: str, call: _Call) -> bool:
    pattern = rf"interrupted-tool-result-{re.escape(call.block['id'])}-(0|[1-9][0-9]*)"
    return re.fullmatch(pattern, message_id) is not None
