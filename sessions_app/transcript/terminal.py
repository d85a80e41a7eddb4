"""A conversation as plain lines. What a log says is indented, so that it cannot pass for a heading."""

from collections.abc import Iterator

from django.utils.translation import gettext

from sessions_app.dsh.fold.harvest import Kind
from sessions_app.lib.figures import when
from sessions_app.lib.text import one_line, printable
from sessions_app.models import Session

from .cards import Card, PlanCard, Todos
from .items import TranscriptItem, readable, with_withdrawal
from .pages import every_item


def conversation(session: Session, in_full: bool) -> Iterator[str]:
    """A tool call takes one line, and reasoning and injected context none, unless it is asked for `in_full`."""
    yield one_line(session)
    for items in every_item(session, reveal=False):
        for item in items:
            yield from with_withdrawal(item, _lines(item, in_full))
            if item.ends_inherited:
                yield f"\n── {gettext('The inherited part ends here.')}"


def _lines(item: TranscriptItem, in_full: bool) -> Iterator[str]:
    if item.speaker:
        yield "\n── " + " · ".join([item.speaker, when(item.message.time), *item.caveats])
        yield _indented(readable(item.text))
    elif item.card:
        yield from _card_lines(item.card)
    elif item.is_tool:
        has_failed = item.outcome and item.outcome.message.failed
        yield _step(item.message.name, item.headline, f"({gettext('Failed')})" if has_failed else "")
        if in_full:
            yield _indented(item.source)
    elif item.kind in (Kind.REASONING, Kind.CONTEXT):
        if in_full:
            yield _step(gettext("Reasoning") if item.kind == Kind.REASONING else gettext("Injected context"))
            yield _indented(readable(item.text))
    else:
        labels: dict[str, str] = {Kind.UPLOAD: gettext("Attachments"), Kind.SUBAGENT: gettext("Subagent")}
        yield _step(labels.get(item.kind) or item.notice, item.detail.get("child") or item.detail.get("tool", ""))
        if item.text:
            yield _indented(item.source)


def _card_lines(card: Card) -> Iterator[str]:
    if isinstance(card, Todos):
        yield _step(gettext("To-do list"))
        yield from (_task(todo.content, todo.status == "completed") for todo in card.todos)
    elif isinstance(card, PlanCard):
        yield _step(gettext("Plan"), card.verdict)
        yield _indented(card.text)
        yield from _own_words(card.own_words)
    else:
        for exchange in card.exchanges:
            yield _step(gettext("Question"))
            yield _indented(exchange.asked.question)
            yield from (_task(option.label, is_chosen) for option, is_chosen in exchange.choices)
            yield from _own_words(exchange.own_words)
    if card.remark:
        yield _indented(card.remark)


def _step(*words: str) -> str:
    return f"· {one_line(' '.join(words))}"


def _task(text: str, is_ticked: bool) -> str:
    return _indented(f"[{'x' if is_ticked else ' '}] {text}")


def _own_words(text: str) -> list[str]:
    return [_step(gettext("User")), _indented(text)] if text else []


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in printable(text).splitlines())
