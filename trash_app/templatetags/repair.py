import os
from typing import Any

from django import template

from sessions_app.homes import answering
from sessions_app.models import Session
from trash_app.mending.repair.checkups import check_sessions

register = template.Library()

_SECONDS_A_PAGE_MAY_WAIT = 0.05


@register.inclusion_tag("mending/repair/notice.html", takes_context=True)
def repair_notice(context: template.Context, session: Session) -> dict[str, Any]:
    # A transcript comes from the mirror, and does not wait for a home that is away.
    if not answering([home := session.home]) or not os.path.isdir(home.sessions):
        return {}
    found = check_sessions(home, [session], _SECONDS_A_PAGE_MAY_WAIT)
    checkup = found.flawed.get(session.pk)
    return {"session": session, "actor": context["actor"], "checkup": checkup, "is_unchecked": found.unchecked}
