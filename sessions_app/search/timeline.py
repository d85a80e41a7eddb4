"""A session as problem, investigation, files, edits, tests and result, worked out from the log alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, TypeVar

import msgspec
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.dsh.fold.fields import arguments_of, text_argument
from sessions_app.dsh.fold.harvest import Kind
from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE
from sessions_app.dsh.fold.tools import FILE_TOOLS, READERS, SHELLS, call_headline
from sessions_app.files.entries import ROLES
from sessions_app.lib.message_ids import LAST_POSITION, message_id
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import Message, Session, TextReader
from sessions_app.sql import mirror_as_it_stands

from .snippets import squeeze

STAGES = {
    "problem": gettext_noop("Problem"),
    "investigation": gettext_noop("Investigation"),
    "files": gettext_noop("Files"),
    "edits": gettext_noop("Edits"),
    "tests": gettext_noop("Tests"),
    "result": gettext_noop("Result"),
}
# A long stage keeps its beginning and its end.
_KEPT_AT_EACH_END = 15
_TEXT_LENGTH = 240
_READ_LENGTH = 400
_TEST_COMMAND = re.compile(
    r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|nextest|Invoke-Pester)\b"
    r"|\b(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mvn|gradlew?|make|mix|swift|manage\.py)\s+(?:run\s+)?(?:test|check)\b"
    r"|(?:^|&&|;)\s*(?:(?:python[\d.]*|py|node|bash|sh)\s+(?:-\w+\s+)*|\./)\S*(?:test|check)\S*",
    re.IGNORECASE,
)
_WRITERS = FILE_TOOLS - READERS
_Found = TypeVar("_Found")
_IS_STEP = Q(failed=True) | Q(kind__in=[Kind.PROMPT, Kind.DELEGATION, Kind.TOOL_CALL, Kind.REPLY])


class TimelineEntry(msgspec.Struct):
    position: int
    time: int
    text: str
    label: str = ""
    failed: bool = False
    withdrawn: bool = False


@dataclass
class Stage:
    name: str
    head: list[TimelineEntry] = field(default_factory=list)
    omitted: int = 0
    tail: list[TimelineEntry] = field(default_factory=list)

    @property
    def title(self) -> str:
        return gettext(STAGES[self.name])


class _Row(msgspec.Struct, gc=False):
    """A message that is a step. Few of a long session's are shown, so its text is read only when needed."""

    key: int
    turn: int
    time: int
    kind: str
    name: str
    failed: bool
    withdrawn: bool
    stored_detail: str | None

    @property
    def detail(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(self.stored_detail or "{}"))

    def arguments(self, texts: TextReader) -> dict[str, Any]:
        return arguments_of(texts.opening(self.key, _READ_LENGTH), self.detail)


@mirror_as_it_stands()
def timeline(session: Session, kept_at_each_end: int = _KEPT_AT_EACH_END) -> list[Stage]:
    texts = TextReader()

    def step_of(row: _Row) -> TimelineEntry:
        is_call = row.kind == Kind.TOOL_CALL
        text = call_headline(row.arguments(texts), session.cwd) if is_call else texts.opening(row.key, _READ_LENGTH)
        label = row.name if is_call else ""
        return TimelineEntry(row.key & LAST_POSITION, row.time, _shortened(text), label, row.failed, row.withdrawn)

    def file_step(touch: tuple[int, int, str, str]) -> TimelineEntry:
        position, time, path, role = touch
        # No mark: a rewind takes back what was said, and leaves the files as they are.
        return TimelineEntry(
            position, time, _shortened(call_headline({"path": path}, session.cwd)), gettext(ROLES[role])
        )

    rows = _rows_by_stage(session, texts)
    proven = session.touches.exclude(role=COMMAND_ROLE)
    touches = list(proven.order_by("position").values_list("position", "first_time", "path", "role"))
    stages = {name: _stage(name, found, kept_at_each_end, step_of) for name, found in rows.items()}
    stages["files"] = _stage("files", touches, kept_at_each_end, file_step)
    return [stages[name] for name in STAGES]


def _rows_by_stage(session: Session, texts: TextReader) -> dict[str, list[_Row]]:
    stages: dict[str, list[_Row]] = {name: [] for name in STAGES}
    calls: dict[int, _Row] = {}
    endings: dict[int, _Row] = {}
    own = Message.objects.of(session, session.inherited_count + 1).filter(_IS_STEP)
    columns = own.values_list("id", "turn", "time", "kind", "name", "failed", "withdrawn", Cast("detail", TextField()))
    for row in starmap(_Row, columns):
        if row.kind == Kind.TOOL_CALL:
            calls[row.key & LAST_POSITION] = row
            stages[_stage_of(row, texts)].append(row)
        elif row.kind == Kind.TOOL_RESULT:
            calls.get(row.detail.get("call", 0), row).failed = True
        elif row.kind in (Kind.PROMPT, Kind.DELEGATION):
            stages["problem"].append(row)
        else:
            # A turn's result is its last reply, or the error that ended it.
            endings[row.turn] = row
    return stages | {"result": list(endings.values())}


def _stage_of(call: _Row, texts: TextReader) -> str:
    if call.name in SHELLS:
        return "tests" if _TEST_COMMAND.search(text_argument(call.arguments(texts), "command")) else "investigation"
    only_views = call.name == "str_replace_editor" and call.arguments(texts).get("command") == "view"
    return "edits" if call.name in _WRITERS and not only_views else "investigation"


def _stage(name: str, found: list[_Found], kept: int, step_of: Callable[[_Found], TimelineEntry]) -> Stage:
    head, tail = ([step_of(each) for each in end] for end in (found[:kept], found[kept:][-kept:]))
    return Stage(name, head, len(found) - len(head) - len(tail), tail)


def _shortened(text: str) -> str:
    line = squeeze(text)
    return line[:_TEXT_LENGTH] + "…" * (len(line) > _TEXT_LENGTH)


class StepPayload(TypedDict):
    messageId: str
    time: str
    label: str
    text: str
    failed: bool
    withdrawn: bool


class StagePayload(TypedDict):
    stage: str
    items: list[StepPayload]
    omitted: int


class TimelineReply(TypedDict):
    sessionId: str
    stages: list[StagePayload]


def timeline_reply(session: Session, kept_at_each_end: int = _KEPT_AT_EACH_END) -> TimelineReply:
    def payload(step: TimelineEntry) -> StepPayload:
        link, time = message_id(session.session_id, step.position), iso(from_millis(step.time))
        return {
            "messageId": link,
            "time": time,
            "label": step.label,
            "text": step.text,
            "failed": step.failed,
            "withdrawn": step.withdrawn,
        }

    stages: list[StagePayload] = [
        {"stage": stage.name, "items": [payload(step) for step in stage.head + stage.tail], "omitted": stage.omitted}
        for stage in timeline(session, kept_at_each_end)
    ]
    return {"sessionId": session.session_id, "stages": stages}
