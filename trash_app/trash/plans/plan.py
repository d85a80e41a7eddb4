"""What a verb would do, and afterwards what came of it. Its sentences are translated, and hold no secret."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple

from django.utils.translation import gettext
from typing_extensions import TypeVar

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.disk.result import MoveResult

Status = Literal["planned", "done", "unchanged", "refused"]
Subject = TypeVar("Subject", default=None)


@dataclass(frozen=True)
class Consent:
    """What the caller says to a plan. With neither `confirm` nor `yes`, it is only previewed."""

    confirm: str | None = None
    fingerprint: str | None = None  # of the plan that was seen
    yes: bool = False  # to the plan as it is now

    @property
    def is_given(self) -> bool:
        return self.yes or self.confirm is not None


PREVIEW = Consent()
YES = Consent(yes=True)


class Line(NamedTuple):
    """Something that a plan names beside its items. A general remark has a reason and no name."""

    name: str
    reason: str = ""
    size: int = 0
    key: str = ""  # an id or a path, where the name is neither
    url: str = ""  # of its own page


@dataclass
class Item(Generic[Subject]):
    """The part in a plan of one session, file or trash entry."""

    key: str  # what the result is filed under, unless it has a rewrite
    subject: Subject  # whatever the verb needs to carry it out, or to show it in full
    title: str = ""
    session_id: str = ""
    size: int = 0
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what is lost, made up or out of reach
    # Whatever, beside the key, makes it another plan if it differs. Its repr is the same in any language and process.
    state: object = None
    rewrite: Rewrite | None = None
    is_due: bool = False  # there is something to do that is no rewrite
    refusal: Refusal | None = None
    is_done: bool = False

    @property
    def status(self) -> Status:
        if self.refusal:
            return "refused"
        if not self.rewrite and not self.is_due:
            return "unchanged"
        return "done" if self.is_done else "planned"

    @property
    def status_label(self) -> str:
        labels = {
            "planned": gettext("Planned"),
            "done": gettext("Done"),
            "unchanged": gettext("Left as it is"),
            "refused": gettext("Skipped"),
        }
        return labels[self.status]

    @property
    def reason(self) -> str:
        return self.refusal.sentence(gettext) if self.refusal else ""


@dataclass
class Offer:
    """More that a verb does only if asked: a tick box on a page, an option of a command."""

    name: str  # of the form's field; with hyphens, of the option
    wording: str | Callable[[int], str]  # of its label, perhaps by the number of lines
    lines: Sequence[Line] | None  # what it takes, or None if finding that out waits until it is asked for
    is_taken: bool = False
    shapes_plan: bool = False  # so a page previews again when it is ticked

    @property
    def label(self) -> str:
        return self.wording(len(self.lines or ())) if callable(self.wording) else self.wording

    @property
    def size(self) -> int:
        return sum(line.size for line in self.lines or ())


@dataclass
class Plan(Generic[Subject]):
    verb: Confirm
    items: list[Item[Subject]]
    stays: list[Line] = field(default_factory=list)  # what one might expect it to change, and it does not
    offers: list[Offer] = field(default_factory=list)
    named: str | int | None = None  # what the confirm string holds, if not the count
    is_by_rule: bool = False  # nobody named its items, so a refused one is spared and is no failure
    is_final: bool = False  # it cannot be undone, so a person must type the confirm string
    homes: list[Home] = field(init=False, default_factory=list)
    request: object = field(init=False, default=None, repr=False)  # what was asked for; it may hold a secret
    confirm: str = field(init=False, default="")
    fingerprint: str = field(init=False, default="")
    result: MoveResult | None = field(init=False, default=None)  # none in a preview

    def __post_init__(self) -> None:
        # Settled now, so that a refusal on the way does not change it.
        self.settle_confirm()

    def settle_confirm(self) -> None:
        self.confirm = self.verb.of(self.count if self.named is None else self.named)

    @property
    def home(self) -> Home | None:
        """Of a plan that is within one."""
        return self.homes[0] if len(self.homes) == 1 else None

    @property
    def where(self) -> str:
        names = ", ".join(home.name for home in self.homes)
        if len(self.homes) > 1:
            return gettext("In the homes %(names)s, each with its own trash.") % {"names": names}
        return gettext("In the home %(name)s only.") % {"name": names}

    @property
    def going(self) -> list[Item[Subject]]:
        return [item for item in self.items if item.status in ("planned", "done")]

    @property
    def left(self) -> list[Item[Subject]]:
        return [item for item in self.items if item.status in ("refused", "unchanged")]

    @property
    def refused(self) -> list[Item[Subject]]:
        return [item for item in self.items if item.refusal]

    @property
    def count(self) -> int:
        return len(self.going)

    @property
    def size(self) -> int:
        return sum(item.size for item in self.going)

    @property
    def taken(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.is_taken and offer.lines]

    @property
    def has_work(self) -> bool:
        return bool(self.going or self.taken)

    @property
    def can_go(self) -> bool:
        """Whether there is anything to confirm, perhaps only after taking an offer."""
        return not self.result and bool(self.going or any(offer.lines for offer in self.offers))

    @property
    def entry_ids(self) -> list[str]:
        """Of what it put in the trash. Restoring them undoes it."""
        return self.result.entry_ids if self.result else []

    @property
    def failure(self) -> Refusal | None:
        """Why it fell short. A preview does so only if nothing in it can go ahead."""
        if self.result and self.result.refused:
            return next(iter(self.result.refused.values()))
        if self.is_by_rule or (not self.result and self.has_work):
            return None
        return next((item.refusal for item in self.refused), None)

    def settle(self, result: MoveResult) -> None:
        """Note what came of each item. Items may share a rewrite, and then share its fate."""
        self.result = result
        for item in self.going:
            item.refusal = result.refused.get(item.rewrite.key if item.rewrite else item.key)
            if item.rewrite and item.rewrite.key not in result.moved:
                item.rewrite = None
            item.is_done = not item.refusal
