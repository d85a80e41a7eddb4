"""The shapes of a message's parts: its blocks, its sender, and the pieces in which a reply arrived.

DSH's conversion knows every key that formats 0 to 2 may have. Later formats are open to plugins.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sessions_app.dsh.log.vocabulary import ARGUMENT_CHUNKS, PACKED_CHUNKS
from sessions_app.dsh.log.writer import encode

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
    UNUSABLE,
    Json,
    Shape,
    accepting,
    always,
    by,
    either,
    exactly,
    fits,
    having,
    list_of,
    one_of,
    or_else,
    part,
    then,
    where,
    without,
)

UNKNOWN = "unknown"
SOME_NAME = or_else(NAME, UNKNOWN)
SOME_TEXT = or_else(TEXT, "")
SOME_COUNT = or_else(COUNT, 0)
SOME_POSITIVE = or_else(POSITIVE, 1)


def is_strict(version: int) -> bool:
    return version < 3


def record(version: int, fields: Mapping[str, Shape]) -> Shape:
    return exactly(fields) if is_strict(version) else having(fields)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def as_text(block: object) -> Any:
    """What can be read of a block that DSH does not take."""
    if isinstance(block, str):
        return text_block(block)
    if not isinstance(block, dict | list) or not block:
        return UNUSABLE
    if isinstance(text := part(block).get("text"), str):
        return text_block(text)
    if isinstance(inner := part(block).get("content"), list):
        return text_block("\n".join(each["text"] for each in map(as_text, inner) if each is not UNUSABLE))
    return text_block(encode(block).decode())


_SIZE = {"width": SOME_POSITIVE, "height": SOME_POSITIVE}
_IMAGE = exactly(
    {
        "attachmentId": NAME,
        "mediaType": or_else(one_of("image/png", "image/jpeg", "image/webp", "image/gif"), "image/png"),
        "bytes": SOME_COUNT,
        **_SIZE,
        "name?": TEXT,
        "originalDimensions?": exactly({"width": POSITIVE, "height": POSITIVE}),
    }
)
_FILE = {"attachmentId": NAME, "name": SOME_TEXT, "bytes": SOME_COUNT}
# The blocks that no message may have, or only one of the developer.
_RESERVED_BLOCKS = {3: ("tool-result",), 4: ("tool-result", "tool-addition", "tool-removal")}
_BLOCK_TYPES = ("text", "reasoning", "image", "file", "tool-call")


def _block_type(version: int) -> Shape:
    if is_strict(version):
        return one_of(*_BLOCK_TYPES)
    return where(TEXT, lambda name: name not in _RESERVED_BLOCKS[version])


@cache
def block(version: int, leaves_calls: bool = False) -> Shape:
    """With `leaves_calls`, what a call is named is left to the rules for calls, which know more."""
    strict = is_strict(version)
    call = {"id": SOME_NAME, "name": SOME_NAME if strict else SOME_TEXT, "arguments": or_else(TEXT, "{}")}
    known: dict[str, dict[str, Shape]] = {
        "text": {"text": SOME_TEXT},
        "reasoning": {"text": SOME_TEXT},
        "image": {"attachment": _IMAGE if strict else OBJECT},
        "file": {"attachment": record(version, _FILE)},
        "tool-call": {f"{key}?": ANYTHING for key in call} if leaves_calls else call,
    }
    shapes = {name: record(version, {"type": ANYTHING} | fields) for name, fields in known.items()}
    taken = by("type", shapes, having({"type": _block_type(version)}))

    def mend(value: object) -> object:
        mended = taken(value)
        if mended is UNUSABLE and part(value).keys() >= call.keys():
            return taken(part(value) | {"type": "tool-call"})
        return as_text(value) if mended is UNUSABLE else mended

    return mend


def _unsent_block(version: int) -> Shape:
    if is_strict(version):
        return block(version)
    if version == 3:
        return either(having({"type": _block_type(3)}), as_text)
    return lambda value: as_text(value) if part(value).get("type") in _RESERVED_BLOCKS[4] else value


@cache
def unsent_blocks(version: int) -> Shape:
    """Of a summary's or a queued message's blocks, which are only copies, less is asked."""
    return blocks(_unsent_block(version))


def blocks(shape: Shape) -> Shape:
    """A lone text or block is taken for a list of one."""
    members = list_of(shape)
    return lambda value: members([value] if isinstance(value, str | dict) and value else value)


_GOAL_CHANGE_KEYS = {"kind": one_of("goal/change"), "version": one_of(1)}
_GOAL_REFERENCE = {"id": NAME, "revision": POSITIVE}
_GOAL = _GOAL_REFERENCE | {"objective": NAME, "maxGoalRounds": POSITIVE}
_BLOCKED_GOAL = exactly(_GOAL | {"phase": ANYTHING, "blockedReason": exactly({"code": NAME, "message": NAME})})
_CLEARED_GOAL = {"cleared": exactly(_GOAL_REFERENCE), "clearedAt": COUNT}
_CHANGED_GOAL = {
    "goal": by("phase", {"blocked": _BLOCKED_GOAL}, exactly(_GOAL | {"phase": one_of("active", "paused", "complete")})),
    **dict.fromkeys(["roundsStarted", "createdAt", "updatedAt"], COUNT),
}
_GOAL_OPERATION = one_of("create", "edit", "pause", "resume", "complete", "block")
GOAL_CHANGE = by(
    "operation",
    {"clear": exactly(_GOAL_CHANGE_KEYS | {"operation": ANYTHING} | _CLEARED_GOAL)},
    exactly(_GOAL_CHANGE_KEYS | {"operation": _GOAL_OPERATION} | _CHANGED_GOAL),
)
_EARLY_GOAL_SENDER = exactly(
    {"kind": ANYTHING, "goalId": NAME, "revision": POSITIVE, "round": one_of(0), "change": GOAL_CHANGE}
)


def is_early_goal_message(message: Json) -> bool:
    """Before goals had events of their own, a message carried each change, and spelled it out."""
    source = message.get("source")
    if part(source).get("kind") != "goal" or not fits(_EARLY_GOAL_SENDER, source):
        return False
    source, change = message["source"], message["source"]["change"]
    state = {key: change[key] for key in (_CLEARED_GOAL if "cleared" in change else _CHANGED_GOAL)}
    goal = change.get("cleared") or change["goal"]
    is_same_goal = (goal["id"], goal["revision"]) == (source["goalId"], source["revision"])
    return is_same_goal and message["content"] == [text_block(f"<goal_state>{encode(state).decode()}</goal_state>")]


def _references_add_up(references: list[Json]) -> bool:
    return len({each["sessionId"] for each in references}) == len(references) and all(
        each["inputIndex"] == index
        and each["retainedMessages"] + each["omittedMessages"] == each["originalMessages"]
        and each["truncated"] == bool(each["omittedMessages"] or each["omittedBytes"])
        for index, each in enumerate(references)
    )


def _references(version: int) -> Shape:
    counts = ["originalMessages", "retainedMessages", "omittedMessages", "omittedBytes", "inputIndex"]
    reference = {
        "sessionId": NAME,
        "label": SOME_TEXT,
        "capturedThroughSeq": either(COUNT, one_of(None)),
        "capturedFormatVersion?": one_of(*range(1, version + 1)),
        "compacted": BOOLEAN,
        "truncated": BOOLEAN,
        **dict.fromkeys(counts, COUNT),
    }
    return where(list_of(exactly(reference), may_be_empty=False), _references_add_up)


def _plugin_sender(version: int) -> Shape:
    def with_forms(own: dict[str, Shape]) -> Shape:
        own = own | {"kind": ANYTHING, "plugin": SOME_NAME}
        formless = exactly(own | {"sections?": ANYTHING, "summary?": ANYTHING})
        sections = or_else(list_of(exactly({"name": SOME_NAME, "text": SOME_TEXT})), [])
        forms = {
            "snapshot": exactly(own | {"form": ANYTHING, "sections": sections}),
            "notice": exactly(own | {"form": ANYTHING, "summary": SOME_TEXT}),
            **dict.fromkeys(["instructions", "catalog", "relay", "recall"], exactly(own | {"form": ANYTHING})),
        }
        return by("form", forms, formless)

    # The first releases gave a compaction no id.
    compaction = {"compactionId?" if version == 0 else "compactionId": SOME_NAME, "sourceCommandId?": NAME}
    return by("plugin", {"compact": with_forms(compaction)}, with_forms({}))


def _old_senders(version: int) -> dict[str, Shape]:
    relay = {"form": always("relay"), "senderSessionId": SOME_NAME}
    notice = {"form": always("notice"), "summary": SOME_TEXT}
    change = exactly({"action": one_of("set", "replace", "remove"), "scope": TEXT, "path": TEXT, "digest?": TEXT})
    skills = or_else(list_of(exactly({"name": NAME, "description": SOME_TEXT})), [])
    fields: dict[str, dict[str, Shape]] = {
        "user": {"rpcId?": NAME, "clientTimeZone?": NAME},
        "model": {"provider": SOME_NAME, "model": SOME_NAME, "replayState?": ANYTHING},
        "tool": {"callId": SOME_NAME},
        "agent-instructions": {
            "form": always("instructions"),
            "changes": or_else(list_of(change), []),
            "baseline?": TRUE,
            "baselineIdentity?": NAME,
        },
        "session-reference": {"form": always("recall"), "version": always(1), "references": _references(version)},
        "team-message": dict.fromkeys(["teamId", "messageId", "senderId"], SOME_NAME) | {"senderName": SOME_TEXT},
        "goal": {"goalId": NAME, "revision": POSITIVE, "round": POSITIVE},
        "skill-invocation": {"form": always("instructions"), "name": SOME_NAME},
        "skill-catalog": {"form": always("catalog"), "entries": skills, "update?": TRUE},
        **dict.fromkeys(["coordinator", "subagent-report", "agent-message"], relay),
        "subagent-settled": notice | {"senderSessionId": SOME_NAME},
        "webhook": notice | dict.fromkeys(["provider", "source", "deliveryId", "ruleId"], SOME_NAME),
    }
    senders = {kind: exactly({"kind": ANYTHING} | own) for kind, own in fields.items()}
    return senders | {"plugin": _plugin_sender(version)}


@cache
def sender(version: int) -> Shape:
    """A message whose sender is lost is not passed off as a person's."""
    if version >= 3:
        plugin = having({"plugin": or_else(TEXT, "unknown")}) if version == 3 else _named_after_plugin
        return or_else(by("kind", {"plugin": plugin}, having({"kind": NAME})), {"kind": "unknown"})
    known = _old_senders(version)

    def as_plugin(source: object) -> object:
        return known["plugin"]({"kind": "plugin", "plugin": part(source).get("kind")})

    return or_else(by("kind", known, as_plugin), {"kind": "plugin", "plugin": "unknown"})


def _named_after_plugin(source: Json) -> Json:
    return without(source, "plugin") | {"kind": f"plugin:{SOME_NAME(source.get('plugin'))}"}


@cache
def usage(version: int) -> Shape:
    others = ["cacheReadTokens?", "cacheWriteTokens?"] + ["totalTokens?", "reasoningTokens?"] * is_strict(version)
    return record(version, {"inputTokens": SOME_COUNT, "outputTokens": SOME_COUNT} | dict.fromkeys(others, COUNT))


@cache
def chunk(version: int) -> Shape:
    delta = having({"index": COUNT, "text": TEXT}) if version < 2 else ANYTHING
    call_delta = having({"index": COUNT, "id": SOME_TEXT, "name?": TEXT, "argumentsDelta": TEXT})
    shapes = {
        "block-start": having({"blockType": or_else(_block_type(version), "text")}),
        "block-end": having({"block": block(version)}),
        "text-delta": delta,
        "reasoning-delta": delta,
        "tool-call-delta": call_delta if version < 2 else ANYTHING,
        "usage": ANYTHING,
        "finish": ANYTHING,
    }
    return by("type", shapes)


def packed_pieces(kind: str, own: Mapping[str, Shape]) -> Shape:
    """Several pieces of one block, with the time between each two."""
    is_call = kind == ARGUMENT_CHUNKS
    key = "args" if is_call else "texts"
    gap_list = list_of(INTEGER)

    def with_gaps(run: Json) -> Json:
        gaps = len(run[key]) - 1
        return run if fits(gap_list, run.get("dt")) and len(run["dt"]) == gaps else run | {"dt": [0] * gaps}

    fields = {**own, "index": SOME_COUNT, "dt?": ANYTHING, key: list_of(SOME_TEXT, may_be_empty=False)}
    return then(exactly(fields | ({"id": SOME_NAME, "name?": NAME} if is_call else {})), with_gaps)


def _open_stream() -> Shape:
    chunks = {
        "block-start": having({"blockType?": accepting(lambda name: name not in _RESERVED_BLOCKS[4])}),
        "block-end": having({"block?": _unsent_block(4)}),
    }
    pieces = accepting(lambda value: type(value) is list)
    entries = {"chunk": having({"chunk": by("type", chunks, OBJECT)}), ARGUMENT_CHUNKS: having({"args": pieces})}
    return or_else(list_of(by("type", entries, having({"texts": pieces}))), [])


@cache
def stream(version: int) -> Shape:
    """From format 2 on, a reply holds its own pieces. Only a conversion looks at them closely."""
    if version >= 4:
        return _open_stream()
    time = or_else(INTEGER, 0)
    shapes = {kind: packed_pieces(kind, {"type": ANYTHING, "time0": time}) for kind in PACKED_CHUNKS}
    shapes["chunk"] = exactly({"type": ANYTHING, "time": time, "chunk": chunk(version)})
    return or_else(list_of(by("type", shapes)), [])
