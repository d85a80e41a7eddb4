"""DSH's JSON files that belong to no one session: reminders, ratings, the old shared cache and orphaned records."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home, unescape
from sessions_app.dsh.secrets.files import redacted_store
from sessions_app.dsh.secrets.text import Redactor
from sessions_app.lib.refusals import SessionRunning
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.replacing import Rewrite

from ..plans import Item
from .rewriting import ACTION
from .wanted import Target


def plan_stores(home: Home, target: Target, has_met_secret: bool) -> Iterator[Item]:
    for path in _stores(home, target):
        # A title in the shared cache may end in the start of a secret that only its log has whole.
        takes_stumps = has_met_secret and path == home.shared_projection_file
        count = 0
        with suppress(OSError):
            _, count = redacted_store(path, target.redactor, takes_stumps)
        if not count:
            continue
        item = Item("", str(path), [gettext("Copies in this file of DSH’s: %(count)s") % {"count": count}])
        if dsh_state(home, fresh=True).mode == "stopped":
            item.rewrite = Rewrite(str(path), ACTION, "", "", partial(_write, path, target.redactor, takes_stumps))
        else:
            item.refusal = SessionRunning(gettext_noop("DSH would write %(path)s back. Quit DSH first."), path=path)
        yield item


def _stores(home: Home, target: Target) -> list[Path]:
    storages = home.shared_projection_file.parent
    shared = [home.shared_projection_file, storages / "schedule.json", storages / "message_feedback.json"]
    known = {session.session_id for session in target.sessions}
    records = sorted(home.projections.glob("*.json")) if target.is_whole_home else []
    return shared + [record for record in records if unescape(record.stem) not in known]


def _write(path: Path, redactor: Redactor, takes_stumps: bool, drafts: Drafts) -> None:
    draft = drafts.dsh_file(path)
    draft.write_bytes(redacted_store(path, redactor, takes_stumps)[0])
