"""The shapes of a log's events, in every format, and how a line is decoded into one."""

import json
import re
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from sessions_app.lib.text import storable
from sessions_app.lib.tokens import Tokens

LATEST_FORMAT = 4
LATEST_MILLIS = 3e13

# Bounds keep a damaged number from overflowing a date or a database column later.
Millis = Annotated[float, Meta(ge=0, le=LATEST_MILLIS)]
Count = Annotated[int, Meta(ge=0, le=2**36)]
Data = TypeVar("Data")
_NO_STREAM = msgspec.Raw(b"[]")


class BadLine(ValueError):
    """Not a JSON event at all."""


class BadEvent(ValueError):
    """A known event with the wrong shape."""


class Shape(Struct, rename="camel", gc=False):
    """Fields that are not declared, such as a request's tool list, are skipped without being built."""


class Header(Shape):
    id: Annotated[str, Meta(min_length=1)]
    version: Count = 0
    created_at: Millis = 0
    cwd: str | None = None
    parent_session: str | None = None
    origin: str | None = None
    agent_preset: str | None = None
    seed_length: Count = 0
    is_seeded: bool = False

    @property
    def kind(self) -> str:
        """A fork has a parent too, but is a session of its own."""
        return "subagent" if self.origin == "subagent" else "fork" if self.parent_session else "root"

    @property
    def starts_inherited(self) -> bool:
        return self.is_seeded or self.seed_length > 0

    @property
    def numbers_every_line(self) -> bool:
        """Formats 0 and 1 pack streamed chunks into rows that have no `seq`, which leaves gaps."""
        return self.version >= 2


class Attachment(Shape):
    attachment_id: str = ""
    name: str | None = None
    media_type: str | None = None


class Block(Shape):
    type: str = ""
    text: str = ""
    attachment: Attachment | None = None
    # Up to format 3, a tool result wraps its blocks in one more.
    content: "list[Block] | str" = ""
    is_error: bool = False


class Route(Shape):
    provider: str = ""
    model: str = ""


class Sender(Route):
    kind: str = ""
    name: str | None = None
    plugin: str | None = None
    rpc_id: str | None = None
    call_id: str = ""


class LoggedUsage(Shape):
    input_tokens: Count = 0
    cache_read_tokens: Count | None = 0
    cache_write_tokens: Count | None = 0
    output_tokens: Count = 0

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.input_tokens, self.cache_read_tokens or 0, self.cache_write_tokens or 0, self.output_tokens)


class Body(Shape):
    content: list[Block] = []
    source: Sender = field(default_factory=Sender)
    is_error: bool = False
    id: Any = None


class UserMessage(Shape):
    content: list[Block]
    source: Sender
    id: Any = None


class Steering(Shape):
    """Input during a turn, as the earliest logs recorded it."""

    content: list[Block] = []
    source: Sender = field(default_factory=lambda: Sender(kind="user"))
    message: Body | None = None
    id: Any = None


class Splice(Shape):
    """A change to one of the input queues."""

    target: str = ""
    start: Count = 0
    removed_count: Count = 0
    inserted: list[Body] = []
    outcome: str = ""


class _Request(Shape):
    config: Route


class RequestHeader(Shape):
    header: _Request


class Reply(Shape):
    message: Body = field(default_factory=Body)
    content: list[Block] = []
    usage: LoggedUsage | None = None
    interrupted: bool = False
    provenance: Route | None = None  # where the earliest logs name the model
    stream: msgspec.Raw = _NO_STREAM

    def __post_init__(self) -> None:
        self.content = self.message.content or self.content


class Attempt(Shape):
    """A failed request. It may have been billed, and part of its reply may have arrived."""

    stream: msgspec.Raw = _NO_STREAM


class ToolCall(Shape):
    name: str
    call_id: str = ""
    arguments: Any = None

    def __post_init__(self) -> None:
        self.arguments = parse_arguments(self.arguments)


class ResultMeta(Shape):
    # Plugins put what they like here, so no type is assumed.
    path: Any = None
    operation: Any = None
    diffs: Any = None
    lines: msgspec.Raw = msgspec.Raw()  # of a read, which few readers need
    total_lines: Any = None


class ToolResult(Shape):
    message: Body | None = None
    call_id: str = ""
    content: list[Block] = []
    is_error: bool = False
    meta: ResultMeta | list[Any] | str | float | bool | None = None
    error: Any = None

    def __post_init__(self) -> None:
        if self.message:
            self.call_id = self.message.source.call_id
            self.content, self.is_error = self.message.content, self.message.is_error
        if self.content and (wrapper := self.content[0]).type == "tool-result":
            inner = wrapper.content
            self.content = [Block("text", inner)] if isinstance(inner, str) else inner
            self.is_error = wrapper.is_error


class Dispatch(ToolResult):
    """A tool run from inside `run_code`: its call and its result in one event."""

    name: str = ""
    arguments: Any = None


class LoggedError(Shape):
    message: str = ""
    code: str | int | None = None

    @property
    def sentence(self) -> str:
        return f"{self.message} ({self.code})" if self.code else self.message


class _Reason(Shape):
    kind: str = ""
    error: LoggedError | None = None


class TurnStart(Shape):
    pass


class TurnEnd(Shape):
    reason: _Reason = field(default_factory=_Reason)


class StepEnd(Shape):
    pass


class Retry(Shape):
    failure: LoggedError = field(default_factory=LoggedError)


class Title(Shape):
    title: str


class DirectoryChange(Shape):
    cwd: str


class Descriptor(Shape):
    label: str | None = None


class ChildStarted(Shape):
    child_id: Annotated[str, Meta(min_length=1)]
    label: str | None = None


class SeedEnd(Shape):
    inherited: bool = False


class Compaction(Route):
    summary: list[Block] | str = ""
    usage: LoggedUsage | None = None


class SlashCommand(Shape):
    name: str = ""
    args: str | None = None


class SlashOutcome(Shape):
    kind: str = ""
    text: str | None = None


class _Rating(Shape):
    note: str = ""


class Feedback(Shape):
    """On the session, or with `item` on one reply."""

    text: str = ""
    item: _Rating | None = None


class _Goal(Shape):
    objective: str


class GoalChange(Shape):
    goal: _Goal | None = None


class ApprovalAsked(Shape):
    id: str
    tool_name: str = ""
    call_id: str = ""
    reason: str = ""


class ApprovalDecided(Shape):
    id: str
    outcome: str


class Event(Shape, Generic[Data]):
    data: Data
    seq: Count = 0
    time: Millis = 0
    surface_op: Any = None

    @property
    def replaces(self) -> bool:
        """It takes the place of earlier messages for the model. The transcript keeps those."""
        return isinstance(self.surface_op, dict)

    @property
    def replaced_ends(self) -> tuple[int, int] | None:
        """The numbers of the first and last of those messages. Format 3 renamed both fields."""
        start, end = (self.surface_op.get(f"{name}Seq", self.surface_op.get(name)) for name in ("start", "end"))
        return (start, end) if type(start) is int and type(end) is int and min(start, end) >= 0 else None


class _Envelope(Shape):
    type: str
    seq: Count | None = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_ANYTHING = msgspec.json.Decoder()
_USUAL_START = re.compile(rb'\{"type":"([^"\\]+)","seq":(\d{1,10}),').match


def envelope(line: bytes) -> tuple[bytes, int | None]:
    """The line's type and `seq`, from its first bytes if it is written as DSH writes it."""
    if (start := _USUAL_START(line)) and line[-1:] == b"}":
        return start[1], int(start[2])
    try:
        found = parse(line, _ENVELOPE)
    except BadEvent as error:
        raise BadLine from error
    return found.type.encode(), found.seq


def parse(text: bytes | str, decoder: msgspec.json.Decoder[Any] = _ANYTHING) -> Any:
    try:
        try:
            return decoder.decode(text)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            # DSH reads past bytes that are not UTF-8, and can write half a surrogate pair, which only `json` accepts.
            loose = json.loads(text if isinstance(text, str) else text.decode("utf-8-sig", "replace"))
            return decoder.decode(storable(json.dumps(loose, ensure_ascii=False)))
    except msgspec.ValidationError as error:
        raise BadEvent(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise BadLine from error


def parse_arguments(arguments: Any) -> dict[str, Any]:
    """A call's arguments by name. They are the model's own JSON, so they may be anything at all."""
    try:
        parsed = parse(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        parsed = arguments
    return parsed if isinstance(parsed, dict) else {"arguments": parsed} if parsed else {}


def text_of(content: list[Block] | str) -> str:
    if isinstance(content, str):
        return content
    if len(content) == 1:
        return content[0].text
    return "\n".join([block.text for block in content if block.text])
