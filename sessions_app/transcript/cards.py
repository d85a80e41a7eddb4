"""Calls that speak to the person: questions, to-do lists and plans. One in a shape that does not fit stays a call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
from django.utils.safestring import SafeString
from django.utils.translation import gettext, gettext_noop, pgettext

from sessions_app.dsh.fold.fields import ResultParts
from sessions_app.dsh.fold.tools import plan_feedback

from .markup import markdown
from .stored import Entry

_REVIEWS = {
    "approved": gettext_noop("Approved"),
    "revise": gettext_noop("Sent back"),
    "dismissed": gettext_noop("Dismissed"),
}


class CallResult(NamedTuple):
    message: Entry
    parts: ResultParts


class Option(msgspec.Struct):
    label: str
    description: str | None = None


class Question(msgspec.Struct):
    question: str
    id: str = ""
    header: str | None = None
    options: list[Option] = []


class Todo(msgspec.Struct):
    content: str
    status: Literal["pending", "in_progress", "completed"]


@dataclass
class Exchange:
    asked: Question
    choices: list[tuple[Option, bool]]  # each with whether it was chosen
    own_words: str
    is_skipped: bool

    @property
    def verdict(self) -> str:
        return pgettext("a question", "Skipped") if self.is_skipped else ""


@dataclass
class Questions:
    kind: ClassVar[str] = "questions"
    exchanges: list[Exchange]
    remark: str  # what the result says, if it is not what the card shows


@dataclass
class Todos:
    kind: ClassVar[str] = "todos"
    todos: list[Todo]
    remark: str


@dataclass
class PlanCard:
    kind: ClassVar[str] = "plan"
    text: str
    review: str
    own_words: str
    remark: str

    @property
    def html(self) -> SafeString:
        return markdown(self.text)

    @property
    def verdict(self) -> str:
        return gettext(_REVIEWS[self.review]) if self.review else ""


Card = Questions | Todos | PlanCard


def _questions(arguments: dict[str, Any], outcome: CallResult | None) -> Questions:
    answers = outcome.parts.answers if outcome else None
    exchanges = []
    for asked in msgspec.convert(arguments.get("questions"), list[Question]):
        answer = (answers or {}).get(asked.id)
        chosen = answer.selected if answer else []
        offered = {option.label for option in asked.options}
        options = [*asked.options, *(Option(label) for label in chosen if label not in offered)]
        choices = [(option, option.label in chosen) for option in options]
        exchanges.append(Exchange(asked, choices, answer.custom if answer else "", answers is not None and not answer))
    all_placed = answers is not None and answers.keys() <= {exchange.asked.id for exchange in exchanges}
    return Questions(exchanges, outcome.parts.body if outcome and not all_placed else "")


def _todos(arguments: dict[str, Any], outcome: CallResult | None) -> Todos:
    remark = outcome.parts.body if outcome and outcome.message.failed else ""
    return Todos(msgspec.convert(arguments.get("todos"), list[Todo]), remark)


def _plan(arguments: dict[str, Any], outcome: CallResult | None) -> PlanCard:
    review, body = (outcome.message.detail.get("review", ""), outcome.parts.body) if outcome else ("", "")
    return PlanCard(msgspec.convert(arguments.get("plan"), str), review, plan_feedback(body), "" if review else body)


CARD_TOOLS: dict[str, Callable[[dict[str, Any], CallResult | None], Card]] = {
    "ask_user_question": _questions,
    "todo_write": _todos,
    "exit_plan_mode": _plan,
}


def card_of(tool: str, arguments: dict[str, Any], outcome: CallResult | None) -> Card | None:
    try:
        return CARD_TOOLS[tool](arguments, outcome)
    except msgspec.ValidationError:
        return None
