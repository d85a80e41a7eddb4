"""Each call that a reply makes is started once and answered once, within its step."""

import re
from dataclasses import dataclass

from .fields import address_result
from .flaws import Flaw
from .ledger import Json, Ledger, Row, is_name, part
from .surface import Surface
from .turns import Turns

_LOST_RESULT = (
    "[dshadmin repair: the result of this call was lost when the log was damaged. "
    "Whether the tool ran, and what it did, is unknown.]"
)
LOST_TOOL = "lost_call"
_UNSTARTED_ID = re.compile(r"(interrupted|forked)-tool-result-.*-\d+", re.DOTALL)


@dataclass(slots=True)
class _Call:
    name: object
    arguments: object
    is_started: bool = False


class Calls:
    def __init__(self, ledger: Ledger, turns: Turns, surface: Surface) -> None:
        self._ledger, self._turns, self._surface = ledger, turns, surface
        self._pending: dict[str, _Call] = {}
        self._answered: set[str] = set()
        self._model: Json = {"provider": "unknown", "model": "unknown"}
        self._nested: dict[str, tuple[object, Json | None]] = {}  # each one's root, and its start until it has ended
        turns.before_step_end.append(self.answer_all)

    def announce(self, row: Row) -> None:
        """Note the calls in a reply, and take out any that could not be told from another."""
        message, kept = row.message, []
        self._model = {key: message["source"][key] for key in self._model}
        for block in message["content"]:
            if block.get("type") == "tool-call":
                if not is_name(block.get("id")) or block["id"] in self._pending:
                    continue
                self._pending[block["id"]] = _Call(block.get("name"), block.get("arguments"))
            kept.append(block)
        if len(kept) < len(message["content"]):
            self._ledger.note(Flaw.BAD_FIELD, row.put(message, "content", kept))

    def start(self, row: Row) -> None:
        data, call_id = row.data, row.data["callId"]
        call = self._pending.get(call_id)
        if call.is_started if call else call_id in self._answered:
            self._ledger.drop(row, Flaw.UNPAIRED)
            return
        if call is None:
            self._turns.place(row)
            name, arguments = data.get("name"), data.get("arguments")
            call = self._make_up_reply(call_id, name if is_name(name) else LOST_TOOL, arguments)
        self._turns.number(row)
        changed = row.put(data, "name", call.name) | row.put(data, "arguments", call.arguments)
        self._ledger.note(Flaw.BAD_FIELD, changed)
        call.is_started = True
        self._ledger.keep(row)

    def answer(self, row: Row) -> None:
        if row.replaces:
            self._shorten(row)
            return
        call_id = row.message["source"]["callId"]
        if call_id not in self._pending:
            self._turns.place(row)
            if call_id in self._answered:
                # Providers refuse a conversation that has one id twice.
                address_result(self._ledger, row, call_id := self._ledger.new_id())
            self._make_up_reply(call_id, LOST_TOOL, None)
        self._turns.number(row)
        if not _says_never_started(row):
            self._make_up_start(call_id)
        elif self._ledger.version >= 4 and row.message["id"].startswith("forked-"):
            own_id = f"forked-tool-result-{call_id}-{self._ledger.next_seq}"
            self._ledger.note(Flaw.BAD_FIELD, row.put(row.message, "id", own_id) and not self._ledger.flaws)
        del self._pending[call_id]
        self._answered.add(call_id)
        self._surface.append(row)

    def answer_all(self) -> None:
        ledger = self._ledger
        for call_id in list(self._pending):
            ledger.note(Flaw.LOST_RESULT)
            self._make_up_start(call_id)
            message = {"id": ledger.new_id(), "role": "tool" if ledger.version >= 4 else "user"}
            error = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
            data = {"message": message | {"content": [{"type": "text", "text": _LOST_RESULT}]}, "error": error}
            row = ledger.make_up("tool/result", self._turns.here | data, surfaceOp="append")
            address_result(ledger, row, call_id)
            self.answer(row)

    def _shorten(self, row: Row) -> None:
        """A shortened copy of a result may differ only in its content. The whole one is in the log either way."""
        span = self._surface.span_replaced_by(row)
        original = self._surface.results.get(span[0]) if len(span) == 1 else None
        if not original or original["id"] != row.message["id"] or not self._turns.turn:
            self._ledger.drop(row, Flaw.REFERENCE)
            return
        changed = row.put(row.data, "turn", original["turn"]) | row.put(row.data, "step", original["step"])
        self._ledger.note(Flaw.TURNS, changed)
        self._surface.replace(row, span)

    def _make_up_reply(self, call_id: str, name: str, arguments: object) -> _Call:
        ledger = self._ledger
        ledger.note(Flaw.LOST_CALL)
        self._surface.prepare()
        # The results of one reply come before the next reply.
        self.answer_all()
        call = self._pending[call_id] = _Call(name, arguments if isinstance(arguments, str) else "{}")
        block = {"type": "tool-call", "id": call_id, "name": call.name, "arguments": call.arguments}
        source = {"kind": "model"} | self._model
        message = {"id": ledger.new_id(), "role": "assistant", "source": source, "content": [block]}
        row = ledger.make_up("assistant/message", self._turns.here | {"message": message}, surfaceOp="append")
        row.put(*((row.data, "stream") if ledger.version >= 2 else (row.event, "sourceEventSeqs")), [])
        self._surface.append(row)
        return call

    def _make_up_start(self, call_id: str) -> None:
        call = self._pending[call_id]
        if not call.is_started:
            self._ledger.note(Flaw.LOST_CALL)
            call.is_started = True
            start = {"callId": call_id, "name": call.name, "arguments": call.arguments}
            self._ledger.add("tool/call", self._turns.here | start)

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
        data, shared = row.data, ("rootCallId", "parentCallId", "subCallId", "name", "arguments")
        _, start = self._nested.get(data["subCallId"], (None, None))
        if start is None:
            self._ledger.note(Flaw.LOST_CALL)
            if data["subCallId"] in self._nested:
                row.put(data, "subCallId", self._ledger.new_id())
            start = {key: data.get(key) for key in shared}
            self.start_nested(self._ledger.make_up(f"{row.type}-start", start))
        for key in shared:
            self._ledger.note(Flaw.BAD_FIELD, data.get(key) != start.get(key) and row.put(data, key, start.get(key)))
        self._nested[data["subCallId"]] = (data["rootCallId"], None)
        self._ledger.keep(row)


def _says_never_started(row: Row) -> bool:
    """DSH's own stand-in for a call that a crash or a fork cut off before it began."""
    is_stand_in = part(row.data, "error").get("code") == "TOOL_NOT_STARTED" and "sourceEventSeqs" not in row.event
    return is_stand_in and _UNSTARTED_ID.fullmatch(row.message["id"]) is not None
