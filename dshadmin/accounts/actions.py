"""Accounts, their roles, login links and API tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_noop
from sesame.utils import get_query_string

from dshadmin.models import ApiToken
from sessions_app.access import Actor, Role, require, role_of
from sessions_app.lib.refusals import Refusal

DEFAULT_PORT = 8765
OWNER = "owner"


def name_key(name: str) -> str:
    """Names ignore case, in every script."""
    return User.normalize_username(name.strip()).casefold()


def find_account(name: str) -> User | None:
    # Stored accounts may differ only in case, so the exact spelling goes first.
    key = name_key(name)
    alike = [user for user in User.objects.order_by("pk") if name_key(user.username) == key]
    return min(alike, key=lambda user: user.username != name.strip(), default=None)


@transaction.atomic
def ensure_account(actor: Actor, name: str, role: Role | None = None) -> User:
    """Find or make an account, and give it `role`. Without one, a new account is a viewer and an old one unchanged."""
    require(actor, Role.ADMIN)
    user = find_account(name) or _create_account(name)
    if not user.is_active:
        raise Refusal(gettext_noop("The account %(name)s is turned off. Turn it on under Settings."), name=name)
    if role or not role_of(user):
        _set_access(user, role or Role.VIEWER)
    return user


@transaction.atomic
def invited_account(actor: Actor, name: str, role: Role | None) -> User:
    """Whoever picks another role for a name that is taken has someone else in mind, who must not get its link."""
    require(actor, Role.ADMIN)
    existing = find_account(name)
    if existing and (current := role_of(existing)) and role not in (None, current):
        message = gettext_noop(
            "There is already an account %(name)s, with the %(role)s role. Choose another name, "
            "or use its row in the list to change its role or make a link."
        )
        raise Refusal(message, name=existing.username, role=current.label)
    return ensure_account(actor, name, role)


@transaction.atomic
def change_access(actor: Actor, user: User, role: Role | None) -> None:
    """No role turns the account off."""
    require(actor, Role.ADMIN)
    if user.username == actor.name:
        raise Refusal(gettext_noop("You cannot change your own role. Another admin can."))
    _set_access(user, role)


@transaction.atomic
def owner_account(actor: Actor) -> User:
    """The account of whoever runs the server, who cannot be locked out."""
    require(actor, Role.ADMIN)
    user = find_account(OWNER) or _create_account(OWNER)
    _set_access(user, Role.ADMIN)
    return user


def _create_account(typed: str) -> User:
    name = User.normalize_username(typed.strip())
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        raise Refusal(gettext_noop("An account name is 1 to 150 letters, digits or @ . + - _ characters.")) from None
    return User.objects.create_user(name, is_staff=True)


def _set_access(user: User, role: Role | None) -> None:
    """Every change of role ends here, inside a transaction, so that none can remove the last admin."""
    had_admin = _has_admin()
    if role is None or not user.is_active:
        _end_credentials(user)
    user.is_active = role is not None
    user.is_superuser = user.is_superuser and role is Role.ADMIN
    user.save(update_fields=["is_active", "is_superuser"])
    if role:
        user.groups.set([Group.objects.get(name=role.group_name)])
    if had_admin and not _has_admin():
        raise Refusal(gettext_noop("%(name)s is the only admin. Make someone else an admin first."), name=user.username)


def _has_admin() -> bool:
    return any(role_of(user) is Role.ADMIN for user in User.objects.all())


def _end_credentials(user: User) -> None:
    """For good. Logins and links are signed with the stored password, which this replaces with a random marker."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    ApiToken.objects.filter(user=user, revoked_at=None).update(revoked_at=timezone.now())


def login_link(user: User, origin: str) -> str:
    """It works once, within a day."""
    return f"{origin}{reverse('login-link')}{get_query_string(user)}"


def _origin_file() -> Path:
    folder: Path = settings.DATA_DIR
    return folder / "address"


def remember_origin(origin: str) -> None:
    _origin_file().write_text(origin, "utf-8")


def last_origin() -> str:
    """Where the server last listened, for links that a command prints."""
    with suppress(FileNotFoundError):
        return _origin_file().read_text("utf-8")
    return f"http://127.0.0.1:{DEFAULT_PORT}"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()


def issue_token(user: User) -> str:
    token = f"dshadmin_{secrets.token_hex(20)}"
    ApiToken.objects.create(user=user, digest=_digest(token), hint=token[-4:])
    return token


def user_for_token(token: str) -> User | None:
    """Every call of the API asks, so the query is not left to the ORM to build."""
    query = """SELECT auth_user.* FROM auth_user JOIN dshadmin_apitoken ON user_id = auth_user.id
        WHERE digest = %s AND revoked_at IS NULL"""
    return next(iter(User.objects.raw(query, [_digest(token.strip())])), None)


def revoke_tokens(actor: Actor, tokens: Iterable[ApiToken]) -> int:
    """Anyone may revoke their own tokens, and an admin anybody's."""
    chosen = list(tokens)
    if any(token.user.username != actor.name for token in chosen):
        require(actor, Role.ADMIN)
    return ApiToken.objects.filter(pk__in=[t.pk for t in chosen], revoked_at=None).update(revoked_at=timezone.now())
