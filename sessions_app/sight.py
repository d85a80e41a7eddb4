"""How much the running code may see. Until it has said who is asking, that is nothing.

Each thread has two connections to the same files. Code that may see everything uses the first. All other reading,
by the ORM or by raw SQL, goes through the second, on which `screen.py` has put a view in front of every table.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from django.db import DEFAULT_DB_ALIAS

SCREENED_ALIAS = "screened"
SCREENED_APPS = ("sessions_app", "trash_app", "people")


class Sight(Enum):
    NOTHING = auto()
    SHARED = auto()  # all but what is private
    ALL = auto()


@dataclass
class SightScope:
    """One request's, or one block's."""

    sight: Sight
    remembered: dict[str, Any] = field(default_factory=dict)


_look: ContextVar[SightScope | None] = ContextVar("look", default=None)


def current_look() -> SightScope:
    return _look.get() or SightScope(Sight.NOTHING)


def sees_all() -> bool:
    return current_look().sight is Sight.ALL


def sees_nothing() -> bool:
    return current_look().sight is Sight.NOTHING


@contextmanager
def seeing(sight: Sight) -> Iterator[None]:
    token = _look.set(SightScope(sight))
    try:
        yield
    finally:
        _look.reset(token)
        # The block may have been a sync, which finds more that is private.
        current_look().remembered.clear()


@contextmanager
def seeing_all() -> Iterator[None]:
    """For commands, the sync, and guards that must count what is private. It is also a decorator.

    Nothing that is read in the block may reach a reply unchecked. A queryset sees what is allowed when it is run.
    """
    with seeing(Sight.ALL):
        yield


def see_from_now(sight: Sight) -> None:
    """Until the enclosing `seeing` ends."""
    look = current_look()
    look.sight = sight
    look.remembered.clear()


def reading_alias() -> str:
    return DEFAULT_DB_ALIAS if sees_all() else SCREENED_ALIAS


class Router:
    """The ORM writes through the first connection. A screened reader sees that only once it is committed."""

    def db_for_read(self, model: Any, **hints: object) -> str:
        return reading_alias() if model._meta.app_label in SCREENED_APPS else DEFAULT_DB_ALIAS

    def db_for_write(self, model: Any, **hints: object) -> str:
        return DEFAULT_DB_ALIAS

    def allow_relation(self, *rows: object, **hints: object) -> bool:
        return True

    def allow_migrate(self, alias: str, app_label: str, **hints: object) -> bool:
        return alias == DEFAULT_DB_ALIAS
