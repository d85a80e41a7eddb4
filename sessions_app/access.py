"""Who is acting, and whether their role allows it."""

import getpass
from dataclasses import dataclass
from enum import IntEnum

from django.contrib.auth.models import AnonymousUser, User
from django.http import HttpRequest
from django.utils.translation import gettext, gettext_noop

from .lib.refusals import ConfirmMismatch, Forbidden
from .sight import Sight, see_from_now, seeing_all
from .sql import execute


class Role(IntEnum):
    VIEWER = 1
    OPERATOR = 2
    ADMIN = 3

    @property
    def group_name(self) -> str:
        return self.name.lower()

    @property
    def label(self) -> str:
        return {Role.VIEWER: gettext("viewer"), Role.OPERATOR: gettext("operator"), Role.ADMIN: gettext("admin")}[self]


ROLES_BY_NAME = {role.group_name: role for role in Role}


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role

    @property
    def is_operator(self) -> bool:
        return self.role >= Role.OPERATOR

    @property
    def is_admin(self) -> bool:
        return self.role >= Role.ADMIN


def local_actor() -> Actor:
    """Whoever runs a command already owns the files."""
    try:
        return Actor(f"{getpass.getuser()} (command line)", Role.ADMIN)
    except (OSError, KeyError):
        return Actor("command line", Role.ADMIN)


@seeing_all()
def role_of(user: User | AnonymousUser) -> Role | None:
    if not user.is_active:
        return None
    if user.is_superuser:
        return Role.ADMIN
    # Every request asks, and the ORM would take as long over it as a search takes.
    query = "SELECT name FROM auth_group JOIN auth_user_groups ON group_id = auth_group.id WHERE user_id = ?"
    return max((ROLES_BY_NAME[name] for (name,) in execute(query, [user.pk]) if name in ROLES_BY_NAME), default=None)


@seeing_all()
def shared_sight() -> Sight:
    """What anyone but an admin may see now. A damaged database may have lost private marks."""
    query = """SELECT EXISTS (SELECT 1 FROM people_preferences WHERE lost_tables != '[]'),
        EXISTS (SELECT 1 FROM sessions_app_exclusion WHERE private)"""
    is_in_doubt, has_marks = execute(query).fetchone()
    return Sight.NOTHING if is_in_doubt else Sight.SHARED if has_marks else Sight.ALL


def identify(request: HttpRequest, user: User | AnonymousUser) -> Actor | None:
    """Make `user` the request's actor, if they have a role. The rest of the request sees what they may."""
    role = role_of(user)
    request.actor = actor = Actor(user.get_username(), role) if role else None  # type: ignore[attr-defined]
    see_from_now(Sight.ALL if role is Role.ADMIN else shared_sight() if role else Sight.NOTHING)
    return actor


def actor_of(request: HttpRequest) -> Actor:
    actor: Actor | None = getattr(request, "actor", None)
    if actor is None:
        raise Forbidden(gettext_noop("This account has no role. Ask an admin for an invitation."))
    return actor


def require(actor: Actor, role: Role) -> None:
    if actor.role < role:
        raise Forbidden(gettext_noop("This needs the %(role)s role."), role=role.label)


def require_confirmation(given: str | None, expected: str) -> None:
    if given != expected:
        raise ConfirmMismatch(gettext_noop("Nothing was done. To confirm, send exactly: %(text)s"), text=expected)
