"""One conversation with most kinds of event, written in each format, and seeded damage to its single fields."""

import copy
import hashlib
import io
import json
import re
import struct
import zlib

from sessions_app.dsh.home.layout import escape, slug
from sessions_app.dsh.log.generations import log_name
from sessions_app.dsh.log.writer import encode, pack, write_log
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose_file, mended_lines

VERSIONS = range(5)
MODEL = {"provider": "deepseek-official", "model": "deepseek-flash"}
USAGE = {"inputTokens": 9, "outputTokens": 4, "cacheReadTokens": 2}
FAILURE = {"message": "busy", "code": "SERVER", "status": 503}
TOOL = {"name": "bash", "description": "Run a command", "parameters": {"type": "object"}}
# What somebody said or a tool returned stands in these quotation marks, so that a test can look for it.
_SAID = re.compile('«[^«»"]+»')


def text(words, kind="text"):
    return {"type": kind, "text": f"«{words}»"}


def call(call_id, command, name="bash"):
    arguments = json.dumps({"command": f"«{command}»"}, ensure_ascii=False)
    return {"type": "tool-call", "id": call_id, "name": name, "arguments": arguments}


class Events:
    """A log under construction, in any format."""

    def __init__(self, version, session_id, cwd, **header):
        self.version, self.seq, self.at = version, 0, {"turn": 0, "step": 0}
        first = {"type": "session", "version": version, "id": session_id, "createdAt": 1000, "cwd": str(cwd)}
        self.rows = [first | {"delegationDepth": 0} | ({"isSeeded": False} if version >= 2 else {}) | header]

    def add(self, kind, data, **envelope):
        self.rows.append(
            copy.deepcopy({"type": kind, "seq": self.seq, "time": 2000 + self.seq, "data": data} | envelope)
        )
        self.seq += 1
        return self.seq - 1

    def plugin(self, name, current, **details):
        return ({"kind": current} if self.version >= 4 else {"kind": "plugin", "plugin": name}) | details

    def message(self, content, source):
        return {"id": f"m{self.seq}", "role": "user", "content": content, "source": source}

    def say(self, words, source):
        return self.add("user/message", self.message([text(words)], source), surfaceOp="append")

    def replacing(self, *span):
        first, last = ("startSeq", "endSeq") if self.version >= 3 else ("start", "end")
        return {"surfaceOp": {"op": "replace", first: span[0], last: span[-1]}, "sourceEventSeqs": list(span)}

    def prompt(self, words):
        self.at = {"turn": self.at["turn"] + 1, "step": 1}
        message = self.message([text(words)], {"kind": "user", "rpcId": "r"})
        self.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [message]})
        self.add("turn/start", {"turn": self.at["turn"]})
        self.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []})
        self.add("step/start", self.at)
        if self.at["turn"] == 1 and self.version >= 3:
            source = self.plugin("@deepseek-ai/dsh-system-prompt", "system-prompt")
            head = self.message([{"type": "text", "text": "Be brief."}], source) | {"role": "system"}
            self.add("system/message", self.at | {"message": head}, surfaceOp="append")
        return self.add("user/message", message, surfaceOp="append")

    def next_step(self):
        self.add("step/end", self.at)
        self.at = self.at | {"step": self.at["step"] + 1}
        self.add("step/start", self.at)

    def end_turn(self, **reason):
        self.add("step/end", self.at)
        self.add("turn/end", {"turn": self.at["turn"], "reason": reason or {"kind": "completed"}})

    def stream(self, pieces):
        """Returns what the event that ends the request holds of them: in its data, and in its envelope."""
        if self.version >= 2:
            entries = [piece if "dt" in piece else {"type": "chunk", "chunk": piece} for piece in pieces]
            return {"stream": [entry | {"time0" if "dt" in entry else "time": 2000} for entry in entries]}, {}
        first = self.seq
        for piece in pieces:
            if "dt" in piece:
                data = self.at | {key: value for key, value in piece.items() if key != "type"}
                self.rows.append({"type": piece["type"], "seq0": self.seq, "time0": 2000 + self.seq, "data": data})
                self.seq += 2
            else:
                self.add("assistant/chunk", self.at | {"chunk": piece})
        return {}, {"sourceEventSeqs": list(range(first, self.seq))}

    def reply(self, *content):
        pieces = [piece for index, block in enumerate(content) for piece in _pieces(index, block)]
        state = {"replayState": {"response": {"kind": "other"}, "blocks": [{} for _ in content]}}
        pieces += [{"type": "usage", "usage": USAGE}, {"type": "finish", "reason": {"kind": "stop"}} | state]
        data, envelope = self.stream(pieces)
        message = self.message(list(content), {"kind": "model"} | MODEL | state) | {"role": "assistant"}
        data = self.at | {"message": message, "usage": USAGE} | data
        return self.add("assistant/message", data, surfaceOp="append", **envelope)

    def start(self, block):
        return self.add(
            "tool/call", self.at | {"callId": block["id"], "name": block["name"], "arguments": block["arguments"]}
        )

    def result(self, block, words, failed=False):
        body = {"toolCallId": block["id"], "content": [text(words)], "isError": failed}
        message = self.message([{"type": "tool-result"} | body], {"kind": "tool", "callId": block["id"]})
        message |= body | {"role": "tool"} if self.version >= 4 else {}
        error = {"error": {"name": "Error", "code": "FAILED"}} if failed else {}
        return self.at | {"message": message, "meta": {"cwd": "here"}} | error

    def run(self, block, words, failed=False):
        start = self.start(block)
        return self.add("tool/result", self.result(block, words, failed), surfaceOp="append", sourceEventSeqs=[start])


def _pieces(index, block):
    is_call = block["type"] == "tool-call"
    whole = block["arguments" if is_call else "text"]
    halves = [whole[:3], whole[3:]]
    run = {"type": f"{block['type']}-chunks", "index": index, "dt": [1]}
    if is_call and not (block["id"] and block["name"]):
        run = {"type": "tool-call-delta", "index": index, "id": block["id"], "argumentsDelta": whole}
    else:
        run |= {"id": block["id"], "name": block["name"], "args": halves} if is_call else {"texts": halves}
    start = {"type": "block-start", "index": index, "blockType": block["type"]}
    return [start, run, {"type": "block-end", "index": index, "block": block}]


def _first_turn(log):
    log.add("permission/preset", {"preset": "workspace-write"})
    log.add("sandbox/mode", {"mode": "workspace-write"})
    log.add("approval/policy", {"policy": "ask"})
    asked = log.prompt("first question")
    header = {"config": MODEL | {"maxTokens": 900}, "adapterDefaults": {"maxTokens": True}, "tools": [TOOL]}
    header |= {"system": "Be brief."} if log.version < 3 else {}
    log.add("request/header", {"header": header, "reason": "initial"})
    log.add("request/context", MODEL | {"contextWindow": 1_000_000})
    titling = log.message([text("name it")], log.plugin("dsh-session-title-llm", "dsh-session-title-llm"))
    request = {"titleProvider": "llm", "route": MODEL, "system": "", "messages": [titling], "maxTokens": 9}
    log.add("session/title-llm-request", request | {"messageSeqs": [asked]})
    log.add("session/title", {"title": "«a title»", "messageSeqs": [asked], "source": {"kind": "fallback"}})
    reply = log.reply(text("first answer"))
    log.end_turn()
    return [asked, reply]


def _compact(log, span):
    log.add("command/run", {"commandId": "k", "name": "compact", "source": {"kind": "user"}})
    identity = {"compactionId": "c", "sourceCommandId": "k"}
    log.add("compaction/start", identity | {"turn": None})
    summary = log.add("compaction/summary", identity | MODEL | _shadow(span) | {"summary": [text("the gist")]})
    checkpoint = log.message([text("the gist")], log.plugin("compact", "compact-checkpoint", **identity))
    log.add("user/message", checkpoint, **log.replacing(*span))
    log.add("compaction/end", identity | {"turn": None})
    log.add("command/done", {"commandId": "k", "kind": "success", "text": "«compacted»", "sourceEventSeq": summary})


def _shadow(span):
    return {"shadowedRange": {"start": span[0], "end": span[-1]}, "shadowedSeqs": span, "shadowedTokenCount": 1}


def _working_turn(log):
    log.prompt("second question")
    log.say("a reminder", log.plugin("larder", "plugin:larder", form="notice", summary="«its gist»"))
    changes = [{"action": "set", "scope": "project", "path": "AGENTS.md", "digest": "d"}]
    log.say("house rules", {"kind": "agent-instructions", "form": "instructions", "changes": changes})
    attempt, _ = log.stream([{"type": "finish", "reason": {"kind": "error", "failure": FAILURE}}])
    if attempt:
        log.add("assistant/attempt", log.at | attempt)
    retry = log.at | {"retryId": "t", "retry": 1}
    policy = {"provider": MODEL["provider"], "mode": "normal", "policyKey": "p", "maxRetries": 2, "delayMs": 5}
    log.add("llm/retry", retry | policy | {"failure": FAILURE})
    log.add("llm/retry-started", retry)
    first, second = call("c1", "ls"), call("c2", "pwd")
    log.reply(text("a thought", "reasoning"), first, second)
    log.add("approval/asked", {"id": "a", "toolName": "bash", "callId": "c1", "reason": "«why»"})
    log.add("approval/decided", {"id": "a", "outcome": "allowed-once"})
    kind = "tool/ptc-dispatch" if log.version >= 3 else "tool/code-dispatch"
    nested = {"rootCallId": "c1", "parentCallId": "c1", "subCallId": "n", "name": "read", "arguments": {"path": "a"}}
    log.add(f"{kind}-start", nested)
    log.add(kind, nested | {"isError": False, "content": [text("inner output")]})
    long = log.run(first, "long output")
    shortened = log.result(first, "short output")
    shortened["message"]["id"] = f"m{long}"
    log.run(second, "no such folder", failed=True)
    log.add("todo/write", {"todos": [{"content": "«tidy up»", "status": "pending"}]})
    log.next_step()
    log.add("compaction/prune", _shadow([long]))
    log.add("tool/result", shortened, **log.replacing(long))
    log.reply(text("second answer"))
    log.end_turn(kind="aborted", reason={"kind": "user"})


def conversation(version, session_id, cwd):
    """The header and the events. The first turn is compacted, and the third is withdrawn."""
    log = Events(version, session_id, cwd, agentPreset="standard")
    _compact(log, _first_turn(log))
    _working_turn(log)
    log.add("session/end-seed", {})
    withdrawn = [log.prompt("withdrawn question"), log.reply(text("withdrawn answer"))]
    log.end_turn()
    log.add("user/message", log.message([], log.plugin("rewind", "plugin:rewind")), **log.replacing(*withdrawn))
    log.add("plan/mode", {"active": False})
    log.add("feedback/record", {"text": "«well done»"})
    log.prompt("last question")
    delivered = {"sessionId": session_id, "throughSeq": 3} | ({"sessionFormatVersion": version} if version else {})
    log.add("session-log-deepseek/delivery-accepted", delivered)
    log.add("hook/invoked", {"turn": 4, "point": "Stop", "dialect": "codex", "handlerId": "h"})
    log.reply(text("last answer"))
    log.end_turn()
    return log.rows


def plant(home, rows):
    header = rows[0]
    path = home.sessions / slug(header["cwd"]) / escape(header["id"]) / log_name(header["version"], True)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_log(path, map(encode, rows))
    return path


def mended(rows):
    """The diagnosis, and the rows after a repair."""
    lines = list(map(encode, rows))
    file, given = io.BytesIO(pack(lines[:1], True) + pack(lines[1:], True)), Circumstances(rows[0]["id"])
    diagnosis = diagnose_file(file, True, rows[0]["version"], given)
    return diagnosis, list(map(json.loads, mended_lines(file, True, given, diagnosis)))


def stored_image(home):
    """The file of a small picture among the home's attachments, and a block that shows it."""

    def section(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    size, pixels = struct.pack(">IIBBBBB", 3, 2, 8, 0, 0, 0, 0), zlib.compress(bytes(8))
    data = b"\x89PNG\r\n\x1a\n" + section(b"IHDR", size) + section(b"IDAT", pixels) + section(b"IEND", b"")
    digest = hashlib.sha256(data).hexdigest()
    path = home.attachments / "objects" / digest[:2] / digest
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    details = {"mediaType": "image/png", "bytes": len(data), "width": 3, "height": 2}
    return path, {"type": "image", "attachment": {"attachmentId": f"sha256:{digest}"} | details}


def with_misdescribed_subagent(home, cwd):
    """A parent in format 3 whose entry for its subagent disagrees with the subagent's own log."""
    child = Events(3, "child", cwd, parentSession="parent", origin="subagent", delegationDepth=1)
    child.add("subagent/descriptor", {"version": 3, "mode": "continuable", "provider": "spawn", "label": "Audit"})
    plant(home, child.rows)
    entry = {"version": 0, "childId": "child", "childCreatedAt": 5, "mode": "continuable", "label": "Other"}
    parent = Events(3, "parent", cwd)
    parent.prompt("question")
    parent.add("subagent/catalog", entry)
    parent.end_turn()
    plant(home, parent.rows)


REMOVED = "removed"
VALUES = [REMOVED, REMOVED, None, "", "«x»", 0, 7, -1, True, [], {}]


def fields_of(value, path=()):
    """The path of every key and member, and of one more key in each object."""
    if isinstance(value, dict):
        yield (*path, "extra")
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from fields_of(value[key], (*path, key))


def spoil(event, path, value):
    owner = event
    for key in path[:-1]:
        owner = owner[key]
    if value != REMOVED or path[-1] == "extra":
        owner[path[-1]] = copy.deepcopy(value)
    else:
        del owner[path[-1]]


def with_one_field_spoilt(rows, rng):
    """Returns the rows, and words for what was done."""
    rows = json.loads(json.dumps(rows))
    event = rng.choices(rows[1:], [len(encode(row)) for row in rows[1:]])[0]
    path, value = rng.choice(list(fields_of(event))), rng.choice(VALUES)
    how = f"format {rows[0]['version']}, line {rows.index(event) + 1}, {event['type']}: {path} = {value!r}"
    spoil(event, path, value)
    return rows, how


def said_in(rows):
    """All that is quoted anywhere, but for the pieces of a reply and for what only identifies something."""
    names = r'"(type|kind|role|form|op|surfaceOp|blockType|id|\w+Id)":"«x»"'
    return set(_SAID.findall(re.sub(names, "", encode(rows).decode())))


def sent(rows):
    """What the model is sent, message by message. Raises an error if a log is too damaged to tell."""
    surface = []
    for row in rows[1:]:
        if row["type"] not in ("user/message", "assistant/message", "tool/result"):
            continue
        words = _SAID.findall(encode(row["data"].get("message", row["data"])["content"]).decode())
        entry = (row["seq"], row["type"], [each for each in words if each != "«x»"])
        if row["surfaceOp"] == "append":
            surface.append(entry)
        else:
            first, last = ([seq for seq, *_ in surface].index(end) for end in list(row["surfaceOp"].values())[1:])
            surface[first : last + 1] = [entry]
    return [(kind, words) for _, kind, words in surface if words]


def _calling(*blocks):
    def write(log):
        log.reply(*blocks)
        for number, block in enumerate(blocks):
            log.run(block, f"output {number}")

    return write


def _changed(write, kind, path, value):
    def changed(log):
        write(log)
        spoil(next(row for row in reversed(log.rows) if row["type"] == kind), path, value)

    return changed


def _rewinding(*content):
    def write(log):
        span = [log.say("withdrawn question", {"kind": "user"}), log.reply(text("withdrawn answer"))]
        log.reply(*content)
        log.rows[-1] |= log.replacing(*span)

    return write


def _queueing(log, times=1):
    entry = {"content": [text("mind the style")], "source": {"kind": "plugin", "plugin": "nudger"}}
    log.add("agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": [entry] * times})
    log.add("agent/inbox/spliced", {"target": "next-step", "start": 0, "removedCount": times, "inserted": []})


def _saying(**source):
    return lambda log: log.say("a note", source)


def _adding(kind, **data):
    return lambda log: log.add(kind, data)


_ONE_CALL, _OLD = _calling(call("c", "ls")), range(3)
_FIRST_BLOCK = ("data", "message", "content", 0)
# What plugins and providers have left in real logs, and the formats in which DSH refuses it.
MISHAPS = {
    "empty-call-ids": (_calling(call("", "ls"), call("", "pwd", "shell")), VERSIONS),
    "one-id-for-two-calls": (_calling(call("c", "ls"), call("c", "pwd", "shell")), VERSIONS),
    "nameless-call": (_calling(call("c", "ls", "")), _OLD),
    "name-lost-from-reply": (_changed(_ONE_CALL, "assistant/message", (*_FIRST_BLOCK, "name"), None), VERSIONS),
    "arguments-as-object": (_changed(_ONE_CALL, "assistant/message", (*_FIRST_BLOCK, "arguments"), {}), VERSIONS),
    "reply-without-content": (_changed(_ONE_CALL, "assistant/message", _FIRST_BLOCK[:3], REMOVED), VERSIONS),
    "result-without-type": (_changed(_ONE_CALL, "tool/result", ("type",), REMOVED), VERSIONS),
    "rewound-by-empty-reply": (_rewinding(), VERSIONS),
    "rewound-by-new-reply": (_rewinding(text("better answer")), VERSIONS),
    "queue-entry-without-id": (_queueing, [0, 1, 2, 4]),
    "two-entries-without-id": (lambda log: _queueing(log, times=2), VERSIONS),
    "summary-on-a-recall": (_saying(kind="plugin", plugin="p", form="recall", summary="«gist»"), [0, 1, 2, 4]),
    "sender-with-own-key": (_saying(kind="plugin", plugin="p", memory={"of": "«it»"}), [0, 1, 2, 4]),
    "unknown-sender": (_saying(kind="agent-teams-command"), _OLD),
    "instructions-without-changes": (_saying(kind="agent-instructions"), _OLD),
    "preset-with-origin": (_adding("permission/preset", preset="workspace-write", origin="«default»"), _OLD),
    "event-of-a-plugin": (_adding("acme/note", note="«remember»"), VERSIONS),
}


def with_mishap(name, version, session_id, cwd):
    log = Events(version, session_id, cwd)
    log.prompt("question")
    MISHAPS[name][0](log)
    log.next_step()
    log.reply(text("answer"))
    log.end_turn()
    return log.rows


def _rare_records():
    goal = {"id": "g", "revision": 1, "objective": "«ship it»", "phase": "active", "maxGoalRounds": 3}
    change, team = {"kind": "goal/change", "version": 1}, {"version": 1, "teamId": "t"}
    later = {
        "id": "r",
        "kind": "after",
        "prompt": "«wake»",
        "afterSeconds": 9,
        "scheduledAt": "2099-01-02T03:04:05.000Z",
    }
    member = {"id": "m", "name": "n", "description": "", "provider": "spawn", "context": "fresh", "phase": "active"}
    task = {"id": "k", "revision": 1, "subject": "«task»", "description": "", "status": "pending"}
    letter = {"id": "l", "senderId": "a", "senderName": "", "targetId": "m", "delivery": "quiet"}
    search = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": [text("query")]}]}
    search["tools"] = [{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]
    return [
        (
            "goal/change",
            change | {"operation": "create", "goal": goal, "roundsStarted": 0, "createdAt": 1, "updatedAt": 1},
        ),
        ("goal/change", change | {"operation": "clear", "cleared": {"id": "g", "revision": 2}, "clearedAt": 2}),
        ("schedule/change", {"version": 1, "operation": "create", "schedule": later}),
        ("schedule/change", {"version": 1, "operation": "delete", "id": "r"}),
        ("team/member", team | {"member": member}),
        ("team/task", team | {"task": task | {"blockedBy": [], "writeScopes": ["src"]}}),
        ("team/message/queued", team | {"message": letter | {"content": [text("hello")]}}),
        ("team/message/delivered", team | {"messageId": "l", "targetId": "m"}),
        ("tool-workflow/run-start", {"runId": "w", "name": "n"}),
        ("tool-workflow/agent-start", {"runId": "w", "seq": 1, "label": "", "childId": "c"}),
        ("tool-workflow/agent-end", {"runId": "w", "seq": 1, "outcome": "completed"}),
        ("tool-workflow/run-end", {"runId": "w", "stopReason": "completed"}),
        ("web/deepseek-search-llm-request", {"endpoint": "e", "apiVersion": "1", "body": search}),
        ("hook/result", {"turn": 1, "point": "Stop", "handlerId": "h", "decision": "pass", "durationMs": 1.5}),
        ("model/selection", MODEL | {"reasoningEffort": "high"}),
        ("agent-preset/selected", {"agentPreset": "standard"}),
        ("subagent/model-selection-policy", {"allowedModels": [MODEL]}),
        ("subagent/descriptor", {"version": 3, "mode": "continuable", "provider": "spawn", "label": "l"}),
    ]


def _rare_senders(log):
    counts = {"originalMessages": 3, "retainedMessages": 2, "omittedMessages": 1, "omittedBytes": 0, "inputIndex": 0}
    reference = counts | {"sessionId": "o", "label": "", "capturedThroughSeq": None, "compacted": False}
    return [
        log.plugin("clock", "plugin:clock", form="snapshot", sections=[{"name": "now", "text": "«noon»"}]),
        {"kind": "session-reference", "form": "recall", "version": 1, "references": [reference | {"truncated": True}]},
        {"kind": "skill-catalog", "form": "catalog", "entries": [{"name": "s", "description": "«skill»"}]},
        {"kind": "skill-invocation", "form": "instructions", "name": "s"},
        {"kind": "subagent-settled", "form": "notice", "summary": "«done»", "senderSessionId": "c"},
        {"kind": "agent-message", "form": "relay", "senderSessionId": "c"},
        {"kind": "team-message", "teamId": "t", "messageId": "l", "senderId": "a", "senderName": ""},
    ]


def _first_release_turn(log):
    """Messages had no ids then, and turns other endings."""
    at, block = {"turn": 2, "step": 1}, call("e", "date")
    log.add("turn/start", {"turn": 2, "trigger": {"kind": "message"}})
    log.add("step/start", at)
    log.add("user/message", {"content": [text("early question")], "source": {"kind": "user"}}, surfaceOp="append")
    log.add("assistant/message", at | {"content": [block], "provenance": MODEL}, surfaceOp="append")
    log.add("tool/call", at | {"callId": "e", "name": "bash", "arguments": block["arguments"]})
    log.add(
        "tool/result", at | {"callId": "e", "content": [text("early output")], "isError": False}, surfaceOp="append"
    )
    log.add("steering/message", {"turn": 2, "content": [text("stop")], "source": {"kind": "user"}}, surfaceOp="append")
    log.add("step/end", at)
    log.add("turn/end", {"turn": 2, "reason": {"kind": "error", "step": 1, "message": "«it broke»"}})


def rarities(version, session_id, cwd):
    """A sound log with what `conversation` lacks."""
    log = Events(version, session_id, cwd)
    log.prompt("question")
    for source in _rare_senders(log):
        log.say("a note", source)
    for kind, data in _rare_records():
        log.add(kind, data)
    log.end_turn(kind="error", error=FAILURE)
    if version == 0:
        _first_release_turn(log)
    return log.rows
