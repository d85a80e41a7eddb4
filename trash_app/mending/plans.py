"""What a cure would do to each session, and what came of it."""

from dataclasses import dataclass, field
from typing import Literal

from django.utils.translation import gettext

from sessions_app.access import require_confirmation
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal
from trash_app.trash.changing import Change
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.disk.result import MoveResult

Status = Literal["planned", "done", "unchanged", "refused"]


@dataclass
class Item:
    """One session's part in a plan. Its sentences are translated, and hold no secret."""

    session_id: str
    title: str = ""
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what is lost, made up or out of reach
    rewrite: Rewrite | None = None  # none when there is nothing to do
    refusal: Refusal | None = None
    is_due_elsewhere: bool = False  # the verb has something to do that is no rewrite
    is_done: bool = False

    @property
    def status(self) -> Status:
        if self.refusal:
            return "refused"
        if not self.rewrite and not self.is_due_elsewhere:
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
class Plan:
    verb: Confirm
    items: list[Item]
    result: MoveResult | None = None  # none in a dry run

    def __post_init__(self) -> None:
        # Settled now, so that a refusal on the way does not change it.
        self.confirm = self.verb.of(self.count)

    @property
    def going(self) -> list[Item]:
        return [item for item in self.items if item.status in ("planned", "done")]

    @property
    def refused(self) -> list[Item]:
        return [item for item in self.items if item.refusal]

    @property
    def count(self) -> int:
        return len(self.going)


def carry_out(change: Change, plan: Plan, confirm: str | None) -> Plan:
    """Without `confirm`, the plan stays a plan. Items may share a rewrite, and then share its fate."""
    if confirm is None:
        return plan
    if not plan.going:
        plan.result = MoveResult()
        return plan
    require_confirmation(confirm, plan.confirm)
    going = [(item, item.rewrite) for item in plan.going if item.rewrite]
    plan.result = change.replace(list({rewrite.key: rewrite for _, rewrite in going}.values()))
    for item, rewrite in going:
        item.refusal = plan.result.refused.get(rewrite.key)
        item.is_done = rewrite.key in plan.result.moved
        if not item.is_done:
            item.rewrite = None
    return plan
