"""A session as problem, investigation, files, edits, tests and result, worked out from the log alone."""

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.db.models import Q
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.dsh.fields import arguments_of, text_argument
from sessions_app.dsh.records import Kind
from sessions_app.dsh.tools import FILE_TOOLS, READERS, SHELLS, call_headline
from sessions_app.files.entries import ROLES
from sessions_app.lib.message_ids import LAST_POSITION, message_id
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import Message, Session, TextReader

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
_TEST_COMMAND = re.compile(
    r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|nextest|Invoke-Pester)\b"
    r"|\b(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mvn|gradlew?|make|mix|swift|manage\.py)\s+(?:run\s+)?(?:test|check)\b"
    r"|(?:^|&&|;)\s*(?:(?:python[\d.]*|py|node|bash|sh)\s+(?:-\w+\s+)*|\./)\S*(?:test|check)\S*",
    re.IGNORECASE,
)
_IS_STEP = Q(failed=True) | Q(kind__in=[Kind.PROMPT, Kind.DELEGATION, Kind.TOOL_CALL, Kind.REPLY])


class Step(msgspec.Struct):
    position: int
    time: int
    text: str
    label: str = ""
    failed: bool = False


@dataclass
class Stage:
    name: str
    head: list[Step] = field(default_factory=list)
    omitted: int = 0
    tail: list[Step] = field(default_factory=list)

    @property
    def title(self) -> str:
        return gettext(STAGES[self.name])


def timeline(session: Session, kept_at_each_end: int = _KEPT_AT_EACH_END) -> list[Stage]:
    steps: dict[str, list[Step]] = {name: [] for name in STAGES}
    calls: dict[int, Step] = {}
    endings: dict[int, Step] = {}
    own = Message.objects.of(session, session.inherited_count + 1).filter(_IS_STEP)
    rows = own.values_list("id", "turn", "time", "kind", "name", "failed", "detail")
    texts = TextReader()
    for key, turn, time, kind, name, failed, stored_detail in rows:
        text = texts.opening(key, 400)
        step, detail = Step(key & LAST_POSITION, time, text, failed=failed), stored_detail or {}
        if kind == Kind.TOOL_CALL:
            arguments = arguments_of(text, detail)
            step.text, step.label = call_headline(arguments, session.cwd), name
            calls[step.position] = step
            steps[_stage_of(name, arguments)].append(step)
        elif kind == Kind.TOOL_RESULT:
            calls.get(detail.get("call", 0), step).failed = True
        elif kind in (Kind.PROMPT, Kind.DELEGATION):
            steps["problem"].append(step)
        else:
            # A turn's result is its last reply, or the error that ended it.
            endings[turn] = step
    steps["result"] = list(endings.values())
    touches = session.touches.order_by("position").values_list("position", "first_time", "path", "role")
    steps["files"] = [
        Step(position, time, call_headline({"path": path}, session.cwd), gettext(ROLES[role]))
        for position, time, path, role in touches
    ]
    return [_stage(name, found, kept_at_each_end) for name, found in steps.items()]


def _stage_of(tool: str, arguments: dict[str, Any]) -> str:
    if tool in SHELLS:
        return "tests" if _TEST_COMMAND.search(text_argument(arguments, "command")) else "investigation"
    return "edits" if tool in FILE_TOOLS - READERS and arguments.get("command") != "view" else "investigation"


def _stage(name: str, steps: list[Step], kept: int) -> Stage:
    head, tail = steps[:kept], steps[kept:][-kept:]
    for step in head + tail:
        text = squeeze(step.text)
        step.text = text[:_TEXT_LENGTH] + "…" * (len(text) > _TEXT_LENGTH)
    return Stage(name, head, len(steps) - len(head) - len(tail), tail)


class StepPayload(TypedDict):
    messageId: str
    time: str
    label: str
    text: str
    failed: bool


class StagePayload(TypedDict):
    stage: str
    items: list[StepPayload]
    omitted: int


class TimelineReply(TypedDict):
    sessionId: str
    stages: list[StagePayload]


def timeline_reply(session: Session, kept_at_each_end: int = _KEPT_AT_EACH_END) -> TimelineReply:
    def payload(step: Step) -> StepPayload:
        link, time = message_id(session.session_id, step.position), iso(from_millis(step.time))
        return {"messageId": link, "time": time, "label": step.label, "text": step.text, "failed": step.failed}

    stages: list[StagePayload] = [
        {"stage": stage.name, "items": [payload(step) for step in stage.head + stage.tail], "omitted": stage.omitted}
        for stage in timeline(session, kept_at_each_end)
    ]
    return {"sessionId": session.session_id, "stages": stages}
