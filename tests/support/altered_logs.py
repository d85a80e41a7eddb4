"""A small conversation, and one way to break each of DSH's rules for format 4."""

import json

from dshadmin.demo.log import Log
from sessions_app.dsh.log.writer import encode, frame, pack
from sessions_app.dsh.repair.flaws import Flaw


def _first_turn(session_id, cwd):
    return Log(session_id, cwd).prompt("first question").shell("ls").reply("first answer")


def _events(log):
    log.flush()
    return [json.loads(line) for line in log.lines]


def conversation(session_id, cwd):
    """Its header and events."""
    return _events(_first_turn(session_id, cwd).title("Title").prompt("second question").reply("second answer"))


def _first(events, kind):
    return next(event for event in events if event["type"] == kind)


def _edit(kind, *path, **values):
    """Set keys somewhere in the first event of a type. None removes one."""

    def change(events):
        owner = _first(events, kind)
        for key in path:
            owner = owner[key]
        for key, value in values.items():
            owner.pop(key) if value is None else owner.update({key: value})

    return change


def _blank(kind):
    def change(events):
        event = _first(events, kind)
        events[events.index(event)] = {"type": "x/y", "seq": event["seq"], "time": 1, "data": {}, "ignorable": True}

    return change


def _append(*additions, **envelope):
    def change(events):
        for kind, data in additions:
            events.append({"type": kind, "seq": len(events) - 1, "time": 1, "data": data} | envelope)

    return change


def _repacked(change):
    return lambda events: change(pack([encode(events[0])], True), pack(map(encode, events[1:]), False))


def _blank_answer(events):
    [event for event in events if event["type"] == "assistant/message"][1]["data"]["message"]["content"] = 7


def _two_writers(events):
    other = _first_turn(events[0]["id"], events[0]["cwd"]).title("Title")
    shared = len(_events(other))
    other.time += 5
    events += _events(other.prompt("other question").reply("other answer"))[shared:]


def _false_crash(events):
    result = _first(events, "tool/result")
    at, error = {"turn": 1, "step": 1}, {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
    message = result["data"]["message"] | {"isError": True, "content": [{"type": "text", "text": "unknown"}]}
    closers = [
        result | {"data": at | {"message": message, "error": error}},
        {"type": "step/end", "data": at},
        {"type": "turn/end", "data": {"turn": 1, "reason": {"kind": "interrupted"}}},
        {"type": "session/end-seed", "data": {}},
    ]
    place = events.index(result)
    events[place:place] = [event | {"seq": result["seq"] + index, "time": 1} for index, event in enumerate(closers)]


def _step_with_retry(turn):
    at, config = {"turn": turn, "step": 1}, {"provider": "deepseek-official", "model": "deepseek-flash"}
    retry = {"retryId": "r", "retry": 1, "provider": config["provider"], "policyKey": "p", "mode": "normal"}
    return [
        ("turn/start", {"turn": turn}),
        ("step/start", at),
        ("request/header", {"header": {"config": config}, "reason": "change"}),
        ("llm/retry", at | retry | {"delayMs": 1, "failure": {"message": "busy", "code": "SERVER"}}),
        ("step/end", at),
        ("turn/end", {"turn": turn, "reason": {"kind": "completed"}}),
    ]


_NOTE = {"id": "n", "role": "user", "source": {"kind": "note"}, "content": [{"type": "text", "text": "note"}]}
_SKIPPABLE_FRAME = bytes.fromhex("502a4d18") + bytes(4)
_CHILD = ("subagent/catalog", {"version": 0, "childId": "c", "childCreatedAt": 1, "mode": "one-shot"})
_FOREIGN = ("working-directory/change", {"cwd": "relative"})

ACCEPTED = {
    "as it is": lambda events: None,
    "crlf": _repacked(lambda header, body: header + frame(body.replace(b"\n", b"\r\n"))),
    "line across frames": _repacked(lambda header, body: header + frame(body[:50]) + frame(body[50:])),
    "not utf-8": _repacked(lambda header, body: header + frame(body.replace(b"first answer", b"first \xff"))),
    "other key order": lambda events: events.append(dict(reversed(events.pop().items()))),
    "extra key in data": _edit("turn/end", "data", extra=1),
    "time runs backwards": _edit("turn/end", time=5),
    "ignorable event": _append(("acme/metrics", {}), ignorable=True),
    "reply without pieces": _edit("assistant/message", "data", stream=[]),
    "open last turn": _append(("turn/start", {"turn": 3}), ("step/start", {"turn": 3, "step": 1})),
    "open compaction": _append(("compaction/start", {"compactionId": "c", "turn": None})),
    "message between turns": _append(("user/message", _NOTE), surfaceOp="append"),
}
REFUSED = {
    "extra header key": (Flaw.BAD_HEADER, _edit("session", colour="red")),
    "missing header key": (Flaw.BAD_HEADER, _edit("session", delegationDepth=None)),
    "seeded without a seed": (Flaw.BAD_HEADER, _edit("session", isSeeded=True)),
    "seed but not seeded": (Flaw.BAD_FIELD, _append(("session/end-seed", {"inherited": True}))),
    "skippable frame": (Flaw.RESAVED, _repacked(lambda header, body: header + _SKIPPABLE_FRAME + frame(body))),
    "no final newline": (Flaw.RESAVED, _repacked(lambda header, body: header + frame(body[:-1]))),
    "blank line": (Flaw.BAD_LINE, _repacked(lambda header, body: header + frame(b"\n" + body))),
    "extra envelope key": (Flaw.BAD_ENVELOPE, _edit("turn/start", extra=1)),
    "time as text": (Flaw.BAD_ENVELOPE, _edit("turn/start", time="noon")),
    "unknown event": (Flaw.UNKNOWN_EVENT, _append(("acme/metrics", {}))),
    "message with no id": (Flaw.BAD_FIELD, _edit("user/message", "data", id=None)),
    "message with no content": (Flaw.BAD_EVENT, _blank_answer),
    "wrong role": (Flaw.BAD_FIELD, _edit("user/message", "data", role="assistant")),
    "no surface operation": (Flaw.UNPLACED, _edit("user/message", surfaceOp=None)),
    "plugin as sender": (Flaw.BAD_FIELD, _edit("user/message", "data", source={"kind": "plugin", "plugin": "p"})),
    "reply with no stream": (Flaw.BAD_FIELD, _edit("assistant/message", "data", stream=None)),
    "no system head": (Flaw.NO_SYSTEM_HEAD, _blank("system/message")),
    "turn skipped": (Flaw.TURNS, _append(("turn/start", {"turn": 5}))),
    "turn never ended": (Flaw.TURNS, _blank("turn/end")),
    "step never started": (Flaw.TURNS, _blank("step/start")),
    "reply in another step": (Flaw.TURNS, _edit("assistant/message", "data", step=4)),
    "lost call": (Flaw.LOST_CALL, _blank("tool/call")),
    "lost calling reply": (Flaw.LOST_CALL, _blank("assistant/message")),
    "lost result": (Flaw.LOST_RESULT, _blank("tool/result")),
    "other arguments": (Flaw.BAD_FIELD, _edit("tool/call", "data", arguments='{"command":"ls"}')),
    "removal without insertion": (Flaw.QUEUE, _blank("agent/inbox/spliced")),
    "title cites no prompt": (
        Flaw.REFERENCE,
        _edit("session/title", "data", messageSeqs=[1], source={"kind": "fallback"}),
    ),
    "own title cites a prompt": (Flaw.REFERENCE, _edit("session/title", "data", messageSeqs=[5])),
    "cites the future": (Flaw.REFERENCE, _edit("tool/result", sourceEventSeqs=[900])),
    "replaces nothing": (
        Flaw.REFERENCE,
        _append(("user/message", _NOTE), surfaceOp={"op": "replace", "startSeq": 1, "endSeq": 1}, sourceEventSeqs=[1]),
    ),
    "marker of another session": (
        Flaw.UNPAIRED,
        _append(
            ("session-log-deepseek/delivery-accepted", {"sessionId": "x", "throughSeq": 1, "sessionFormatVersion": 4})
        ),
    ),
    "command never run": (Flaw.UNPAIRED, _append(("command/done", {"commandId": "c", "kind": "success"}))),
    "retry never planned": (
        Flaw.UNPAIRED,
        _append(("llm/retry-started", {"retryId": "r", "retry": 1, "turn": 2, "step": 1})),
    ),
    "one retry id in two steps": (Flaw.UNPAIRED, _append(*_step_with_retry(3), *_step_with_retry(4))),
    "child listed twice": (Flaw.UNPAIRED, _append(_CHILD, _CHILD)),
    "compaction never started": (Flaw.COMPACTION, _append(("compaction/end", {"compactionId": "c", "turn": None}))),
    "compaction across turns": (
        Flaw.COMPACTION,
        _append(("compaction/start", {"compactionId": "c", "turn": None}), ("turn/start", {"turn": 3})),
    ),
    "foreign directory": (Flaw.FOREIGN_DIRECTORY, _append(_FOREIGN)),
    "two writers": (Flaw.TWO_WRITERS, _two_writers),
    "false crash": (Flaw.FALSE_CRASH, _false_crash),
}


def altered(session_id, cwd, how):
    """The compressed log."""
    events = conversation(session_id, cwd)
    change = ACCEPTED.get(how) or REFUSED[how][1]
    return change(events) or pack([encode(events[0])], True) + pack(map(encode, events[1:]), True)
