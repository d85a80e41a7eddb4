"""Messages as things to show: a call with its result, long text cut short."""

from collections.abc import Iterator
from typing import Any

from django.utils.functional import cached_property
from django.utils.safestring import SafeString
from django.utils.translation import gettext, gettext_noop, pgettext

from sessions_app.dsh.fold.fields import FIELD_SEPARATOR, ResultParts, arguments_of, leaves, result_of
from sessions_app.dsh.fold.harvest import Kind
from sessions_app.dsh.fold.tools import SHELLS, call_headline
from sessions_app.dsh.home.layout import escape
from sessions_app.lib.text import json_text
from sessions_app.models import Session

from .cards import CARD_TOOLS, CallResult, Card, card_of
from .changes import ShownDiff, change_of
from .markup import markdown
from .stored import Entry

_SPEAKERS: dict[str, str] = {
    Kind.PROMPT: gettext_noop("User"),
    Kind.COMMAND: gettext_noop("User"),
    Kind.DELEGATION: gettext_noop("Task from the parent session"),
    Kind.REPLY: gettext_noop("Assistant"),
    Kind.COMPACTION: gettext_noop("Earlier messages were compacted into this summary"),
}
_NOTICES = {
    "error": gettext_noop("The turn failed"),
    "retry": gettext_noop("The request failed and was tried again"),
    "aborted": gettext_noop("The turn was stopped"),
    "interrupted": gettext_noop("The turn was interrupted"),
    "max-tokens": gettext_noop("The reply reached its length limit"),
    "forked": gettext_noop("The turn was cut short by a fork"),
    "command": gettext_noop("Command result"),
    "approval-asked": gettext_noop("Approval was asked"),
    "approval-allowed-once": gettext_noop("Allowed once"),
    "approval-rejected": gettext_noop("Rejected"),
    "approval-cancelled": gettext_noop("The request for approval was withdrawn"),
    "approval-unavailable": gettext_noop("Nobody could be asked for approval"),
    "rewound": gettext_noop("Earlier messages were withdrawn, and the model is no longer sent them"),
    "older-generation": gettext_noop("An older DSH added the turns below to an older log"),
}
# By the key in a message's detail.
_CAVEATS = {
    "interrupted": gettext_noop("Cut short"),
    "undelivered": gettext_noop("Queued, not delivered"),
    "replaces": gettext_noop("Replaces earlier messages"),
}
_TOOL_KINDS = frozenset({Kind.TOOL_CALL, Kind.TOOL_RESULT})
_HEADLINE_LENGTH = 160
# A longer message is not formatted or compared, and a page decodes only its start, which is more than it shows.
LONG_BYTES = 2 * 2**20
_START_BYTES = 2**16


def readable(text: str) -> str:
    """A stored message as plain text."""
    return text.replace(FIELD_SEPARATOR, "\n")


class TranscriptItem:
    limit: int | None = None  # how many characters of each part to show
    result: "TranscriptItem | None" = None
    embedded: tuple[tuple[str, str], ...] = ()  # in an export, its images as data addresses

    def __init__(self, session: Session, message: Entry, data: bytes, uncut: bool = False) -> None:
        self.session, self.message = session, message
        self.position, self.kind, self.detail = message.position, message.kind, message.detail
        self.inherited = self.position <= session.inherited_count
        self.is_tool = self.kind in _TOOL_KINDS
        self.is_long = len(data) > LONG_BYTES and not uncut
        self._data = data

    @cached_property
    def text(self) -> str:
        return self._data.decode(errors="ignore")

    def cut(self, limit: int) -> None:
        """A page may hold many long messages, and needs only the start of each."""
        self.limit, self._data = limit, self._data[:_START_BYTES] if self.is_long else self._data

    @property
    def has_long_part(self) -> bool:
        return self.is_long or bool(self.result and self.result.is_long)

    @property
    def opens_inherited(self) -> bool:
        return self.position == 1 and self.inherited

    @property
    def ends_inherited(self) -> bool:
        return self.inherited and self.session.inherited_count in self.positions

    @property
    def positions(self) -> tuple[int, ...]:
        return (self.position, self.result.position) if self.result else (self.position,)

    @property
    def is_nested(self) -> bool:
        return bool(self.detail.get("nested"))

    @cached_property
    def speaker(self) -> str:
        return gettext(_SPEAKERS[self.kind]) if self.kind in _SPEAKERS else ""

    @property
    def caveats(self) -> list[str]:
        return [gettext(caveat) for key, caveat in _CAVEATS.items() if self.detail.get(key)]

    @property
    def withdrawal(self) -> str:
        return gettext("Withdrawn") if self.message.withdrawn else ""

    @property
    def shown(self) -> str:
        return self.text[: self.limit]

    @property
    def is_markdown(self) -> bool:
        """As in DSH, only what a model wrote for people is."""
        return self.kind in (Kind.REPLY, Kind.COMPACTION) and not (self.is_long and self.limit is None)

    @property
    def html(self) -> SafeString:
        return markdown(self.shown)

    @property
    def source(self) -> str:
        """All that the message holds, with nothing interpreted."""
        own = "\n".join(leaves(self.fields)) if self.kind == Kind.TOOL_CALL else readable(self.text)
        return f"{own}\n\n{self.result.source}" if self.result else own

    @property
    def source_label(self) -> str:
        return pgettext("of a message", "Source")

    @cached_property
    def exit_label(self) -> str:
        return gettext("exit %(code)s") % {"code": code} if (code := self.detail.get("exit")) else ""

    @property
    def is_cut(self) -> bool:
        if self.limit is None or self.card:
            return False
        if self.has_long_part:
            return True
        if not self.is_tool:
            return len(self.text) > self.limit
        parts = [*self._other_arguments.values(), self.outcome.parts.body if self.outcome else ""]
        return any(len(part) > self.limit for part in parts) or bool(self.change and self.change.is_cut)

    @property
    def notice(self) -> str:
        return gettext(_NOTICES.get(self.message.name, self.message.name))

    @property
    def child_key(self) -> str:
        return escape(self.detail["child"])

    @property
    def images(self) -> list[tuple[int, str]]:
        if "attachments" not in self.detail:
            return []
        attachments = enumerate(self.detail["attachments"])
        return [(index, item["name"]) for index, item in attachments if item["type"] == "image"]

    @property
    def outcome(self) -> "TranscriptItem | None":
        """A result whose call is on another page stands alone."""
        return self if self.kind == Kind.TOOL_RESULT else self.result

    @cached_property
    def parts(self) -> ResultParts:
        return result_of(self.text, self.detail)

    @property
    def output(self) -> str:
        return self.parts.body[: self.limit]

    @cached_property
    def fields(self) -> dict[str, Any]:
        return arguments_of(self.text, self.detail) if self.kind == Kind.TOOL_CALL else {}

    @property
    def headline(self) -> str:
        return call_headline(self.fields, self.session.cwd)[:_HEADLINE_LENGTH]

    @property
    def card(self) -> Card | None:
        return self._card if self.message.name in CARD_TOOLS else None

    @cached_property
    def _card(self) -> Card | None:
        if not self.fields or self.has_long_part:
            return None
        outcome = CallResult(self.result.message, self.result.parts) if self.result else None
        return card_of(self.message.name, self.fields, outcome)

    @cached_property
    def change(self) -> ShownDiff | None:
        if self.has_long_part:
            return None
        return change_of(self.fields, self.result.parts if self.result else None, self.limit)

    @property
    def arguments(self) -> list[tuple[str, str]]:
        """The fields that the diff does not show, each with its label."""
        labels = {"command": "$"} if self.message.name in SHELLS else {}
        return [(labels.get(name, name), value[: self.limit]) for name, value in self._other_arguments.items()]

    @cached_property
    def _other_arguments(self) -> dict[str, str]:
        in_diff = self.change.fields if self.change else ()
        return {name: _outlined(value) for name, value in self.fields.items() if name not in in_diff}


def _outlined(value: Any, indent: str = "\n") -> str:
    """A nested argument as an indented list. JSON would put escapes into its text."""
    if isinstance(value, dict | list) and value:
        pairs = value.items() if isinstance(value, dict) else enumerate(value, 1)
        return "".join(f"{indent}  {name}: {_outlined(inner, indent + '  ')}" for name, inner in pairs)
    return value if isinstance(value, str) else json_text(value)


def with_withdrawal(item: TranscriptItem, lines: Iterator[str]) -> Iterator[str]:
    """An item as text. If it was withdrawn, its first line, which is its heading, says so."""
    if item.withdrawal and (heading := next(lines, None)):
        yield f"{heading} · {item.withdrawal}"
    yield from lines


def pair(items: list[TranscriptItem]) -> list[TranscriptItem]:
    """Fold each result into its call, where both are in the list."""
    calls = {item.position: item for item in items if item.kind == Kind.TOOL_CALL}
    paired = []
    for item in items:
        if item.kind == Kind.TOOL_RESULT and (call := calls.pop(item.detail.get("call", 0), None)):
            call.result = item
        else:
            paired.append(item)
    return paired
