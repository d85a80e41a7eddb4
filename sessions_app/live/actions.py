"""Stop a session, send it text, restart DSH, and install or remove the bridge."""

from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require, require_confirmation
from sessions_app.dsh.bridge import control, install
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import DshUnavailable, Refusal, TooLarge
from sessions_app.mirror.sync import sync
from sessions_app.models import Session
from sessions_app.search.excerpt import DEFAULT_CHARS, DEFAULT_TOKENS, MOST_CHARS, MOST_TOKENS, estimate_tokens

FIRST_FORMAT_WITH_OPEN_SENDERS = 3


def stop_confirmation(session: Session) -> str:
    return Confirm.STOP_SESSION.of(session.session_id)


def stop_session(actor: Actor, home: Home, session: Session, confirm: str | None) -> list[str]:
    """Returns the ids in the session's tree that were at work."""
    require(actor, Role.OPERATOR)
    home.require_writable()
    require_confirmation(confirm, stop_confirmation(session))
    stopped = control.stop_tree(home, [member.session_id for member in session.tree()])
    append_audit(home, "session-stop-requested", actor.name, sessionId=session.session_id, stopped=stopped)
    sync(home)
    return stopped


def check_budget(text: str, max_chars: int = DEFAULT_CHARS, max_tokens: int = DEFAULT_TOKENS) -> None:
    max_chars, max_tokens = min(max_chars, MOST_CHARS), min(max_tokens, MOST_TOKENS)
    if not text.strip():
        raise Refusal(gettext_noop("There is no text to send."))
    if len(text) > max_chars or estimate_tokens(text) > max_tokens:
        raise TooLarge(
            gettext_noop(
                "The text has %(chars)s characters, about %(tokens)s tokens. "
                "The budget is %(max_chars)s characters and %(max_tokens)s tokens: shorten it, or raise the budget."
            ),
            chars=len(text),
            tokens=estimate_tokens(text),
            max_chars=max_chars,
            max_tokens=max_tokens,
        )


def send_excerpt(
    actor: Actor, home: Home, session: Session, text: str, mode: control.Mode, max_chars: int, max_tokens: int
) -> control.Mode:
    """Returns the mode that was really used. It takes an admin, because the owner's agent acts on the text."""
    require(actor, Role.ADMIN)
    home.require_writable()
    text = text.replace("\r\n", "\n")
    check_budget(text, max_chars, max_tokens)
    if session.kind == Session.SUBAGENT:
        raise Refusal(
            gettext_noop("Session %(session)s is a subagent. Send the text to its parent."), session=session.session_id
        )
    _require_safe_bridge(home, session)
    used = control.deliver(home, session.session_id, text, mode)
    facts = {"sessionId": session.session_id, "mode": used, "charCount": len(text)}
    append_audit(home, "session-context-sent", actor.name, **facts)
    sync(home)
    return used


def _require_safe_bridge(home: Home, session: Session) -> None:
    """DSH keeps running the bridge that was installed, and one from another version may sign the text wrongly."""
    is_strict_format = (session.format_version or 0) < FIRST_FORMAT_WITH_OPEN_SENDERS
    if is_strict_format and install.bridge_status(home).installation == "outdated":
        raise DshUnavailable(
            gettext_noop("The bridge is from another version of dshadmin, or its file is missing. Install it again.")
        )


def restart_dsh(actor: Actor, home: Home) -> None:
    require(actor, Role.ADMIN)
    home.require_writable()
    control.relaunch(home)
    append_audit(home, "desktop-restart-requested", actor.name)


def set_bridge_installed(actor: Actor, home: Home, installed: bool) -> bool:
    """Returns whether anything had to change."""
    require(actor, Role.ADMIN)
    home.require_writable()
    changed = (install.install if installed else install.uninstall)(home)
    if changed:
        append_audit(home, "bridge-installed" if installed else "bridge-uninstalled", actor.name)
    return changed
