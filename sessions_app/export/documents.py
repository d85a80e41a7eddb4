"""A transcript as Markdown, or as one page of HTML."""

import base64
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders
from django.utils.safestring import mark_safe
from django.utils.translation import gettext
from markdown_it import MarkdownIt

from sessions_app.dsh.fold.harvest import Kind
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.fences import read_file
from sessions_app.lib.figures import thousands, when
from sessions_app.lib.text import one_line, printable_bytes
from sessions_app.models import Session
from sessions_app.transcript.cards import Card, PlanCard, Todos
from sessions_app.transcript.items import TranscriptItem, with_withdrawal
from sessions_app.transcript.markup import is_too_intricate
from sessions_app.transcript.message_html import Setting, document_html, runs_html
from sessions_app.transcript.pages import every_item, runs_of
from sessions_app.transcript.stored import attached_image

_PERMISSIVE = MarkdownIt("commonmark")
_ACTIVE = {"html_block", "html_inline", "image"}
_MARKUP = re.compile(r"[<`\[*$~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|\\(?![^\W_])")
_NOT_IN_A_PLAIN_LINE = re.compile(r"[\\`*_\[<&~$|]|[^\S ]|  ")

_STYLESHEETS = ("dshadmin/theme.css", "transcript/transcript.css")
# Stands for the messages, which are written a portion at a time.
_MESSAGES = "<!-- messages -->"


def write_markdown(session: Session, raw: bool) -> Iterator[bytes]:
    yield printable_bytes("".join(f"{block}\n\n" for block in _heading(session, raw)))
    labels = _Labels()
    for items in every_item(session, raw):
        blocks = [block for item in items for block in with_withdrawal(item, _blocks(item, labels))]
        yield printable_bytes("".join(f"{block}\n\n" for block in blocks))


class _Labels:
    """What nearly every message needs, worded once."""

    def __init__(self) -> None:
        self.reasoning, self.result, self.failed = gettext("Reasoning"), gettext("Result"), gettext("Failed")
        self.tool = cache(lambda name: f"**{gettext('Tool')}: {_inline(name)}**")
        self.bold = cache(lambda label: f"**{_inline(label)}**")


def _heading(session: Session, raw: bool) -> Iterator[str]:
    yield f"# {_inline(_title_of(session, raw))}"
    yield "\n".join(f"- {label}: {_inline(value)}" for label, value in _facts(session, raw))
    if session.inherited_count:
        yield f"> {gettext('The first part is inherited from the session that this one was forked from.')}"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max((len(run[0]) + 1 for run in re.finditer("````*", text)), default=3)
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"


def _prose(text: str) -> str:
    """Markdown as it was written, unless a viewer would run or load part of it, or it leaves a fence open."""
    if not re.search(r"<|!\[|```|~~~", text):
        return text
    if is_too_intricate(text):
        return _fenced(text, "markdown")
    tokens = _PERMISSIVE.parse(f"{text}\n\n---")
    kinds = {inner.type for token in tokens for inner in [token, *(token.children or [])]}
    return text if tokens[-1].type == "hr" and kinds.isdisjoint(_ACTIVE) else _fenced(text, "markdown")


def _verbatim(text: str) -> str:
    """Plain text, in a code block if a viewer would take any of it for Markdown."""
    is_plain = text[:1].isalpha() and not _NOT_IN_A_PLAIN_LINE.search(text)
    return text if is_plain else _fenced(text, "text")


def _blocks(item: TranscriptItem, labels: _Labels) -> Iterator[str]:
    if item.speaker:
        yield " · ".join([f"## {item.speaker}", when(item.message.time), *item.caveats])
        yield _prose(item.text) if item.is_markdown else _verbatim(item.shown)
    elif item.card:
        yield from _card_blocks(item.card)
    elif item.is_tool:
        yield from _tool_blocks(item, labels)
    else:
        yield labels.bold(_label(item, labels))
        if item.text:
            yield _fenced(item.shown)
    if item.ends_inherited:
        yield f"---\n\n> {gettext('The inherited part ends here.')}"


def _label(item: TranscriptItem, labels: _Labels) -> str:
    match item.kind:
        case Kind.REASONING:
            parts = [labels.reasoning, *item.caveats]
        case Kind.CONTEXT:
            parts = [gettext("Injected context"), item.message.name]
        case Kind.UPLOAD:
            parts = [gettext("Attachments")]
        case Kind.SUBAGENT:
            parts = [gettext("Subagent"), item.detail.get("child", "")]
        case _:
            parts = [item.notice, item.detail.get("tool", "")]
    return ": ".join(filter(None, parts))


def _card_blocks(card: Card) -> Iterator[str]:
    if isinstance(card, Todos):
        yield f"**{gettext('To-do list')}**"
        notes = {"in_progress": gettext("In progress")}
        yield "\n".join(_task(todo.content, todo.status == "completed", notes.get(todo.status)) for todo in card.todos)
    elif isinstance(card, PlanCard):
        yield f"**{': '.join(filter(None, [gettext('Plan'), card.verdict]))}**"
        yield _prose(card.text)
        yield from _own_words(card.own_words)
    else:
        for exchange in card.exchanges:
            yield f"**{': '.join(filter(None, [gettext('Question'), _inline(exchange.asked.header or '')]))}**"
            yield _verbatim(exchange.asked.question)
            if exchange.choices:
                yield "\n".join(_task(option.label, chosen, option.description) for option, chosen in exchange.choices)
            yield from _own_words(exchange.own_words)
            if exchange.verdict:
                yield f"*{exchange.verdict}*"
    if card.remark:
        yield _fenced(card.remark)


def _task(text: str, is_ticked: bool, note: str | None) -> str:
    return f"- [{'x' if is_ticked else ' '}] {_inline(text)}" + (f" ({_inline(note)})" if note else "")


def _own_words(text: str) -> list[str]:
    return [f"**{gettext('User')}**", _verbatim(text)] if text else []


def _tool_blocks(item: TranscriptItem, labels: _Labels) -> Iterator[str]:
    yield labels.tool(item.message.name)
    if arguments := item.arguments:
        yield _fenced("\n".join(f"{name} {value}".lstrip() for name, value in arguments))
    if item.change:
        yield _fenced("\n".join(item.change.lines), "diff")
    if outcome := item.outcome:
        yield f"{labels.failed if outcome.message.failed else labels.result}:"
        yield _fenced(outcome.output)


def write_html(session: Session, raw: bool) -> Iterator[bytes]:
    """One page with its styles and images inside, and no script."""
    styles = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in _STYLESHEETS)
    heading = {"title": _title_of(session, raw), "facts": _facts(session, raw), "styles": mark_safe(styles)}
    opening, closing = document_html(**heading, messages=mark_safe(_MESSAGES)).lstrip().split(_MESSAGES)
    yield printable_bytes(opening)
    yield from (printable_bytes(_html(session.home, items)) for items in every_item(session, raw))
    yield closing.encode()


def _html(home: Home, items: list[TranscriptItem]) -> str:
    for item in items:
        holder = item.result or item
        if holder.images:
            holder.embedded = tuple(_embedded_images(home, holder))
    return runs_html(runs_of(items), Setting())


def _embedded_images(home: Home, item: TranscriptItem) -> Iterator[tuple[str, str]]:
    for index, name in item.images:
        if image := attached_image(home, item.detail, index):
            data = base64.b64encode(read_file(image.path)).decode()
            yield f"data:{image.media_type};base64,{data}", name


def _title_of(session: Session, raw: bool) -> str:
    return (raw and session.unmasked_title) or str(session)


def _masked_count(session: Session) -> int:
    return sum((session.credentials or {}).values())


def _facts(session: Session, raw: bool) -> list[tuple[str, str]]:
    rows = [
        (gettext("Session"), session.session_id),
        (gettext("Workspace"), session.cwd),
        (gettext("Created"), when(session.created_at)),
        (gettext("Last activity"), when(session.updated_at)),
        (gettext("Model"), session.model),
        (gettext("Tokens"), thousands(session.total_tokens)),
        (gettext("Credentials masked"), gettext("none: this is a raw export") if raw else str(_masked_count(session))),
        *((gettext("Problem"), sentence) for sentence in session.problem_sentences),
    ]
    return [(label, value) for label, value in rows if value]
