"""Bring a home's own keep up to date with its logs and attachments. A copy is given up only on a verdict."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.home.attachments import references_in
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.sqlite_errors import is_disk_full
from trash_app.copier import attachments_of

from .store import Cause, Keep, KeepState, KeptSession, now
from .verdicts import Departures, covers, identity, is_behind_dead_link, is_empty, is_home_away, renamed_home


class Follower:
    """One run, inside `keep.working`. `stamps` are the mirror's, by place; the disk has the last word."""

    def __init__(self, home: Home, keep: Keep, state: KeepState, stamps: Mapping[str, str]) -> None:
        self._home, self._keep, self._state, self._stamps = home, keep, state, stamps
        self._departures = Departures(home, state)
        # A new home may have taken the place of one that was renamed, and is followed like any other.
        self._renamed = renamed_home(home, state)
        self._is_away = not self._renamed and is_home_away(home, state)
        self._has_left_behind = False  # sessions, in the renamed home
        self._has_waited = False  # with a verdict, for a move that is under way
        self._places: defaultdict[str, list[str]] = defaultdict(list)  # by the name of a session's folder
        for entry in keep.entries.values():
            self._places[entry.name].append(entry.place)
        self.failures: list[OSError] = []

    def run(self) -> None:
        """What goes comes first, so that a purge reaches a keep whose disk is full."""
        keep, departures = self._keep, self._departures
        entries = list(keep.entries.values())
        keep.drop([each.place for each in entries if each.cause and departures.names(each) and self._is_excused(each)])
        following = {entry.source: entry for entry in entries if not entry.cause}
        is_doubtful = not os.path.isdir(self._home.sessions) or not os.path.isdir(keep.home.sessions)
        due = [
            entry
            for source, entry in following.items()
            if is_doubtful
            or entry.stamp != self._stamps.get(source)
            or departures.names(entry)
            or entry.name in departures.records
        ]
        # The copy of what a verb took away is also empty if a run was killed while it dropped that.
        copied = (entry for entry in due if entry.stamp and not departures.names(entry))
        ruined = (entry.place for entry in copied if is_empty(keep.directory(entry.place)))
        self._state.ruined = sorted({*self._state.ruined, *ruined})
        logs = self._logs_at([*(entry.source for entry in due), *(self._stamps.keys() - following.keys())])
        self._see_off([entry for entry in due if entry.source in logs and not logs[entry.source]])
        for entry in due:
            if log := logs.get(entry.source):
                with self._going_on():
                    self._follow(entry, log)
        if not self._has_waited and not self.failures:
            departures.note_as_read(self._state)
        self._take_in({source: log for source, log in logs.items() if log and source not in following})
        with self._going_on():
            self._follow_attachments()
        if not self._is_away and not self._has_left_behind and os.path.isdir(self._home.sessions):
            self._state.inode, self._state.device = identity(self._home.root)[0], identity(self._home.sessions)[1]

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        """One file that cannot be copied stops no other. One that has just gone is seen to by the next run."""
        try:
            yield
        except FileNotFoundError:
            self._has_waited = True
        except OSError as error:
            # The sync has already reported a log that cannot be read.
            if is_disk_full(error) or not str(error.filename).startswith(str(self._home.sessions)):
                self.failures.append(error)

    def _logs_at(self, sources: Iterable[str]) -> dict[str, LogFile | None]:
        """None for a folder that holds no log. One that is out of reach is left out."""
        logs: dict[str, LogFile | None] = {}
        for source in sources:
            directory = os.path.join(self._home.sessions, *source.split("/"))
            try:
                logs[source] = current_log(directory)
            except (FileNotFoundError, NotADirectoryError):
                if self._renamed and os.path.isdir(self._renamed.sessions / source):
                    self._has_left_behind = True
                elif not self._is_away and not is_behind_dead_link(Path(directory)):
                    logs[source] = None
            except OSError:
                continue
        return logs

    def _is_excused(self, entry: KeptSession) -> bool:
        with suppress(OSError):
            return self._departures.excuse(entry, self._keep.directory(entry.place))
        return False

    def _versions(self, name: str) -> list[KeptSession]:
        return [entry for place in dict.fromkeys(self._places[name]) if (entry := self._keep.entries.get(place))]

    def _see_off(self, gone: list[KeptSession]) -> None:
        keep, dropped, lost = self._keep, set[str](), []
        for entry in gone:
            copy = keep.directory(entry.place)
            others = [each.place for each in self._versions(entry.name) if each != entry and each.place not in dropped]
            holders = filter(Path.is_dir, map(keep.directory, others))
            if is_empty(copy) or self._is_excused(entry) or any(covers(holder, copy) for holder in holders):
                dropped.add(entry.place)
            else:
                lost.append(entry)
        keep.drop(dropped)
        self._lose(lost, "gone")

    def _lose(self, entries: list[KeptSession], cause: Cause) -> bool:
        if entries and not self._departures.are_complete:
            self._has_waited = True
            return False
        self._keep.note(entry.but(cause=cause, noticed_at=now()) for entry in entries)
        return True

    def _follow(self, entry: KeptSession, log: LogFile) -> None:
        keep, copy = self._keep, self._keep.directory(entry.place)
        is_touched = self._departures.names(entry) or entry.name in self._departures.records
        if entry.stamp == log.stamp and not is_touched and copy.is_dir():
            return
        record = self._record_of(entry)
        if keep.extend(entry.place, log.directory, trusts_ends=entry.inode == log.inode and not is_touched):
            self._finish(entry.rewritten() if is_touched else entry, log, record)
            return
        try:
            # The draft is judged, and not the log, which may change again before it is copied.
            draft = keep.draft(log.directory)
        except OSError as error:
            if is_disk_full(error) and self._is_excused(entry):
                keep.drop([entry.place])
            raise
        if self._is_excused(entry) or covers(draft, copy):
            self._publish(entry, draft, log, record)
        elif self._lose([entry], "damaged"):
            self._publish(self._new_entry(entry.source), draft, log, None)

    def _take_in(self, logs: dict[str, LogFile]) -> None:
        """Newest first. Most have no other version here, and those are noted together."""
        keep, fresh, finished = self._keep, [], []
        for source, log in sorted(logs.items(), key=lambda item: -item[1].modified_ns):
            if not self._versions(source.rpartition("/")[2]):
                fresh.append((self._new_entry(source), log))
                continue
            with self._going_on():
                draft, former = keep.draft(log.directory), keep.entries.get(source)
                if former and former.cause and covers(draft, keep.directory(source)):
                    entry = former.but(cause=None, noticed_at=0, elsewhere="")
                else:
                    entry = self._new_entry(source)
                self._publish(entry, draft, log, self._record_of(entry))
        keep.note(entry for entry, _ in fresh)
        for entry, log in fresh:
            with self._going_on():
                record = self._record_of(entry)
                if keep.extend(entry.place, log.directory):
                    if record:
                        keep.put_file(keep.record(entry.place), record)
                    finished.append(entry.but(stamp=log.stamp, inode=log.inode))
        keep.note(finished)

    def _new_entry(self, source: str) -> KeptSession:
        name, place, numbers = source.rpartition("/")[2], source, count(2)
        while place in self._keep.entries:
            place = f"later-{next(numbers)}/{name}"
        self._places[name].append(place)
        return KeptSession(place=place, elsewhere=source if place != source else "", since=now(), edition=now())

    def _record_of(self, entry: KeptSession) -> bytes | None:
        """It is read before the log, so that it is never ahead of it."""
        with suppress(OSError), open(os.path.join(self._home.projections, f"{entry.name}.json"), "rb") as file:
            return file.read()
        return None

    def _publish(self, entry: KeptSession, draft: Path, log: LogFile, record: bytes | None) -> None:
        self._keep.note([entry := entry.rewritten(stamp="")])
        self._keep.publish(entry.place, draft)
        self._finish(entry, log, record)

    def _finish(self, entry: KeptSession, log: LogFile, record: bytes | None) -> None:
        keep = self._keep
        lost = [each.place for each in self._versions(entry.name) if each.cause]
        found = [place for place in lost if covers(keep.directory(entry.place), keep.directory(place))]
        keep.drop(found)
        # A lost version keeps the record that went with it.
        if found == lost and record:
            keep.put_file(keep.record(entry.place), record)
        elif found == lost:
            keep.record(entry.place).unlink(missing_ok=True)
        keep.note([entry.but(stamp=log.stamp, inode=log.inode)])

    def _follow_attachments(self) -> None:
        """One that has left the home stays for as long as a copy names it."""
        keep, state = self._keep, self._state
        theirs, ours = attachments_of(self._home), attachments_of(keep.home)
        if not self._is_away:
            elsewhere = attachments_of(self._renamed) if self._renamed and self._has_left_behind else {}
            left = {path: digest for path, digest in ours.items() if path not in theirs and path not in elsewhere}
            digests = set(left.values())
            places = {place for digest in digests for place in state.needed.get(digest, ())}
            if unjudged := digests - state.needed.keys():
                # What a clean-up took, no log in the home names.
                were_swept = unjudged <= self._departures.attachments
                places |= {place for place, entry in keep.entries.items() if entry.cause or not were_swept}
            needed = defaultdict(list)
            for place in sorted(places & keep.entries.keys()):
                for digest in references_in([keep.directory(place)]).digests & digests:
                    needed[digest].append(place)
            keep.drop_attachments(path for path, digest in left.items() if digest not in needed)
            state.needed = dict(needed)
        keep.copy_attachments(self._home, theirs.keys() - ours.keys())
