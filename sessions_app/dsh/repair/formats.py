"""What each format allows. Formats 0 to 3 are judged by what DSH's conversion to format 4 takes."""

from functools import cache

# Formats 0 to 2 list the keys of every event's data. A question mark makes one optional.
_OLD_KEYS = {
    "agent-preset/selected": "agentPreset",
    "agent/inbox/spliced": "target start inserted removedCount? outcome?",
    "approval/asked": "id toolName callId? reason?",
    "approval/decided": "id outcome",
    "approval/policy": "policy source?",
    "assistant/message": "turn step message usage? interrupted?",
    "command/done": "commandId kind text? sourceEventSeq?",
    "command/run": "commandId name source args?",
    "compaction/end": "turn compactionId? sourceCommandId? error?",
    "compaction/prune": "shadowedRange shadowedSeqs shadowedTokenCount",
    "compaction/start": "turn compactionId? sourceCommandId?",
    "compaction/summary": "summary shadowedRange shadowedSeqs shadowedTokenCount provider model compactionId? "
    "sourceCommandId? maxTokens? usage? rawOutput? llmStreamCall?",
    "feedback/record": "text",
    "goal/change": "kind version operation goal? roundsStarted? createdAt? updatedAt? cleared? clearedAt?",
    "hook/invoked": "turn point dialect handlerId matcher?",
    "hook/result": "turn point handlerId decision durationMs exitCode? stderrSummary?",
    "llm/retry": "turn step provider mode policyKey retry delayMs failure retryId? maxRetries?",
    "llm/retry-started": "retryId turn step retry",
    "model/selection": "provider model reasoningEffort?",
    "permission/preset": "preset",
    "plan/mode": "active",
    "request/context": "provider model contextWindow?",
    "request/header": "header reason startsSeries?",
    "sandbox/mode": "mode source?",
    "schedule/change": "version operation schedule? id? acceptedAt?",
    "session-log-deepseek/delivery-accepted": "sessionId throughSeq",
    "session/end-seed": "",
    "session/title": "title messageSeqs source",
    "session/title-llm-request": "titleProvider messageSeqs route system messages maxTokens",
    "step/end": "turn step",
    "step/start": "turn step",
    "subagent/descriptor": "mode version provider label? agentProvider? agentModel? agentReasoningEffort? persona? "
    "toolFilter?",
    "subagent/model-selection-policy": "allowedModels",
    "team/member": "version teamId member",
    "team/message/delivered": "version teamId messageId targetId",
    "team/message/queued": "version teamId message",
    "team/task": "version teamId task",
    "todo/write": "todos",
    "tool-workflow/agent-end": "runId seq outcome",
    "tool-workflow/agent-start": "runId seq label childId phase?",
    "tool-workflow/run-end": "runId stopReason",
    "tool-workflow/run-start": "runId name",
    "tool/call": "turn step callId name arguments",
    "tool/code-dispatch": "rootCallId parentCallId subCallId name arguments isError content",
    "tool/code-dispatch-start": "rootCallId parentCallId subCallId name arguments",
    "tool/result": "turn step message error? meta?",
    "turn/end": "turn reason",
    "turn/start": "turn trigger?",
    "user/message": "role id content source",
    "web/deepseek-search-llm-request": "endpoint apiVersion body",
}
_KEYS_FROM_1 = {"session-log-deepseek/delivery-accepted": "sessionId throughSeq sessionFormatVersion?"}
_KEYS_FROM_2 = {
    "assistant/attempt": "turn step stream",
    "assistant/message": "turn step message stream? usage? interrupted?",
    "feedback/message-delete": "sessionId messageId",
    "feedback/message-put": "sessionId item",
    "session/end-seed": "inherited?",
}
_TYPES_FROM_3 = {"system/message", "tool/ptc-dispatch", "tool/ptc-dispatch-start", "subagent/catalog", "image/offload"}
_TYPES_FROM_3 |= {"deliverables/presented", "workspace/changes"}
_TYPES_FROM_4 = {"developer/message", "job/registered", "job/settled", "working-directory/change"}

# Formats 0 and 1 keep a reply's pieces as rows of their own. The packed ones stand for several events each.
PACKED_TYPES = frozenset({"text-chunks", "reasoning-chunks", "tool-call-chunks"})
CHUNK_TYPES = PACKED_TYPES | {"assistant/chunk"}
ROLES = {
    "system/message": "system",
    "developer/message": "developer",
    "user/message": "user",
    "assistant/message": "assistant",
    "tool/result": "tool",
}
OLD_SENDERS = frozenset(
    {"user", "plugin", "model", "tool", "agent-instructions", "session-reference", "team-message", "goal"}
    | {"skill-invocation", "skill-catalog", "coordinator", "subagent-report", "subagent-settled", "webhook"}
    | {"agent-message"}
)


def _old_keys(version: int) -> dict[str, str]:
    return _OLD_KEYS | (_KEYS_FROM_1 if version >= 1 else {}) | (_KEYS_FROM_2 if version >= 2 else {})


@cache
def known_types(version: int) -> frozenset[str]:
    types = set(_old_keys(version))
    if version < 2:
        types |= CHUNK_TYPES
    if version >= 3:
        types = types - {"tool/code-dispatch", "tool/code-dispatch-start"} | _TYPES_FROM_3
    return frozenset(types | _TYPES_FROM_4 if version >= 4 else types)


@cache
def data_keys(version: int, kind: str) -> tuple[frozenset[str], frozenset[str]]:
    """The keys that an event's data needs, and all that it may have, in a format before 3."""
    keys = _old_keys(version)[kind].split()
    return frozenset(key for key in keys if not key.endswith("?")), frozenset(key.rstrip("?") for key in keys)


def system_source(version: int) -> dict[str, str]:
    old = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
    return {"kind": "system-prompt"} if version >= 4 else old


def range_keys(version: int) -> tuple[str, str]:
    """How a replacing message names the first and last of those that it replaces."""
    return ("startSeq", "endSeq") if version >= 3 else ("start", "end")
