"""Which files a session tree changed, in which turns and by which calls. The mirror answers this without the logs."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.models import Message, Session, SessionFile

from .recorded import Names


class Call(msgspec.Struct, frozen=True):
    time: int
    turn: int  # of the session that was asked about, also for a subagent's call
    position: int
    session: Session
    created: bool


@dataclass
class EditedFile:
    key: str  # not masked, so never shown
    path: str
    name: str
    calls: list[Call] = field(default_factory=list)

    @property
    def is_created(self) -> bool:
        return self.calls[0].created


class ChangeList:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.members = {member.pk: member for member in session.tree()}

    def files(self, from_turn: int = 1) -> list[EditedFile]:
        """In the order of their paths, each with its calls oldest first."""
        chosen = (
            EditedFile(file.key, file.path, file.name, [c for c in file.calls if c.turn >= from_turn or from_turn <= 1])
            for file in self._files
        )
        return [file for file in chosen if file.calls]

    @cached_property
    def by_turn(self) -> dict[int, list[EditedFile]]:
        turns = defaultdict(list)
        for file in self._files:
            for turn in {call.turn for call in file.calls}:
                turns[turn].append(file)
        return dict(sorted(turns.items()))

    @cached_property
    def _files(self) -> list[EditedFile]:
        files: dict[str, EditedFile] = {}
        names = Names(self.session.cwd)
        for touch in SessionFile.objects.filter(session__in=self.members, role__in=("created", "modified")):
            if touch.path_key not in files:
                files[touch.path_key] = EditedFile(touch.path_key, touch.path, names.shown(touch.path))
            member = self.members[touch.session_id]
            files[touch.path_key].calls += [
                Call(time, self._turn_of(member, position, time), position, member, touch.role == "created")
                for position, _, time in touch.change_calls
            ]
        for file in files.values():
            file.calls.sort(key=lambda call: (call.time, call.position))
        return [file for _, file in sorted(files.items())]

    def _turn_of(self, member: Session, position: int, time: int) -> int:
        positions, times, turns = self._openings
        begun = bisect_right(positions, position) if member is self.session else bisect_right(times, time)
        return turns[begun - 1] if begun else 0

    @cached_property
    def _openings(self) -> tuple[list[int], list[int], list[int]]:
        rows = list(Message.objects.of(self.session).filter(opens_turn=True).values_list("id", "time", "turn"))
        return [key & LAST_POSITION for key, _, _ in rows], [row[1] for row in rows], [row[2] for row in rows]
