"""What a log is boiled down to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

import msgspec

from sessions_app.dsh.log.events import Block, Header
from sessions_app.dsh.log.folder_moves import FolderMove
from sessions_app.dsh.log.problems import Problem
from sessions_app.lib.tokens import Tokens

from .tools import PLAN, QUESTION, PendingCall, ToolExchange

# Usage is kept by the quarter hour, from which a day can be summed in any time zone.
SLOT_SECONDS = 900


class Kind(StrEnum):
    PROMPT = "prompt"
    UPLOAD = "upload"  # the attachments of the prompt before it
    DELEGATION = "delegation"  # the task that a parent gave its subagent
    CONTEXT = "context"  # injected by DSH or a plugin
    REPLY = "reply"
    REASONING = "reasoning"
    TOOL_CALL = "tool-call"
    TOOL_RESULT = "tool-result"
    COMMAND = "command"  # a slash command
    COMPACTION = "compaction"
    SUBAGENT = "subagent"
    NOTICE = "notice"


class Source(IntEnum):
    """What a search hit counts as. What people wrote and were told comes first."""

    TITLE = 0
    USER = 1
    ASSISTANT = 2
    ERROR = 3
    COMMAND = 4
    FILE = 5
    REASONING = 6
    TOOL = 7


class TranscriptEntry(msgspec.Struct, gc=False):
    """One item of a transcript. Positions count from 1."""

    position: int
    turn: int
    opens_turn: bool
    time: int
    kind: Kind
    source: Source | None  # None keeps boilerplate out of the search index
    text: str
    name: str
    failed: bool
    detail: dict[str, Any] | None
    # Its place in what the model is sent: its event's number, or the first number that its event replaced.
    place: int


class Withdrawal(NamedTuple):
    """A rewind took back the entries between these positions whose places lie in this range."""

    first_position: int
    last_position: int
    first_place: int
    last_place: int


class Purpose(StrEnum):
    REPLY = "reply"
    FAILED = "failed"  # it gave no whole reply
    COMPACTION = "compaction"


class Request(msgspec.Struct, array_like=True, gc=False):
    """One request to a model. Its tokens are nought if the log gives no usage."""

    time: int
    turn: int
    purpose: Purpose
    provider: str
    model: str
    tokens: Tokens


class UsageKey(NamedTuple):
    slot: int
    provider: str
    model: str
    compaction: bool


def usage_by_slot(made: Iterable[Request], retracted: Iterable[Request]) -> dict[UsageKey, Tokens]:
    """What the requests change in each quarter hour's usage."""
    usage: dict[tuple[int, str, str, bool], Tokens] = {}
    nothing = Tokens()
    for requests, combine in ((made, Tokens.__add__), (retracted, Tokens.__sub__)):
        for request in requests:
            slot = request.time // 1000 // SLOT_SECONDS * SLOT_SECONDS
            key = (slot, request.provider, request.model, request.purpose is Purpose.COMPACTION)
            usage[key] = combine(usage.get(key, nothing), request.tokens)
    return {UsageKey(*key): tokens for key, tokens in usage.items() if tokens != nothing}


class Queued(msgspec.Struct, array_like=True):
    """A place in one of DSH's input queues. It has no content unless it is this session's own prompt."""

    id: Any = None
    content: list[Block] = []
    time: int = 0
    is_delegated: bool = False


class Approval(msgspec.Struct, array_like=True):
    position: int
    tool: str


class Counts(msgspec.Struct):
    """The session's own totals, without inherited events."""

    turns: int = 0
    steps: int = 0
    prompts: int = 0
    replies: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    uploads: int = 0
    compactions: int = 0
    tokens: Tokens = Tokens()
    compaction_tokens: Tokens = Tokens()


class Summary(msgspec.Struct, omit_defaults=True):
    """Everything that is needed to go on reading where the last read stopped."""

    header: Header | None = None
    counts: Counts = msgspec.field(default_factory=Counts)
    problems: list[Problem] = []
    title: str = ""
    title_is_own: bool = False
    label: str = ""
    opening: str = ""  # the start of the first prompt or goal, while there is no title
    provider: str = ""
    model: str = ""
    cwd: str = ""
    moves: list[FolderMove] = []
    time: int = 0  # of the latest event
    first_time: int = 0
    last_time: int = 0
    line: int = 0
    seq: int | None = -1  # None after damage, when a gap is already explained
    position: int = 0
    inherited: int = 0
    begun: bool = False  # the end of the seed, or an event as late as the header, has been seen
    turn: int = 0
    turn_open: bool = False
    turn_shown: bool = True
    pending: dict[str, PendingCall] = {}
    shell_directories: dict[str, str] = {}  # of shells that outlive a call, by terminal
    approvals: dict[str, Approval] = {}  # asked and not decided
    queues: dict[str, list[Queued]] = {}
    claimed: list[Queued] = []  # taken from a queue and not yet logged as a message
    chunks: list[bytes] = []  # the lines of a reply that is not yet whole
    chunks_finished: bool = False
    feedback_shown: bool = False
    place: int = 0  # of the latest event
    replaced: dict[int, tuple[int, int]] = {}  # the places that each replacing event stands for, by its number
    compacted_at: int | None = None  # the number of the latest note of a compaction
    numbered_from: int = 1  # the first position whose place is in today's numbering

    @property
    def waiting_on(self) -> str:
        """What the log's last turn needs from a person. A DSH that was killed meanwhile leaves the same log."""
        tools = {call.name for call in self.pending.values()}
        return "approval" if self.approvals else "question" if QUESTION in tools else "plan" if PLAN in tools else ""


@dataclass
class Touch:
    position: int
    first_time: int
    last_time: int
    changes: list[tuple[int, int, int]] = field(default_factory=list)  # each one's call, result and time


@dataclass
class Harvest:
    """What one stretch of a log adds to the session."""

    entries: list[TranscriptEntry] = field(default_factory=list)
    # The lines around each edit, by its result's position. No transcript shows them, but a diff does.
    edit_contexts: dict[int, str] = field(default_factory=dict)
    touches: dict[tuple[str, str], Touch] = field(default_factory=dict)  # by path and role
    requests: list[Request] = field(default_factory=list)
    calls: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by kind, name and detail
    failures: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    withdrawals: list[Withdrawal] = field(default_factory=list)
    exchanges: dict[int, ToolExchange] = field(default_factory=dict)  # by the call's position, if they are kept
    disowned: bool = False  # what earlier stretches added turned out to be inherited
