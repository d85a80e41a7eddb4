"""Gather from the mirror every path that a session tree touched or named, with the evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sessions_app.dsh.edits.steps import comes_to_nothing
from sessions_app.dsh.fold.mentions.names import locate, paths_in_prose
from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE, Mentions, Name, Occurrences
from sessions_app.dsh.log.folder_moves import FolderMove, backwards, forwards, read_moves, since
from sessions_app.lib.message_ids import message_key
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import Message, NamedPaths, Projection, Session, SessionFile

from .entries import Claim
from .recordings import Recording

# The clock that stamps files ticks a little behind the one that stamps events.
_CLOCK_TICK_MS = 20


@dataclass(frozen=True)
class Mention:
    """One spelling of a path, with every turn in which a session used it."""

    session: Session
    name: Name
    occurrences: Occurrences
    turns: dict[int, tuple[int, int]]
    moves: list[FolderMove]

    @property
    def paths(self) -> list[str]:
        """What it may mean, the likeliest first."""
        first_named, _ = self.turns.get(min(self.occurrences.positions), (0, 0))
        later = since(self.moves, first_named)
        located = (locate(self.name.spelling, backwards(directory, later)) for directory in self.name.directories)
        return list(dict.fromkeys(forwards(path, later) for path in located if path))

    def position_at(self, moment: float) -> int | None:
        """The message that names it in the turn that was under way then."""
        for turn, position in self.occurrences.positions.items():
            start, end = self.turns.get(turn, (0, 0))
            if start - _CLOCK_TICK_MS <= moment <= end + _CLOCK_TICK_MS:
                return position
        return None


def touches(tree: list[Session]) -> Iterator[tuple[str, Claim]]:
    members = {session.pk: session for session in tree}
    for touch in SessionFile.objects.filter(session__in=members).exclude(role=COMMAND_ROLE).order_by("first_time"):
        yield touch.path, Claim(members[touch.session_id], touch.role, touch.position, touch, touch.first_time)


def recorded(tree: list[Session]) -> Iterator[tuple[str, Claim]]:
    """Every step of each path that a recorded command changed. The log tells of the others."""
    recording, by_path = Recording(tree[0], tree), defaultdict(list)
    for key, step in recording.keyed_steps():
        by_path[key].append(step)
    found_there = {steps[0].before.digest for steps in by_path.values() if steps[0].before and steps[0].before.size}
    for steps in by_path.values():
        if all(step.is_by_file_tool for step in steps) or comes_to_nothing(steps):
            continue
        first = steps[0]
        # What was moved here is still the user's.
        is_new = first.before is None and not (first.after and first.after.digest in found_there)
        is_made = is_new and not any(step.doubt(recording.own_calls) for step in steps)
        for step in steps:
            role = "deleted" if step.after is None else "created" if is_made and step is first else "modified"
            session = recording.members[step.span.session_id]
            yield step.path, Claim(session, role, recording.position_of(step.span), step=step)


def mentions(tree: list[Session]) -> Iterator[Mention]:
    stored = {row.pk: row.packed for row in NamedPaths.objects.filter(session__in=tree)}
    for session in tree:
        if session.pk in stored or not session.directory:
            found = Mentions.unpack(stored[session.pk]) if session.pk in stored else _in_projection(session)
            moves = read_moves(session.directory)
            yield from (Mention(session, *named, found.turns, moves) for named in found.names.items())


def best_claim(found: list[Mention], modified: float) -> Claim:
    """One mention is evidence enough: the one in whose turn the file was last written, or else the first."""
    needed = [time for mention in found if (time := mention.occurrences.existed_at) is not None]
    existed_at = min(needed, default=None)
    for mention in found if modified else ():
        if position := mention.position_at(modified):
            return Claim(mention.session, "mentioned", position, existed_at=existed_at, fits_time=True)
    return Claim(found[0].session, "mentioned", min(found[0].occurrences.positions.values()), existed_at=existed_at)


def _in_projection(session: Session) -> Mentions:
    """A session with no log has only excerpts of its replies, and no turns or positions."""
    found = Mentions()
    for responses in Projection.objects.filter(home_key=session.home_key, session_id=session.session_id).values_list(
        "responses", flat=True
    ):
        for spelling in paths_in_prose(secrets_of(session.session_id).mask("\n".join(responses))):
            found.note(Name(spelling, (session.cwd,)), turn=0, position=0)
    return found


def attachment_name(path: str, detail: dict[str, Any] | None) -> str:
    attachments = (detail or {}).get("attachments", [])
    return next((item["name"] for item in attachments if path.replace("\\", "/").endswith(item["path"])), "")


def upload_names(touches: Iterable[SessionFile]) -> dict[int, str]:
    """By the key of each touch that is an upload."""
    keys = {touch: message_key(touch.session_id, touch.position) for touch in touches if touch.role == "uploaded"}
    messages = Message.objects.only("detail").in_bulk(keys.values())
    return {
        touch.pk: attachment_name(touch.path, messages[key].detail) for touch, key in keys.items() if key in messages
    }
