"""Write the moved copy of a session tree."""

import os
from contextlib import suppress
from pathlib import Path

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.generations import generations
from sessions_app.dsh.log.moves import Destination, FolderMove, read_moves, write_moves
from sessions_app.models import Session
from trash_app.trash.disk.drafts import Drafts

from .grouping import Grouping


def write_tree(home: Home, grouping: Grouping, members: list[Session], move: FolderMove, drafts: Drafts) -> None:
    """The root comes first in `members`."""
    for member in members:
        destination = Destination.of(move, member.cwd)
        if member.directory:
            source = Path(member.directory)
            draft = drafts.session(member.session_id, source, cwd=destination.cwd)
            for generation in generations(os.listdir(source)):
                destination.copy_log(source / generation.name, draft / generation.name)
            write_moves(draft, [*read_moves(source), move])
        if record := _moved_record(home, member.session_id, destination):
            drafts.record(member.session_id).write_bytes(record)
    cwd = drafts.details["newCwd"] = Destination.of(move, members[0].cwd).cwd
    # Last, so that a tree that cannot be written leaves no empty workspace behind.
    grouping.place(drafts, members[0], cwd)


def _moved_record(home: Home, session_id: str, destination: Destination) -> bytes | None:
    with suppress(FileNotFoundError):
        return destination.record(home.projection_file(session_id).read_bytes())
    return None
