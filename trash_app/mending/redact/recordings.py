"""A secret in the recordings of workspaces. A recorded file is of use only whole, so one that holds it is erased."""

from functools import cache

from django.utils.translation import gettext

from sessions_app.catalog.lookup import find_sessions
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.recordings.erasure import Findings, erase_secret, find_secret
from sessions_app.dsh.recordings.store import store_folder
from sessions_app.lib.atomic import writing_to
from trash_app.trash.plans.plan import Item

from .places import Remnant, Spread
from .target import Target


class RecordedSpread:
    """What the recordings hold of the target. `items` has one item, or none."""

    def __init__(self, home: Home, target: Target) -> None:
        self._home, self._target = home, target
        self._redactor_for = cache(lambda name: target.redactor_for(name) if name else target.redactor)
        self._findings = find_secret(home, self._holds, target.covers) if target.any_value.longest else Findings()
        self.items = [self._item()] if self._findings.count else []

    def _holds(self, data: bytes, session_id: str | None) -> bool:
        return (self._target.any_value if session_id is None else self._redactor_for(session_id)).is_in(data)

    def _item(self) -> Item[Spread | None]:
        state = sorted(path.name for path in self._findings.contents)
        title = gettext("Recordings of changed files")
        item: Item[Spread | None] = Item(str(store_folder(self._home)), None, title, state=state, is_due=True)
        item.changes.append(
            gettext("Recorded files that hold it are erased: %(count)s") % {"count": self._findings.count}
        )
        item.warnings.append(gettext("Undo does not bring them back, and no roll-back can restore them afterwards."))
        return item

    @property
    def remnants(self) -> list[Remnant]:
        sessions = find_sessions(self._findings.elsewhere)
        names = (str(sessions.get(session_id, session_id)) for session_id in sorted(self._findings.elsewhere))
        return [Remnant("recording", self._target.any_value.replace(name, cut_short=True)[0]) for name in names]

    def erase(self, actor_name: str) -> None:
        if self.items:
            with writing_to(store_folder(self._home)):
                erase_secret(self._home, self._findings, self._holds)
            append_audit(self._home, "recordings-redacted", actor_name, count=self._findings.count)
