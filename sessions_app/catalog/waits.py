"""Which sessions are blocked until a person approves, answers or reviews something."""

import sys
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q
from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.bridge.state import DshState, combined, dsh_states
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import answering, homes_in_scope
from sessions_app.lib.times import from_millis
from sessions_app.models import Session

from .lookup import any_of

_LABELS = {
    "approval": gettext_noop("Needs approval"),
    "question": gettext_noop("Needs an answer"),
    "plan": gettext_noop("Needs a plan review"),
}


@dataclass(frozen=True)
class Waiting:
    blocked: list[Session]  # those whose own log asks, longest wait first

    @cached_property
    def roots(self) -> dict[int, Session]:
        """One blocked session for each tree, by the key of its root."""
        return {session.root_pk: session for session in self.blocked}

    @cached_property
    def kinds(self) -> dict[int, str]:
        """By session key. A root waits with its subagents, since lists fold those away."""
        own = {session.pk: session.waiting_on for session in self.blocked}
        return {pk: session.waiting_on for pk, session in self.roots.items()} | own


def waiting_now() -> Waiting:
    """A killed DSH leaves the same log as a waiting one, so DSH must still have the session in hand."""
    in_hand = Q()
    for home, state in _states().items():
        if state.mode != "stopped":
            in_hand |= Q(home_key=home.key) & _in_hand(state)
    if not in_hand:
        return Waiting([])
    return Waiting(list(Session.objects.filter(in_hand).exclude(waiting_on="").order_by("updated_at")))


def dsh_now(fresh: bool = False) -> DshState:
    """DSH in all the homes that are in scope, as one. An action asks `dsh_state` about its own home."""
    return combined(_states(fresh).values())


def _states(fresh: bool = False) -> dict[Home, DshState]:
    """The DSH of a read-only home is somebody else's."""
    return dsh_states(answering([home for home in homes_in_scope() if not home.read_only]), fresh)


def waiting_label(session: Session, waiting: Waiting) -> str:
    kind = waiting.kinds.get(session.pk)
    return gettext(_LABELS[kind]) if kind else ""


def _in_hand(state: DshState) -> Q:
    known = Q(session_id__in=any_of(state.running_ids | state.unbridged_open_ids))
    if state.unbridged_since is None:
        return known
    # Windows has no lock file to look for, and the releases that write format 0 take no lock at all.
    lock_is_unseen = Q() if sys.platform == "win32" else Q(format_version=0)
    return known | (lock_is_unseen & Q(updated_at__gte=from_millis(state.unbridged_since)))
