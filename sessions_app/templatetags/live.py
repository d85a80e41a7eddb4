from django import template
from django.conf import settings

from sessions_app.dsh.errors import Refusal
from sessions_app.dsh.live.control import session_url
from sessions_app.dsh.live.sidebar import own_workspace
from sessions_app.dsh.live.state import dsh_state
from sessions_app.dsh.workspaces import read_registry
from sessions_app.live.status import dsh_status
from sessions_app.models import Session

register = template.Library()
register.simple_tag(dsh_status)


@register.simple_tag
def url_in_dsh(session: Session) -> str | None:
    """None for archived sessions and subagents, which are not among the rows that DSH's page opens."""
    if session.archived or session.kind == Session.SUBAGENT:
        return None
    return session_url(dsh_state(settings.DSH_HOME), session.session_id)


@register.simple_tag
def own_workspace_title(session: Session) -> str | None:
    try:
        return own_workspace(read_registry(settings.DSH_HOME), session.cwd).title
    except Refusal:
        return None
