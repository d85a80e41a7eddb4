"""A secret in the keep's lost sessions. Its other copies follow the home's logs, and so lose it by themselves."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.utils.translation import gettext

from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.dsh.log.writer import write_log
from sessions_app.dsh.secrets.logs import LogRedactor, file_holds, redacted_store, search_log
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.atomic import writing_to
from trash_app.copier import attachments_of
from trash_app.keep.store import KeptSession, own_keep
from trash_app.trash.plans.plan import Item

from .places import Remnant, RemnantKind, Spread, logs_in
from .target import Target


class LostSpread:
    """`items` has one item, or none."""

    def __init__(self, home: Home, target: Target) -> None:
        self._home, self._target, self._keep = home, target, own_keep(home)
        holding = [entry for entry in self._keep.entries.values() if entry.cause and self._holds(entry)]
        self._chosen = [entry for entry in holding if target.covers(entry.session_id)]
        self.items = [self._item()] if self._chosen else []
        staying = [self._keep.directory(entry.place) for entry in holding if entry not in self._chosen]
        self.remnants = [self._remnant("file", path) for path in staying]
        self.remnants += [self._remnant("upload", path) for path in self._uploads()]

    def _holds(self, entry: KeptSession) -> bool:
        redactor, found = self._target.redactor_for(entry.session_id), 0
        with suppress(OSError):
            found += sum(
                bool(search_log(log, redactor).places) for log in logs_in(str(self._keep.directory(entry.place)))
            )
            found += redacted_store(self._keep.record(entry.place), redactor)[1]
        self._target.count(redactor.tally)
        return bool(found)

    def _uploads(self) -> list[Path]:
        """Those that only the keep still has."""
        paths = attachments_of(self._keep.home).keys() - attachments_of(self._home).keys()
        files = [self._keep.home.attachments / path for path in sorted(paths) if path.startswith("files/")]
        return [file for file in files if file_holds(file, self._target.any_value)]

    def _remnant(self, kind: RemnantKind, path: Path) -> Remnant:
        return Remnant(kind, self._target.any_value.replace(str(path), cut_short=True)[0])

    def _item(self) -> Item[Spread | None]:
        state = sorted(entry.place for entry in self._chosen)
        item: Item[Spread | None] = Item(str(self._keep.root), None, gettext("Lost sessions"), state=state, is_due=True)
        item.changes.append(gettext("Copies in the keep that lose it: %(count)s") % {"count": len(self._chosen)})
        item.warnings.append(gettext("Undo does not bring it back there. Any unreadable part of those logs goes too."))
        return item

    def redact(self, actor_name: str) -> None:
        if not self._chosen:
            return
        keep = self._keep
        with writing_to(keep.root), keep.working():
            for entry in filter(None, (keep.entries.get(chosen.place) for chosen in self._chosen)):
                redactor = self._target.redactor_for(entry.session_id)
                draft = keep.draft(keep.directory(entry.place), partial(_write, redactor))
                # First, so that a further keep takes it whole wherever a kill falls.
                keep.note([entry.rewritten()])
                keep.publish(entry.place, draft)
                if (record := keep.record(entry.place)).exists():
                    keep.put_file(record, redacted_store(record, redactor, has_met_secret=True)[0])
        append_audit(self._home, "lost-sessions-redacted", actor_name, count=len(self._chosen))


def _write(redactor: Redactor, source: Path, target: Path) -> None:
    if LOG_NAME.fullmatch(source.name) and search_log(source, redactor).places:
        write_log(target, LogRedactor(redactor).redact(whole_lines(str(source))))
    else:
        target.touch(mode=0o600)
        shutil.copyfile(source, target)
