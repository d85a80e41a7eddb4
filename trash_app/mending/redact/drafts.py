"""Write the drafts that take the place of a session's logs and cache record, and of DSH's shared files."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home, unescape
from sessions_app.dsh.log.writer import intact_lines, write_log
from sessions_app.dsh.secrets.logs import LogRedactor, redacted_store, search_log
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.refusals import SessionRunning, Unreadable
from trash_app.mending.cache_record import cut_down_record
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.plan import Item

from .places import Spread, logs_in, shared_stores
from .target import Target

ACTION = "session-redacted"


def write_tree(home: Home, holders: list[Spread], drafts: Drafts) -> None:
    for spread in holders:
        session_id, directory, redactor = spread.session.session_id, spread.session.directory, spread.redactor
        if directory and spread.is_in_logs:
            folder = drafts.session(session_id, directory)
            for log in logs_in(directory):
                _write_log(log, folder / log.name, redactor)
            cut_down_record(drafts, home, session_id, redactor=redactor)
        else:
            # The record may be all that there is of the session, so it keeps its rows.
            draft = drafts.record(session_id)
            draft.write_bytes(redacted_store(home.projection_file(session_id), redactor)[0])


def _write_log(source: Path, target: Path, redactor: Redactor) -> None:
    try:
        write_log(target, LogRedactor(redactor).redact(intact_lines(source)))
    except Unreadable:
        # Damage in a generation that does not hold the secret need not stop the others.
        if search_log(source, redactor).places:
            raise
        shutil.copyfile(source, target)


def plan_stores(home: Home, target: Target, has_met_secret: bool) -> Iterator[Item[Spread | None]]:
    for path in _stores(home, target):
        # A title in the shared cache may end in the start of a secret that only its log has whole.
        takes_stumps = has_met_secret and path == home.shared_projection_file
        redactor, count = target.redactor, 0
        with suppress(OSError):
            _, count = redacted_store(path, redactor, takes_stumps)
        value_ids = target.count(redactor.tally, is_session=False)
        if not count:
            continue
        item: Item[Spread | None] = Item(str(path), None, str(path), state=value_ids)
        item.changes.append(gettext("Copies in this file of DSH’s: %(count)s") % {"count": count})
        if dsh_state(home, fresh=True).mode == "stopped":
            item.rewrite = Rewrite(str(path), ACTION, "", "", partial(_write, path, redactor, takes_stumps))
        else:
            item.refusal = SessionRunning(gettext_noop("DSH would write %(path)s back. Quit DSH first."), path=path)
        yield item


def _stores(home: Home, target: Target) -> list[Path]:
    known = {session.session_id for session in target.sessions}
    records = sorted(home.projections.glob("*.json")) if target.is_whole_home else []
    return shared_stores(home) + [record for record in records if unescape(record.stem) not in known]


def _write(path: Path, redactor: Redactor, takes_stumps: bool, drafts: Drafts) -> None:
    draft = drafts.dsh_file(path)
    draft.write_bytes(redacted_store(path, redactor, takes_stumps)[0])
