"""The rules that one event must meet by itself. Later rules rely on what these guarantee."""

from collections.abc import Callable

from .flaws import Flaw
from .formats import CHUNK_TYPES, OLD_SENDERS, PACKED_TYPES, ROLES, data_keys, known_types, system_source
from .ledger import Json, Ledger, Row, is_count, is_name, part

_ENVELOPE = frozenset({"type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"})
_PACKED_ENVELOPE = frozenset({"type", "seq0", "time0", "data"})
_CATALOG_KEYS = frozenset({"version", "childId", "childCreatedAt", "mode", "label"})
_REQUEST_REASONS = ("initial", "resume", "change", "series")


def _is_list(value: object) -> bool:
    return isinstance(value, list)


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _names_model(value: object) -> bool:
    return isinstance(value, dict) and is_name(value.get("provider")) and is_name(value.get("model"))


_Tests = dict[str, Callable[[object], bool]]
_DISPATCH: _Tests = {"rootCallId": is_name, "parentCallId": is_name, "subCallId": is_name}
# Without these an event is of no use.
_ESSENTIALS: dict[str, _Tests] = {
    "agent/inbox/spliced": {"target": lambda value: value in ("next-turn", "next-step"), "inserted": _is_objects},
    "assistant/chunk": {"chunk": lambda value: is_name(part(value).get("type"))},
    "command/done": {"commandId": is_name},
    "command/run": {"commandId": is_name},
    "image/offload": {"targets": _is_objects},
    "request/header": {"header": lambda value: _names_model(part(value, "config"))},
    "sandbox/mode": {"mode": lambda value: value is None or is_name(value)},
    "session/title-llm-request": {"messages": _is_objects, "messageSeqs": _is_list},
    "subagent/catalog": {"childId": is_name, "childCreatedAt": is_count, "version": is_count, "mode": is_name},
    "tool/call": {"callId": is_name},
    **dict.fromkeys(["tool/ptc-dispatch", "tool/ptc-dispatch-start"], _DISPATCH),
    **dict.fromkeys(["tool/code-dispatch", "tool/code-dispatch-start"], _DISPATCH),
}


def mend_envelope(ledger: Ledger, row: Row) -> None:
    event = row.event
    if ledger.version < 2 and row.type in PACKED_TYPES:
        allowed, clock = _PACKED_ENVELOPE, "time0"
        pieces = part(event, "data").get("args" if row.type == "tool-call-chunks" else "texts")
        row.width = len(pieces) if isinstance(pieces, list) and pieces else 1
    else:
        allowed, clock = _ENVELOPE, "time"
    is_whole = type(event.get(clock)) is int and "data" in event and event.get("ignorable", True) is True
    if not is_whole or not event.keys() <= allowed:
        ledger.note(Flaw.BAD_ENVELOPE)
        row.remove(event, *(event.keys() - allowed), *(["ignorable"] if event.get("ignorable") is not True else []))
        row.put(event, "data", event.get("data", {}))
        row.put(event, clock, event[clock] if type(event.get(clock)) is int else ledger.time)
    ledger.time = event[clock]


def is_known(ledger: Ledger, row: Row) -> bool:
    """Deals with an event of an unknown type itself."""
    if ledger.version == 0:
        _lift_early_shape(row)
    if row.type in known_types(ledger.version):
        return True
    if ledger.version < 3:
        ledger.drop(row, Flaw.UNKNOWN_EVENT)
    else:
        ledger.note(Flaw.UNKNOWN_EVENT, row.put(row.event, "ignorable", True))
        ledger.keep(row)
    return False


def mend_data(ledger: Ledger, row: Row) -> bool:
    """Returns whether the event is usable."""
    kind, data = row.type, row.event["data"]
    if not isinstance(data, dict) or not all(test(data.get(key)) for key, test in _ESSENTIALS.get(kind, {}).items()):
        return False
    if kind in PACKED_TYPES:
        return _is_whole_run(row)
    if kind in ROLES:
        if not _mend_message(ledger, row, row.message, ROLES[kind]):
            return False
        changed = not isinstance(row.event.get("surfaceOp"), dict) and row.put(row.event, "surfaceOp", "append")
    else:
        changed = row.remove(row.event, "surfaceOp", "sourceEventSeqs")
    if kind in ("agent/inbox/spliced", "session/title-llm-request"):
        for message in data["inserted" if kind == "agent/inbox/spliced" else "messages"]:
            changed |= _mend_sender(ledger, row, message)
    elif kind == "request/header":
        changed |= _mend_request(ledger, row)
    elif kind == "turn/end" and ledger.version < 3 and not is_name(part(data, "reason").get("kind")):
        changed |= row.put(data, "reason", {"kind": "interrupted"})
    elif kind in ("assistant/message", "assistant/attempt"):
        changed |= _mend_reply(ledger, row)
    elif kind == "subagent/catalog":
        changed |= row.remove(data, *(data.keys() - _CATALOG_KEYS))
    elif kind == "system/message" and ledger.version == 3:
        changed |= row.remove(data, *(data.keys() - {"turn", "step", "message"}))
        changed |= row.remove(row.message, *(row.message.keys() - {"id", "role", "source", "content"}))
    elif kind == "subagent/descriptor" and ledger.version == 0:
        ledger.note(Flaw.OLD_SUBAGENT, row.put(data, "version", 3))
    ledger.note(Flaw.BAD_FIELD, changed)
    return ledger.version >= 3 or kind in CHUNK_TYPES or _mend_old_keys(ledger, row)


def _is_whole_run(row: Row) -> bool:
    data = row.data
    own = {"id", "args"} if row.type == "tool-call-chunks" else {"texts"}
    has_its_keys = data.keys() - {"name", "turn", "step"} == own | {"index", "dt"}
    return has_its_keys and is_count(data["index"]) and _is_list(data["dt"]) and len(data["dt"]) == row.width - 1


def _mend_reply(ledger: Ledger, row: Row) -> bool:
    data = row.data
    changed = ledger.version >= 2 and not _is_list(data.get("stream")) and row.put(data, "stream", [])
    is_countable = all(is_count(part(data, "usage").get(key)) for key in ("inputTokens", "outputTokens"))
    return (not is_countable and row.remove(data, "usage")) or changed


def _mend_old_keys(ledger: Ledger, row: Row) -> bool:
    required, allowed = data_keys(ledger.version, row.type)
    ledger.note(Flaw.BAD_FIELD, row.remove(row.data, *(row.data.keys() - allowed)))
    # The rules for turns fill those two in.
    return required - {"turn", "step"} <= row.data.keys()


def _mend_request(ledger: Ledger, row: Row) -> bool:
    header = row.data["header"]
    changed = row.data.get("reason") not in _REQUEST_REASONS and row.put(row.data, "reason", "resume")
    if ledger.version >= 3:
        empty = [key for key in ("tools", "adapterDefaults") if header.get(key) in ([], {})]
        changed |= row.remove(header, "system", *empty)
    return changed


def _mend_message(ledger: Ledger, row: Row, message: Json, role: str) -> bool:
    content = message.get("content")
    if isinstance(content, str):
        ledger.note(Flaw.BAD_FIELD, row.put(message, "content", [{"type": "text", "text": content}]))
    elif not isinstance(content, list):
        return False
    elif not _is_objects(content):
        ledger.note(Flaw.BAD_FIELD, row.put(message, "content", [each for each in content if isinstance(each, dict)]))
    changed = not is_name(message.get("id")) and row.put(message, "id", ledger.new_id())
    changed |= row.put(message, "role", "user" if role == "tool" and ledger.version < 4 else role)
    source = part(message, "source")
    if role == "tool":
        if not (call_id := _call_id_of(message)):
            return False
        changed |= address_result(ledger, row, call_id)
    elif role == "assistant":
        model = {key: source[key] if is_name(source.get(key)) else "unknown" for key in ("provider", "model")}
        changed |= row.put(message, "source", source | {"kind": "model"} | model)
    elif role == "system":
        changed |= row.put(message, "source", source | system_source(ledger.version))
    else:
        changed |= _mend_sender(ledger, row, message)
    ledger.note(Flaw.BAD_FIELD, changed)
    return True


def _call_id_of(message: Json) -> str:
    holders = [message, *message["content"][:1]]
    named = [part(message, "source").get("callId"), *(holder.get("toolCallId") for holder in holders)]
    return next(filter(is_name, named), "")


def address_result(ledger: Ledger, row: Row, call_id: str) -> bool:
    """Make every part of a result name this call, in its format's way. Returns whether anything changed."""
    message = row.message
    changed = row.put(message, "source", part(message, "source") | {"kind": "tool", "callId": call_id})
    is_wrapped = len(message["content"]) == 1 and message["content"][0].get("type") == "tool-result"
    if ledger.version >= 4:
        if is_wrapped:
            inner = message["content"][0].get("content")
            changed |= row.put(message, "content", inner if _is_objects(inner) else [])
        body = message
    else:
        if not is_wrapped:
            changed |= row.put(message, "content", [{"type": "tool-result", "content": message["content"]}])
        body = message["content"][0]
        changed |= not _is_objects(body.get("content")) and row.put(body, "content", [])
    changed |= row.put(body, "toolCallId", call_id)
    if "error" in row.data or not isinstance(body.get("isError", False), bool):
        changed |= row.put(body, "isError", True)
    return changed


def _mend_sender(ledger: Ledger, row: Row, message: Json) -> bool:
    """A message whose sender is lost is not passed off as a person's."""
    source = part(message, "source")
    kind = source.get("kind")
    if ledger.version >= 4 and kind == "plugin":
        rest = {key: value for key, value in source.items() if key != "plugin"}
        return row.put(message, "source", rest | {"kind": f"plugin:{source.get('plugin', 'unknown')}"})
    if ledger.version < 3 and not (is_name(kind) and kind in OLD_SENDERS):
        return row.put(message, "source", {"kind": "plugin", "plugin": kind if is_name(kind) else "unknown"})
    return not is_name(kind) and row.put(message, "source", {"kind": "unknown"})


def _lift_early_shape(row: Row) -> None:
    """DSH still takes what its first releases wrote, so bringing that up to date is no flaw."""
    event, data = row.event, part(row.event, "data")
    if row.type.startswith("compact/"):
        row.put(event, "type", row.type.replace("compact/", "compaction/"))
    elif row.type == "steering/message":
        row.put(event, "type", "user/message")
        row.remove(data, "turn")
        row.put(event, "data", data := part(data, "message") or data)
    if row.type not in ROLES or "content" not in data or {"id", "role", "message"} & data.keys():
        return
    message: Json = {"id": f"early-message-{row.seq}", "role": "user"}
    if row.type == "user/message":
        row.put(event, "data", data | message)
        return
    if row.type == "tool/result":
        result = {"type": "tool-result", "toolCallId": data.get("callId"), "content": data["content"]}
        message["content"] = [result | {"isError": data.get("isError", False)}]
        message["source"] = {"kind": "tool", "callId": data.get("callId")}
    else:
        message |= {"role": "assistant", "content": data["content"]}
        message["source"] = part(data, "provenance") | {"kind": "model"}
    row.remove(data, "content", "callId", "isError", "provenance")
    row.put(data, "message", message)
