"""A limit on password attempts, by account name. Over loopback or a tunnel, every client has the same address."""

import hashlib
import time

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext

from dshadmin.models import PasswordAttempts

from .actions import name_key

MOST_ATTEMPTS = 5
PERIOD_MINUTES = 15


def _key(name: str) -> str:
    return hashlib.sha256(name_key(name).encode()).hexdigest()


def count_attempt(name: str) -> None:
    """Call it before the password is checked, so that attempts made side by side all count."""
    now, period = time.time(), PERIOD_MINUTES * 60
    with transaction.atomic():
        # A clock that was put back must not make the wait longer.
        PasswordAttempts.objects.exclude(first_at__range=(now - period, now + period)).delete()
        attempts, _ = PasswordAttempts.objects.get_or_create(name_digest=_key(name), defaults={"first_at": now})
        if attempts.count >= MOST_ATTEMPTS:
            message = gettext("Too many wrong passwords. Wait %(minutes)s minutes, or log in with a link.")
            raise ValidationError(message, code="throttled", params={"minutes": PERIOD_MINUTES})
        attempts.count += 1
        attempts.save()


def forget_attempts(name: str) -> None:
    PasswordAttempts.objects.filter(name_digest=_key(name)).delete()
