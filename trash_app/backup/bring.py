"""Copy sessions from one home into another, where DSH can continue them. Their own home stays as it is."""

from collections.abc import Mapping
from contextlib import suppress

from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import all_homes, one_home, require_answering, within
from sessions_app.lib.refusals import Refusal
from sessions_app.mirror.sync import sync_for_reading
from sessions_app.models import Session
from trash_app.trash.change import writable
from trash_app.trash.plans.plan import Consent

from .home_folder import HomeFolder
from .imports import Import, import_from


def bring(
    actor: Actor,
    home: Home,
    references: list[str],
    consent: Consent,
    origin: Home | None = None,
    folders: Mapping[str, str] | None = None,
    keep_both: bool = False,
    allow_secrets: bool = False,
) -> Import:
    """With their subagents. Without an `origin`, they come from the one other home that has them."""
    require(actor, Role.ADMIN)
    writable(home)
    if not references:
        raise Refusal(gettext_noop("Select at least one session."))
    origin = origin or _origin_of(references, home)
    if origin.key == home.key:
        raise Refusal(gettext_noop("It is in the home %(name)s already."), name=home.name)
    require_answering(origin)
    sync_for_reading(origin)
    with within(origin):
        members = [member for session in require_sessions(references) for member in _root_of(session).tree()]
    source = _source_of(origin, members)
    # Its subagents would arrive as orphans.
    if stuck := {member.pk for member in members if member.is_primary and member.directory in source.left_out}:
        source = _source_of(origin, [member for member in members if member.is_primary or member.root_pk not in stuck])
    asked = ascii((origin.key, sorted(references)))
    return import_from(actor, home, source, consent, folders, keep_both, asked, allow_secrets=allow_secrets)


def _source_of(origin: Home, members: list[Session]) -> HomeFolder:
    directories = list(dict.fromkeys(member.directory for member in members if member.directory))
    return HomeFolder(origin, directories, {each.session_id: each.cwd for each in members if not each.directory})


def _root_of(session: Session) -> Session:
    """DSH cannot continue a subagent without the session that started it."""
    return Session.objects.filter(pk=session.root_pk).first() or session


def _origin_of(references: list[str], home: Home) -> Home:
    holders = []
    for other in (other for other in all_homes() if other.key != home.key):
        with suppress(Refusal):
            sync_for_reading(other)
        with within(other), suppress(Refusal):
            require_sessions(references)
            holders.append(other)
    if len(holders) > 1:
        message = gettext_noop("Several homes have it (%(names)s). Say which one it is to come from.")
        raise Refusal(message, names=", ".join(holder.name for holder in holders))
    return holders[0] if holders else one_home(session.home_key for session in require_sessions(references))
