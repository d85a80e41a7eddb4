"""The two steps of a clean-up. Each is a dry run without `confirm`, and makes its plan afresh with it."""

from collections.abc import Collection
from dataclasses import dataclass

from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require_confirmation
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotDeletable, Refusal, SessionRunning
from trash_app.trash.changing import changing
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.put import trash_planned
from trash_app.trash.trees import SessionPlan, plan_sessions

from .fingerprints import fingerprint_of, require_unchanged
from .rules import Candidate, Rules, all_candidates, in_doubt, matching


@dataclass
class Choice:
    candidate: Candidate
    size: int
    refusal: Refusal | None
    is_unticked: bool = False  # it could go, but was chosen to stay


@dataclass
class Cleanup:
    choices: list[Choice]
    result: MoveResult | None = None  # None for a dry run

    @property
    def going(self) -> list[Choice]:
        return [choice for choice in self.choices if not choice.refusal]

    @property
    def skipped(self) -> list[Choice]:
        return [choice for choice in self.choices if choice.refusal and not choice.is_unticked]

    @property
    def session_ids(self) -> list[str]:
        return [choice.candidate.session.session_id for choice in self.going]

    @property
    def size(self) -> int:
        return sum(choice.size for choice in self.going)

    @property
    def confirmation(self) -> str:
        return Confirm.DELETE_SESSIONS.of(len(self.going))

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.session_ids)


def clean_up(
    actor: Actor,
    home: Home,
    rules: Rules,
    confirm: str | None = None,
    fingerprint: str | None = None,
    keep: Collection[str] = (),
) -> Cleanup:
    """`keep` names sessions that stay although they match.

    `fingerprint` is a preview's: the confirm string alone only says how many sessions were meant.
    """
    role = Role.VIEWER if confirm is None else Role.OPERATOR
    with changing(actor, role, home, dry_run=confirm is None) as change:
        candidates = matching(rules, all_candidates())
        examined = in_doubt(change, candidates) if confirm is None else candidates
        planned = plan_sessions(change, [each.session.session_id for each in examined])
        plans = {plan.session_id: plan for plan in planned}
        kept = set(keep)
        cleanup = Cleanup([_choice(each, plans.get(each.session.session_id), kept) for each in candidates])
        if confirm is None:
            return cleanup
        require_unchanged(fingerprint, cleanup.fingerprint)
        require_confirmation(confirm, cleanup.confirmation)
        cleanup.result = trash_planned(change, [plans[session_id] for session_id in cleanup.session_ids])
    for choice in cleanup.going:
        choice.refusal = cleanup.result.refused.get(choice.candidate.session.session_id)
    return cleanup


def _choice(candidate: Candidate, plan: SessionPlan | None, kept: set[str]) -> Choice:
    choice = Choice(candidate, candidate.size, _reason_to_spare(candidate, plan))
    if kept and not choice.refusal and any(member.session_id in kept for member in candidate.members):
        choice.refusal, choice.is_unticked = NotDeletable(gettext_noop("It was chosen to stay.")), True
    return choice


def _reason_to_spare(candidate: Candidate, plan: SessionPlan | None) -> Refusal | None:
    """What protects a subagent protects its whole tree."""
    if any(member.pinned for member in candidate.members):
        return NotDeletable(gettext_noop("It is, or contains, a favourite."))
    # The trash would close an idle session through the bridge, but nobody chose this one by name.
    if plan and plan.is_open:
        return SessionRunning(gettext_noop("It is open in DSH."))
    if any(member.is_damaged for member in candidate.members):
        return NotDeletable(gettext_noop("Its log, or a subagent’s, could not be read in full."))
    if candidate.session.shares_id or (plan and plan.covered_by):
        return NotDeletable(gettext_noop("Another session has the same id. The doctor shows where."))
    return plan.refusal if plan else None
