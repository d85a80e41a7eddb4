"""Set and lift private marks. A mark is an `Exclusion`, and reaches subagents, forks and copies as those do."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext_noop
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import find_session
from sessions_app.catalog.workspaces import folder_named
from sessions_app.dsh.home.paths import is_within
from sessions_app.homes import all_homes, first_home, home_named
from sessions_app.lib.refusals import Refusal
from sessions_app.mirror.index import coverage
from sessions_app.mirror.lock import mirror_lock
from sessions_app.mirror.sync import after_release
from sessions_app.models import Exclusion, Session, Withheld
from sessions_app.screen import value_for

_STILL_PRIVATE = {
    Exclusion.SESSION: gettext_noop("It stays private, because the session %(name)s that started it is private."),
    Exclusion.WORKSPACE: gettext_noop("It stays private, because the workspace %(name)s is private."),
    Exclusion.HOME: gettext_noop("It stays private, because the home %(name)s is private."),
}


class PrivateMarks(TypedDict):
    privateSessions: list[str]
    privateWorkspaces: list[str]
    privateHomes: list[str]


@dataclass(frozen=True)
class Subject:
    kind: str
    value: str

    @classmethod
    def named(cls, session_id: str | None, workspace: str | None, home: str | None) -> "Subject":
        if sum(map(bool, [session_id, (workspace or "").strip(), (home or "").strip()])) != 1:
            raise Refusal(gettext_noop("Name one session, one workspace or one home."))
        if session_id:
            is_known = "\0" not in session_id and (
                session_id in _marked(Exclusion.SESSION) or Session.with_trashed.filter(session_id=session_id).exists()
            )
            return cls(Exclusion.SESSION, session_id if is_known else find_session(session_id).session_id)
        if workspace and workspace.strip():
            return cls(Exclusion.WORKSPACE, folder_named(workspace, _marked(Exclusion.WORKSPACE)))
        # A home that has been removed is known by its path.
        return cls(Exclusion.HOME, home if home in _removed_homes() else value_for(home_named(home)))

    def still_private(self) -> Refusal | None:
        """Why it is private with no mark of its own, if it is."""
        marks = Exclusion.private_marks.order_by("pk")
        if self.kind == Exclusion.SESSION:
            wider = list(marks.filter(withheld__session_id=self.value, withheld__last_turn=Withheld.WHOLE))
        elif self.kind == Exclusion.WORKSPACE:
            wider = [mark for mark in marks.filter(kind=self.kind) if is_within(self.value, mark.value)]
        else:
            wider = []
        if not wider:
            return None
        kind, value = wider[0].kind, wider[0].value
        return Refusal(_STILL_PRIVATE[kind], name=_home_names().get(value, value) if kind == Exclusion.HOME else value)


def _marked(kind: str) -> list[str]:
    return list(Exclusion.private_marks.filter(kind=kind).order_by("value").values_list("value", flat=True))


def _home_names() -> dict[str, str]:
    return {value_for(home): home.name for home in all_homes()}


def _removed_homes() -> list[str]:
    return sorted(set(_marked(Exclusion.HOME)) - _home_names().keys())


def private_marks(actor: Actor) -> PrivateMarks:
    require(actor, Role.ADMIN)
    homes = _marked(Exclusion.HOME)
    return {
        "privateSessions": _marked(Exclusion.SESSION),
        "privateWorkspaces": _marked(Exclusion.WORKSPACE),
        "privateHomes": [name for value, name in _home_names().items() if value in homes] + _removed_homes(),
    }


def set_private(
    actor: Actor, session_id: str | None, workspace: str | None, home: str | None, private: bool
) -> Refusal | None:
    """It holds from the next request on, and reads no log. Returns why it made less difference than meant, if so."""
    require(actor, Role.ADMIN)
    with mirror_lock(), transaction.atomic():
        subject = Subject.named(session_id, workspace, home)
        own = Exclusion.private_marks.naming(subject.kind, subject.value)
        if private and not own:
            Exclusion.private_marks.create(kind=subject.kind, value=subject.value, private=True)
        elif not private:
            if not own and (refusal := subject.still_private()):
                raise refusal
            for mark in own:
                mark.delete()
        coverage.reconcile(first_home(), lambda *_: None)
    # Shares follow at once.
    warnings = [warning for each in all_homes() for warning in after_release(each)]
    return (None if private else subject.still_private()) or next(iter(warnings), None)
