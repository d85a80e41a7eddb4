"""A confirm string says how many things were meant. A fingerprint says which, and what was to happen to them."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_noop

from sessions_app.access import require_confirmation
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import ConfirmMismatch, Refusal
from trash_app.trash.disk.result import MoveResult

from .plan import Consent, Offer, Plan

_REMEMBERED_SECONDS = 3600
_SEPARATOR = "-"


def is_approved(account: str, plan: Plan[Any], consent: Consent) -> bool:
    """Whether there is work, and consent to it. Raises if it is not the plan that was confirmed."""
    last = LastPreview(account, plan)
    plan.fingerprint = fingerprint_of(plan)
    if not consent.is_given:
        last.remember(plan.fingerprint)
        return False
    previewed = consent.fingerprint if consent.fingerprint is not None or consent.yes else last.recall()
    if previewed is not None:
        require_as_previewed(plan, previewed)
    # If all that was named is refused, the reasons say more than a wrong count would.
    if not consent.yes and (plan.has_work or plan.is_by_rule or plan.named is not None):
        require_confirmation(consent.confirm, plan.confirm)
    last.forget()
    plan.result = MoveResult()
    return plan.has_work


def fingerprint_of(plan: Plan[Any]) -> str:
    """Each offer has a part of its own, so that one which is not taken may change."""
    return _SEPARATOR.join(_parts(plan, [offer for offer in plan.offers if offer.lines]))


def require_as_previewed(plan: Plan[Any], previewed: str) -> None:
    if not set(_parts(plan, plan.taken)).issubset(previewed.strip().lower().split(_SEPARATOR)):
        message = gettext_noop("Nothing was done: the plan has changed since the preview. Look at it again.")
        raise ConfirmMismatch(message)


def _parts(plan: Plan[Any], offers: list[Offer]) -> list[str]:
    # One thing that was asked for by name is still that thing after, say, its session has been stopped.
    is_one_named = len(plan.items) == 1 and not plan.is_by_rule
    items = sorted(ascii((item.key, item.state)) for item in (plan.items if is_one_named else plan.going))
    extras = [(offer.name, sorted(line.key or line.name for line in offer.lines or ())) for offer in offers]
    return [_digest(plan.verb, plan.request, items), *map(_digest, extras)]


def _digest(*values: object) -> str:
    """Keyed, because a request may hold a secret that could be guessed."""
    return salted_hmac("plan", ascii(values), algorithm="sha256").hexdigest()[:16]


class LastPreview:
    """The fingerprint that an account was last shown for one request.

    It is a file, because a preview must not wait for the database while a sync writes to that.
    """

    def __init__(self, account: str, plan: Plan[Any]) -> None:
        self._path: Path = settings.DATA_DIR / "previews" / _digest(account, plan.verb, plan.request)

    def remember(self, fingerprint: str) -> None:
        self.forget()
        # On a full disk, the preview of a purge is needed more than ever.
        with suppress(OSError, Refusal):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            replace_file(self._path, fingerprint.encode())
            for path in filter(_has_expired, self._path.parent.iterdir()):
                path.unlink()

    def recall(self) -> str | None:
        with suppress(FileNotFoundError):
            return None if _has_expired(self._path) else self._path.read_text("ascii")
        return None

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _has_expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _REMEMBERED_SECONDS
