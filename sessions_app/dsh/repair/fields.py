"""The rules that one event must meet by itself. Later rules rely on what these guarantee."""

from sessions_app.dsh.log.vocabulary import ARGUMENT_CHUNKS, PACKED_CHUNKS, PROMPT, REPLY, RESULT

from . import messages
from .flaws import Flaw
from .formats import DEVELOPER, QUEUE, ROLES, SYSTEM, TITLE_REQUEST, data_shapes, system_source
from .ledger import Ledger, Row
from .messages import SOME_NAME, as_text, is_strict
from .shapes import (
    NAME,
    UNUSABLE,
    Json,
    always,
    by,
    fits,
    having,
    is_count,
    is_integer,
    is_name,
    list_of,
    one_of,
    or_else,
    part,
)

_ENVELOPE = frozenset({"type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"})
_PACKED_ENVELOPE = frozenset({"type", "seq0", "time0", "data"})
_MESSAGE_KEYS = frozenset({"id", "role", "source", "content"})
_RESULT_KEYS = frozenset({"type", "toolCallId", "content", "isError"})
_HELD_MESSAGES = {QUEUE: "inserted", TITLE_REQUEST: "messages"}
_MODEL_SENDER = having({"kind": always("model"), "provider": SOME_NAME, "model": SOME_NAME})
_TOOL_CHANGE = having({"toolName": NAME, "tool?": one_of()})
_FROM_OUTSIDE = frozenset({"text", "reasoning", "image", "file", "tool-call"})
# DSH opens a log with other blocks, but then fails to make a request of it.
_SENDABLE = {
    SYSTEM: frozenset({"text"}),
    DEVELOPER: frozenset({"text", "tool-addition", "tool-removal"}),
    PROMPT: _FROM_OUTSIDE,
    REPLY: frozenset({"text", "reasoning", "tool-call"}),
    RESULT: _FROM_OUTSIDE,
}


def width_of(event: Json, version: int) -> int:
    """How many events a row stands for."""
    if version >= 2 or event["type"] not in PACKED_CHUNKS:
        return 1
    data = part(event, "data")
    pieces, gaps = data.get("args" if event["type"] == ARGUMENT_CHUNKS else "texts"), data.get("dt")
    if isinstance(pieces, list) and pieces:
        return len(pieces)
    return len(gaps) + 1 if isinstance(gaps, list) else 1


def mend_envelope(ledger: Ledger, row: Row) -> None:
    event = row.event
    is_packed = ledger.version < 2 and row.type in PACKED_CHUNKS
    allowed, counter, clock = (_PACKED_ENVELOPE, "seq0", "time0") if is_packed else (_ENVELOPE, "seq", "time")
    is_whole = is_integer(event.get(clock)) and counter in event and "data" in event
    if not is_whole or event.get("ignorable", True) is not True or not event.keys() <= allowed:
        ledger.note(Flaw.BAD_ENVELOPE)
        row.remove(event, *(event.keys() - allowed), *(["ignorable"] if event.get("ignorable") is not True else []))
        row.put(event, counter, row.seq)
        row.put(event, "data", event.get("data", {}))
        row.put(event, clock, event[clock] if is_integer(event.get(clock)) else ledger.time)
    ledger.time = event[clock]


def is_known(ledger: Ledger, row: Row) -> bool:
    """Deals with an event of an unknown type itself."""
    if ledger.version == 0:
        _lift_early_shape(row)
    known = data_shapes(ledger.version)
    if row.type in known:
        return True
    if "ignorable" not in row.event and (kind := _type_of_message(row.event)) in known:
        ledger.note(Flaw.BAD_CONTENT, row.put(row.event, "type", kind))
        return True
    ledger.note(Flaw.BAD_ENVELOPE, not row.type)
    if is_strict(ledger.version) or not row.type:
        ledger.drop(row, Flaw.UNKNOWN_EVENT)
    else:
        ledger.note(Flaw.UNKNOWN_EVENT, row.put(row.event, "ignorable", True))
        # Nothing reads these, so they are not renumbered; but DSH checks that they point backwards.
        if "sourceEventSeqs" in row.event and (row.seq != ledger.next_seq or sources_of(ledger, row) is None):
            ledger.note(Flaw.REFERENCE, row.remove(row.event, "sourceEventSeqs"))
        ledger.keep(row)
    return False


def _type_of_message(event: Json) -> str:
    """For a message that has lost its type."""
    message = part(event, "data", "message") or part(event, "data")
    if "surfaceOp" not in event or "content" not in message:
        return ""
    role = "tool" if part(message, "source").get("kind") == "tool" else message.get("role")
    return next((kind for kind in ROLES if ROLES[kind] == role), "")


def sources_of(ledger: Ledger, row: Row) -> list[int] | None:
    """`sourceEventSeqs` with its ranges written out. None unless they are distinct earlier events."""
    written = row.event.get("sourceEventSeqs")
    if not isinstance(written, list):
        return None
    found: list[int] = []
    for entry in written:
        first, last = entry if isinstance(entry, list) and len(entry) == 2 else (entry, entry)
        if not (is_count(first) and is_count(last) and first <= last < row.seq):
            return None
        # A damaged range could name more events than there is memory for.
        if len(found) + last - first > 2 * ledger.next_seq + 1000:
            return None
        found += range(first, last + 1)
    is_in_order = found == sorted(found) or not any(isinstance(entry, list) for entry in written)
    return found if is_in_order and len(set(found)) == len(found) else None


def mend_data(ledger: Ledger, row: Row) -> bool:
    """Returns whether the event is usable."""
    kind, event = row.type, row.event
    if kind == "subagent/descriptor" and is_strict(ledger.version) and part(event, "data").get("version") in (1, 2):
        ledger.note(Flaw.OLD_SUBAGENT, row.put(row.data, "version", 3))
    data = data_shapes(ledger.version)[kind](event["data"])
    if data is UNUSABLE:
        return False
    ledger.note(Flaw.BAD_FIELD, row.take(event, "data", data))
    if kind in ROLES:
        return _mend_placed_message(ledger, row)
    ledger.note(Flaw.BAD_FIELD, row.remove(event, "surfaceOp", "sourceEventSeqs"))
    for message in data[_HELD_MESSAGES[kind]] if kind in _HELD_MESSAGES else ():
        _mend_held_message(ledger, row, message)
    return True


def _mend_held_message(ledger: Ledger, row: Row, message: Json) -> None:
    """From format 3 on, most of what can be wrong with a queued message matters only if it is still waiting."""
    version, content = ledger.version, message.get("content")
    is_tolerated = row.type == QUEUE and not is_strict(version) and message.get("role") != "developer"
    is_tolerated &= fits(messages.unsent_blocks(version), content)
    is_tolerated &= fits(messages.sender(version), message.get("source"))
    changed = row.take(message, "content", or_else(messages.blocks(messages.block(version)), [])(content))
    changed |= _mend_identity(ledger, row, message, PROMPT)
    ledger.note(Flaw.BAD_FIELD, changed and not is_tolerated)
    if changed:
        row.doubts.append(Flaw.BAD_FIELD)


def _mend_placed_message(ledger: Ledger, row: Row) -> bool:
    """One that is part of the conversation, and not a copy in the queue."""
    message, version = row.message, ledger.version
    body = _result_body(ledger, row) if row.type == RESULT else message
    block = messages.block(version, leaves_calls=row.type == REPLY)
    if row.type == DEVELOPER:
        block = by("type", dict.fromkeys(["tool-addition", "tool-removal"], _TOOL_CHANGE), block)
    content = messages.blocks(block)(body.get("content"))
    if content is UNUSABLE:
        return False
    if content is not body["content"]:
        ledger.note(Flaw.BAD_CONTENT, row.take(body, "content", content))
    sendable = _SENDABLE[row.type]
    if not all(each["type"] in sendable for each in content):
        row.put(body, "content", [each if each["type"] in sendable else as_text(each) for each in content])
        row.doubts.append(Flaw.BAD_CONTENT)
    if row.type == SYSTEM and version == 3:
        ledger.note(Flaw.BAD_FIELD, row.take(body, "content", list_of(messages.block(2))(body["content"])))
    ledger.note(Flaw.BAD_FIELD, _mend_identity(ledger, row, message, row.type))
    return True


def _mend_identity(ledger: Ledger, row: Row, message: Json, kind: str) -> bool:
    """Returns whether its id, role or sender had to change."""
    version, source = ledger.version, message.get("source")
    changed = not is_name(message.get("id")) and row.put(message, "id", ledger.new_id())
    changed |= row.put(message, "role", "user" if kind == RESULT and version < 4 else ROLES[kind])
    if is_strict(version) or (version == 3 and kind == SYSTEM):
        changed |= row.remove(message, *(message.keys() - _MESSAGE_KEYS))
    if kind == SYSTEM:
        source = part(source) | system_source(version)
        changed |= row.put(message, "source", messages.sender(2)(source) if version == 3 else source)
    elif kind == REPLY:
        changed |= row.take(message, "source", messages.sender(version)(_MODEL_SENDER(part(source))))
    elif kind != RESULT and not (version < 2 and messages.is_early_goal_message(message)):
        changed |= row.take(message, "source", messages.sender(version)(source))
    return changed


def _result_body(ledger: Ledger, row: Row) -> Json:
    """What holds a result's output: before format 4, a single block that wraps it."""
    message = row.message
    content = message.get("content")
    first = part(content[0]) if isinstance(content, list) and content else {}
    is_wrapped = first.get("type") == "tool-result" or "toolCallId" in first
    others = content[1:] if isinstance(content, list) and is_wrapped else []
    if is_wrapped and (others or ledger.version >= 4):
        inner = first.get("content")
        output = [*(inner if isinstance(inner, list) else [inner]), *others]
        row.put(message, "content", output if ledger.version >= 4 else [first := first | {"content": output}])
        ledger.note(Flaw.BAD_CONTENT)
    if ledger.version >= 4:
        return message
    if not is_wrapped:
        ledger.note(Flaw.BAD_CONTENT, row.put(message, "content", [first := {"content": content}]))
    changed = row.put(first, "type", "tool-result")
    changed |= is_strict(ledger.version) and row.remove(first, *(first.keys() - _RESULT_KEYS))
    ledger.note(Flaw.BAD_FIELD, changed)
    return first


def body_of(row: Row, version: int) -> Json:
    """What holds the blocks of a message that has been mended."""
    body: Json = row.message["content"][0] if row.type == RESULT and version < 4 else row.message
    return body


def address_result(ledger: Ledger, row: Row, call_id: str) -> bool:
    """Make every part of a result name this call, in its format's way. Returns whether anything changed."""
    message, body = row.message, body_of(row, ledger.version)
    others = {} if is_strict(ledger.version) else part(message, "source")
    changed = row.put(message, "source", others | {"kind": "tool", "callId": call_id})
    changed |= row.put(body, "toolCallId", call_id)
    if "error" in row.data or not isinstance(body.get("isError", False), bool):
        changed |= row.put(body, "isError", "error" in row.data)
    return changed


def _lift_early_shape(row: Row) -> None:
    """DSH still takes what its first releases wrote, so bringing that up to date is no flaw."""
    event, data = row.event, part(row.event, "data")
    if row.type.startswith("compact/"):
        row.put(event, "type", row.type.replace("compact/", "compaction/"))
    elif row.type == "steering/message":
        row.put(event, "type", PROMPT)
        row.remove(data, "turn")
        row.put(event, "data", data := part(data, "message") or data)
    if row.type not in ROLES or "content" not in data or {"id", "role", "message"} & data.keys():
        return
    # The shortened copy of a result goes by the id of the whole one.
    first = part(event, "surfaceOp").get("start", row.seq) if row.type == RESULT else row.seq
    message: Json = {"id": f"early-message-{first}", "role": "user"}
    if row.type == PROMPT:
        row.put(event, "data", data | message)
        return
    if row.type == RESULT:
        result = {"type": "tool-result", "toolCallId": data.get("callId"), "content": data["content"]}
        message["content"] = [result | {"isError": data.get("isError")}]
        message["source"] = {"kind": "tool", "callId": data.get("callId")}
    else:
        message |= {"role": "assistant", "content": data["content"]}
        message["source"] = part(data, "provenance") | {"kind": "model"}
    row.remove(data, "content", "callId", "isError", "provenance")
    row.put(data, "message", message)
