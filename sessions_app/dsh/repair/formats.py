"""The events of each format, and the shape of their data.

Formats 0 to 2 are judged by what DSH's conversion takes, which is very little else than what DSH wrote. In formats 3
and 4 only what DSH relies on matters. What ties one event to another is left open here, and so are messages.
"""

from datetime import datetime
from functools import cache

from sessions_app.dsh.log.vocabulary import ATTEMPT, CALL, CHUNK, PACKED_CHUNKS, PROMPT, REPLY, RESULT

from . import messages
from .messages import SOME_COUNT, SOME_NAME, SOME_TEXT
from .shapes import (
    ANYTHING,
    BOOLEAN,
    COUNT,
    INTEGER,
    NAME,
    OBJECT,
    POSITIVE,
    TEXT,
    TRUE,
    Json,
    Shape,
    always,
    by,
    either,
    exactly,
    having,
    list_of,
    number_between,
    one_of,
    or_else,
    then,
    where,
    without,
)

SYSTEM, DEVELOPER, QUEUE = "system/message", "developer/message", "agent/inbox/spliced"
TITLE_REQUEST, DELIVERY = "session/title-llm-request", "session-log-deepseek/delivery-accepted"
ROLES = {SYSTEM: "system", DEVELOPER: "developer", PROMPT: "user", REPLY: "assistant", RESULT: "tool"}

Fields = dict[str, Shape]


def _open(keys: str) -> Fields:
    """Keys that other rules look after."""
    return {f"{key}?": ANYTHING for key in keys.split()}


def _is_instant(value: str) -> bool:
    try:
        return datetime.fromisoformat(value.removesuffix("Z")).isoformat(timespec="milliseconds") + "Z" == value
    except ValueError:
        return False


_IN_STEP = _open("turn step")
_MODEL = {"provider": NAME, "model": NAME}
_SOME_MODEL = {"provider": SOME_NAME, "model": SOME_NAME}
_DELEGATED = {"source?": one_of("delegation")}
# A setting that cannot be read becomes the most careful one.
_SANDBOX_MODE = or_else(one_of("read-only", "workspace-write", "danger-full-access"), "read-only")
_APPROVAL_POLICY = or_else(one_of("ask", "never"), "ask")
_QUEUE = {"target": one_of("next-turn", "next-step"), "inserted": or_else(list_of(OBJECT), [])}
_NESTED_CALL = {"rootCallId": NAME, "parentCallId": NAME, "subCallId": NAME}
_SHADOW = _open("shadowedRange shadowedSeqs") | {"shadowedTokenCount": SOME_COUNT}
_FAILURE = or_else(
    exactly(
        {
            "message": SOME_NAME,
            "code": or_else(NAME, "UNKNOWN"),
            "status?": then(INTEGER, number_between(100, 599)),
            "providerRetryAfterMs?": where(number_between(0), bool),
            "requestId?": NAME,
        }
    ),
    {"message": "unknown", "code": "UNKNOWN"},
)
_KIND_ALONE = exactly({"kind": ANYTHING})


def _todos(version: int) -> Shape:
    status = or_else(one_of("pending", "in_progress", "completed"), "pending")
    return list_of(messages.record(version, {"content": TEXT, "status": status}))


def _allowed_models(version: int) -> Shape:
    return where(
        list_of(messages.record(version, _MODEL), may_be_empty=False),
        lambda models: len({(each["provider"], each["model"]) for each in models}) == len(models),
    )


def _turn_ending(version: int) -> Shape:
    cause = by(
        "kind",
        {"hook": exactly({"kind": ANYTHING, "reason": SOME_TEXT})},
        exactly({"kind": one_of("user", "parent", "disposed", "legacy")}),
    )
    endings = dict.fromkeys(["completed", "blocked", "max-tokens", "interrupted"], _KIND_ALONE)
    endings["aborted"] = exactly({"kind": ANYTHING, "reason": or_else(cause, {"kind": "legacy"})})
    endings["error"] = exactly({"kind": ANYTHING, "error": _FAILURE})
    if version == 0:
        early = {"kind": ANYTHING, "step": COUNT}
        failures = [exactly(early | {"failure": _FAILURE}), exactly(early | {"message": NAME, "code?": NAME})]
        endings["error"] = either(endings["error"], *failures)
        endings["aborted"] = either(endings["aborted"], _KIND_ALONE)
        endings["disposed"] = _KIND_ALONE
    return or_else(by("kind", endings, having({"kind": NAME})), {"kind": "interrupted"})


def _request(version: int) -> Fields:
    config = _MODEL | {"reasoningEffort?": NAME}
    defaults = exactly({"reasoningEffort?": TRUE, "maxTokens?": TRUE})
    if messages.is_strict(version):
        config |= {"temperature?": number_between(-1e308, 1e308), "maxTokens?": POSITIVE, "stop?": list_of(TEXT)}
        tool = exactly({"name": NAME, "description": SOME_TEXT, "parameters": OBJECT})
        header = {"adapterDefaults?": defaults, "system?": TEXT, "tools?": list_of(tool)}
        header |= {"messagePrefix?": list_of(ANYTHING)} if version == 0 else {}
    else:
        tools = list_of(having({"deferLoading?": TRUE if version >= 4 else one_of()}), may_be_empty=False)
        header = {"adapterDefaults?": where(defaults, bool), "system?": one_of(), "tools?": tools}
    whole = messages.record(version, header | {"config": messages.record(version, config)})
    return {
        "header": then(whole, _without_idle_defaults),
        "reason": or_else(one_of("initial", "resume", "change", "series"), "resume"),
        "startsSeries?": TRUE,
    }


def _without_idle_defaults(header: Json) -> Json:
    """A setting is marked as the adapter's default only if it is there."""
    is_sound = header.get("adapterDefaults", {}).keys() <= header["config"].keys()
    return header if is_sound else without(header, "adapterDefaults")


def _retry(version: int) -> Shape:
    retry = _IN_STEP | {
        "retryId?" if version == 0 else "retryId": NAME,
        "provider": NAME,
        "policyKey": SOME_NAME,
        "retry": POSITIVE,
        "delayMs": or_else(number_between(0, 2**31 - 1), 0),
        "failure": _FAILURE,
    }
    limited = exactly(retry | {"mode": always("normal"), "maxRetries": POSITIVE})
    within_limit = where(limited, lambda data: data["retry"] <= data["maxRetries"])
    return by("mode", {"always": exactly(retry | {"mode": ANYTHING})}, within_limit)


def _schedule_change() -> Shape:
    name, instant = where(NAME, lambda text: text == text.strip()), where(TEXT, _is_instant)
    common = {"kind": ANYTHING, "id": name, "prompt": NAME, "scheduledAt": instant}
    schedules = {
        "at": exactly(common),
        "after": exactly(common | {"afterSeconds": POSITIVE}),
        "every": exactly(common | {"everySeconds": then(POSITIVE, number_between(300))}),
    }
    operations: dict[str, Fields] = {
        "create": {"schedule": by("kind", schedules)},
        "delete": {"id": name},
        "dispatch": {"id": name, "acceptedAt?": instant},
    }
    head = {"version": always(1), "operation": ANYTHING}
    return by("operation", {operation: exactly(head | fields) for operation, fields in operations.items()})


def _subagent_descriptor() -> Shape:
    common = {"version": always(3), "provider": SOME_NAME}
    tools = where(exactly({"allow?": list_of(NAME), "deny?": list_of(NAME)}), bool)
    details = dict.fromkeys(["agentProvider?", "agentModel?", "agentReasoningEffort?", "persona?"], NAME)
    continuable = exactly(common | details | {"mode": always("continuable"), "label": SOME_NAME, "toolFilter?": tools})

    def with_whole_model(data: Json) -> Json:
        is_whole = ("agentProvider" in data) == ("agentModel" in data)
        return data if is_whole else without(data, "agentProvider", "agentModel")

    one_shot = exactly(common | {"mode": ANYTHING, "label?": TEXT})
    return by("mode", {"one-shot": one_shot}, then(continuable, with_whole_model))


def _team_events(content: Shape) -> dict[str, Fields]:
    member = dict.fromkeys(["name", "description", "provider"], SOME_TEXT) | {
        "id": NAME,
        "context": one_of("fresh", "fork"),
        "phase": one_of("provisioning", "active", "failed"),
        "error?": TEXT,
    }
    task = dict.fromkeys(["subject", "description"], SOME_TEXT) | {
        "id": NAME,
        "revision": POSITIVE,
        "status": one_of("pending", "in_progress", "completed", "deleted"),
        "blockedBy": list_of(NAME),
        "writeScopes": list_of(TEXT),
        "ownerId?": NAME,
    }
    message = dict.fromkeys(["id", "senderId", "targetId"], NAME)
    message |= {"senderName": SOME_TEXT, "delivery": or_else(one_of("quiet", "wakeup"), "quiet"), "content": content}
    team = {"version": one_of(1), "teamId": NAME}
    return {
        "team/member": team | {"member": exactly(member)},
        "team/task": team | {"task": exactly(task)},
        "team/message/queued": team | {"message": exactly(message)},
        "team/message/delivered": team | {"messageId": NAME, "targetId": NAME},
    }


def _search_request() -> Fields:
    def single(fields: Fields) -> Shape:
        return where(list_of(exactly(fields)), lambda members: len(members) == 1)

    asked = single({"role": always("user"), "content": single({"type": always("text"), "text": TEXT})})
    tools = single({"type": one_of("web_search_20250305"), "name": one_of("web_search"), "max_uses": POSITIVE})
    body = exactly({"model": NAME, "max_tokens": POSITIVE, "messages": asked, "tools": tools})
    return {"endpoint": NAME, "apiVersion": NAME, "body": body}


def _strict_shapes(version: int) -> dict[str, Shape]:
    content, usage = messages.unsent_blocks(version), messages.usage(version)
    # The first releases gave a compaction no id.
    compaction = {"compactionId?" if version == 0 else "compactionId": SOME_NAME, "sourceCommandId?": NAME}
    nested_call = _NESTED_CALL | {"name": SOME_NAME, "arguments": or_else(ANYTHING, {})}
    hook = {"turn": SOME_COUNT, "point": SOME_NAME, "handlerId": SOME_NAME}
    worker = {"runId": NAME, "seq": POSITIVE}
    title_sender = by(
        "kind",
        {"provider": exactly({"kind": ANYTHING, "provider": SOME_NAME, "model?": exactly(_MODEL)})},
        exactly({"kind": one_of("fallback", "user")}),
    )
    fields: dict[str, Fields] = {
        "turn/start": _open("turn") | ({"trigger?": having({"kind": NAME})} if version == 0 else {}),
        "turn/end": _open("turn") | {"reason": _turn_ending(version)},
        "step/start": _IN_STEP,
        "step/end": _IN_STEP,
        PROMPT: _open("id role content source"),
        REPLY: _open("turn step message") | {"usage?": usage, "interrupted?": TRUE},
        CALL: _open("turn step callId name arguments"),
        RESULT: _open("turn step message meta") | {"error?": exactly({"name": SOME_NAME, "code": SOME_NAME})},
        "tool/code-dispatch-start": nested_call,
        "tool/code-dispatch": nested_call | {"isError": or_else(BOOLEAN, False), "content": or_else(content, [])},
        QUEUE: _QUEUE | _open("start") | {"removedCount?": COUNT, "outcome?": always("canceled")},
        "request/header": _request(version),
        "request/context": _MODEL | {"contextWindow?": POSITIVE},
        "llm/retry-started": _IN_STEP | {"retryId": NAME, "retry": POSITIVE},
        "compaction/start": compaction | _open("turn"),
        "compaction/prune": _SHADOW,
        "compaction/end": compaction | _open("turn") | {"error?": SOME_TEXT},
        "session/end-seed": {"inherited?": TRUE} if version >= 2 else {},
        "session/title": {"title": NAME, "source?": title_sender} | _open("messageSeqs"),
        TITLE_REQUEST: _open("messageSeqs")
        | {"titleProvider": NAME, "route": exactly(_MODEL), "system": TEXT, "maxTokens": POSITIVE}
        | {"messages": list_of(OBJECT)},
        DELIVERY: {"sessionId": ANYTHING, "throughSeq": ANYTHING} | _open("sessionFormatVersion" if version else ""),
        "command/run": {"commandId": NAME, "name": SOME_NAME, "args?": TEXT}
        | {"source": or_else(exactly({"kind": one_of("user")}), {"kind": "user"})},
        "command/done": {"commandId": NAME, "kind": one_of("success", "error"), "text?": TEXT}
        | _open("sourceEventSeq"),
        "agent-preset/selected": {"agentPreset": TEXT},
        "model/selection": _MODEL | {"reasoningEffort?": NAME},
        "permission/preset": {"preset": NAME},
        "sandbox/mode": {"mode": _SANDBOX_MODE} | _DELEGATED,
        "approval/policy": {"policy": _APPROVAL_POLICY} | _DELEGATED,
        "approval/asked": {"id": NAME, "toolName": SOME_NAME, "callId?": NAME, "reason?": TEXT},
        "approval/decided": {"id": NAME}
        | {"outcome": or_else(one_of("allowed-once", "rejected", "cancelled", "unavailable"), "unavailable")},
        "plan/mode": {"active": BOOLEAN},
        "todo/write": {"todos": _todos(version)},
        "feedback/record": {"text": NAME},
        "hook/invoked": hook | {"dialect": one_of("claude-code", "codex"), "matcher?": TEXT},
        "hook/result": hook
        | {"decision": NAME, "durationMs": number_between(0), "exitCode?": INTEGER, "stderrSummary?": TEXT},
        "subagent/model-selection-policy": {"allowedModels": _allowed_models(version)},
        "tool-workflow/run-start": {"runId": NAME, "name": SOME_NAME},
        "tool-workflow/run-end": {"runId": NAME, "stopReason": one_of("completed", "cancelled", "error")},
        "tool-workflow/agent-start": worker | {"label": SOME_TEXT, "childId": NAME, "phase?": TEXT},
        "tool-workflow/agent-end": worker | {"outcome": one_of("completed", "failed", "cancelled")},
        "web/deepseek-search-llm-request": _search_request(),
        **_team_events(content),
    }
    summary = compaction | _SHADOW | _SOME_MODEL | {"summary": or_else(content, []), "rawOutput?": content}
    summary |= {"maxTokens?": COUNT, "usage?": usage, "llmStreamCall?": TRUE}
    shapes = {
        "compaction/summary": then(exactly(summary), _without_idle_stream_mark),
        "llm/retry": _retry(version),
        "goal/change": messages.GOAL_CHANGE,
        "schedule/change": _schedule_change(),
        "subagent/descriptor": _subagent_descriptor(),
    }
    if version < 2:
        shapes |= {kind: messages.packed_pieces(kind, _IN_STEP) for kind in PACKED_CHUNKS}
        shapes[CHUNK] = having({"chunk": messages.chunk(version)})
    else:
        rating = {"messageId": TEXT, "version": TEXT, "rating": one_of("positive", "negative"), "note?": TEXT}
        rating |= {"createdAt": COUNT, "updatedAt": COUNT}
        fields[REPLY] |= {"stream": messages.stream(version)}
        fields[ATTEMPT] = _IN_STEP | {"stream": messages.stream(version)}
        fields["feedback/message-put"] = {"sessionId": TEXT, "item": exactly(rating)}
        fields["feedback/message-delete"] = {"sessionId": TEXT, "messageId": TEXT}
    return {kind: exactly(own) for kind, own in fields.items()} | shapes


def _without_idle_stream_mark(summary: Json) -> Json:
    return without(summary, "llmStreamCall") if "llmStreamCall" in summary and "rawOutput" not in summary else summary


def _child_entry() -> Shape:
    """Each version of the entry allows other modes."""
    child = {"childId": TEXT, "childCreatedAt": COUNT, "mode": ANYTHING, "label?": TEXT}
    early = or_else(one_of(0, 1), 0)
    modes = {
        "one-shot": child | {"version": early},
        "continuable": without(child, "label?") | {"version": early, "label": SOME_TEXT},
        "unknown": child | {"version": always(1)},
        "external": child | {"version": always(2)},
    }
    return by("mode", {mode: exactly(fields) for mode, fields in modes.items()})


def _open_shapes(version: int) -> dict[str, Shape]:
    content, stream = messages.unsent_blocks(version), messages.stream(version)
    compaction = {"compactionId": SOME_NAME}
    fields: dict[str, Fields] = {
        **{kind: {} for kind in ("turn/start", "step/start", "step/end", "session/end-seed", PROMPT, CALL, RESULT)},
        SYSTEM: {},
        "turn/end": {"reason": or_else(OBJECT, {"kind": "interrupted"})},
        REPLY: {"stream": stream, "usage?": messages.usage(version)},
        ATTEMPT: {"stream": stream},
        "tool/ptc-dispatch-start": _NESTED_CALL,
        "tool/ptc-dispatch": _NESTED_CALL | {"content": or_else(content, [])},
        QUEUE: _QUEUE,
        "request/header": _request(version),
        "request/context": {"contextWindow?": POSITIVE},
        "llm/retry": {"retryId": NAME, "retry": COUNT},
        "llm/retry-started": {"retryId": NAME, "retry": COUNT},
        "compaction/start": compaction,
        "compaction/summary": compaction | _SHADOW | {"summary": or_else(content, []), "rawOutput?": content},
        "compaction/prune": _SHADOW,
        "compaction/end": compaction,
        "session/title": {"title": NAME},
        TITLE_REQUEST: {"messages": list_of(OBJECT)},
        DELIVERY: {},
        "command/run": {"commandId": NAME},
        "command/done": {"commandId": NAME},
        "agent-preset/selected": {"agentPreset": either(TEXT, one_of(None))},
        "model/selection": _MODEL | {"reasoningEffort?": NAME},
        "permission/preset": {"preset": TEXT},
        "sandbox/mode": {"mode": either(_SANDBOX_MODE, one_of(None))},
        "approval/policy": {"policy": _APPROVAL_POLICY},
        "plan/mode": {"active": BOOLEAN},
        "todo/write": {"todos": _todos(version)},
        "subagent/model-selection-policy": {"allowedModels": _allowed_models(version)},
    }
    unread = ["deliverables/presented", "workspace/changes"]
    unread += [kind for kind in _strict_shapes(2) if not kind.startswith("tool/code-dispatch")]
    shapes = {
        "subagent/catalog": _child_entry(),
        "image/offload": exactly({"targets": list_of(exactly(_open("seq imageIndexes")), may_be_empty=False)}),
    }
    if version == 3:
        shapes[SYSTEM] = exactly(_open("turn step message"))
        # The conversion of its parent reads this too.
        fields["subagent/descriptor"] = {"provider": or_else(TEXT, "unknown"), "label?": TEXT}
        fields["team/message/queued"] = {"message?": having({"content": or_else(content, [])})}
    else:
        fields |= {DEVELOPER: {}, "working-directory/change": {}}
        unread += ["job/registered", "job/settled"]
    return dict.fromkeys(unread, ANYTHING) | {kind: having(own) for kind, own in fields.items()} | shapes


@cache
def data_shapes(version: int) -> dict[str, Shape]:
    """By type, for every type that the format knows."""
    return _strict_shapes(version) if messages.is_strict(version) else _open_shapes(version)


def system_source(version: int) -> dict[str, str]:
    old = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
    return {"kind": "system-prompt"} if version >= 4 else old


def plugin_source(version: int, plugin: str) -> dict[str, str]:
    return {"kind": f"plugin:{plugin}"} if version >= 4 else {"kind": "plugin", "plugin": plugin}


def range_keys(version: int) -> tuple[str, str]:
    """How a replacing message names the first and last of those that it replaces."""
    return ("startSeq", "endSeq") if version >= 3 else ("start", "end")
