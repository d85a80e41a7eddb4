"""The types of events that several readers must agree on. A type is a string, or bytes as `envelope` gives it."""

PROMPT = "user/message"
REPLY = "assistant/message"
ATTEMPT = "assistant/attempt"
CALL = "tool/call"
RESULT = "tool/result"

# Formats 0 and 1 log a reply piece by piece before they log it whole, and pack a run of pieces into one row.
CHUNK = "assistant/chunk"
ARGUMENT_CHUNKS = "tool-call-chunks"
PACKED_CHUNKS = frozenset({"text-chunks", "reasoning-chunks", ARGUMENT_CHUNKS})
CHUNKS = PACKED_CHUNKS | {CHUNK}

_REQUEST_ENDS = {REPLY, "llm/retry", "step/end", "turn/end", "turn/start", "session/end-seed", "compaction/summary"}

_ANY_CHUNK = {*CHUNKS, *map(str.encode, CHUNKS)}
_ANY_REQUEST_END = {*_REQUEST_ENDS, *map(str.encode, _REQUEST_ENDS)}


def is_chunk(kind: str | bytes) -> bool:
    return kind in _ANY_CHUNK


def ends_request(kind: str | bytes) -> bool:
    """No later chunk belongs to the same reply. Unless this is the `REPLY`, the chunks are all there is of it."""
    return kind in _ANY_REQUEST_END
