"""What the overview opens with: the sessions that wait for a person, that run, and that were last active."""

from dataclasses import dataclass

from django.conf import settings

from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.waiting import waiting_now
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.models import Session

_RECENT = 5


@dataclass(frozen=True)
class SessionsNow:
    """Each tree is in one of the lists at most."""

    waiting: list[Session]  # the one that asks, which can be a subagent
    running: list[Session]
    recent: list[Session]


def sessions_now() -> SessionsNow:
    waiting = waiting_now().roots
    others = Session.objects.filter(is_primary=True).exclude(pk__in=any_of(waiting)).order_by("-updated_at", "-pk")
    running_ids = dsh_state(settings.DSH_HOME).running_ids
    running_roots = list(Session.objects.filter(session_id__in=any_of(running_ids)).values_list("root_pk", flat=True))
    # DSH leaves a blank session behind whenever a new one is opened and not used.
    recent = others.exclude(pk__in=running_roots).filter(blank=False)[:_RECENT]
    return SessionsNow(list(waiting.values()), list(others.filter(pk__in=running_roots)), list(recent))
