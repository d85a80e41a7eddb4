"""Further keeps, on other disks or in synced folders. Each is made equal to the keep in the data folder.

So they need no verdicts of their own: what was purged, redacted or forgotten while one was away goes when it is back.
"""

import os
from contextlib import suppress
from pathlib import Path

from django.utils.translation import gettext_noop

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import FileSystemRefusal, PathOccupied
from trash_app.copier import OWN_FOLDER, attachments_of

from .sidecars import notes_file
from .store import Keep, KeepState, KeptSession, further_keep, now
from .verdicts import covers, is_empty


def token_file(folder: str | Path) -> Path:
    return Path(folder, OWN_FOLDER, "keep")


def require_ours(folder: str, token: str) -> None:
    try:
        found = token_file(folder).read_text("ascii", "replace")
    except OSError:
        message = gettext_noop(
            "The keep in %(path)s is out of reach. It still holds what has since been purged, redacted or cleaned up, "
            "and is brought up to date when it returns."
        )
        raise FileSystemRefusal(message, path=folder) from None
    if found != token:
        raise _taken_over(folder)


def _taken_over(folder: str) -> PathOccupied:
    message = gettext_noop(
        "The keep in %(path)s was filled from elsewhere, so it is left alone. To use it here again: dshadmin keep add"
    )
    return PathOccupied(message, path=folder)


def replicate(home: Home, own: Keep, state: KeepState, folder: str, waits: bool) -> None:
    """Inside `own.working`. Raises OSError."""
    further = further_keep(folder, home)
    if home.key != Home.FIRST:
        further.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with further.working(waits):
        # If the own keep has been deleted, this one may have the last copy of something.
        if any(
            entry.since < state.began and not _is_held(own, further, entry.place) for entry in _unknown(own, further)
        ):
            raise _taken_over(folder)
        if not all(_is_held(own, further, place) for place in further.entries.keys() & state.ruined):
            message = gettext_noop(
                "The keep in %(path)s has the last copy of a session, so it is left alone. "
                "Bring that back with: dshadmin recover --from"
            )
            raise PathOccupied(message, path=further.root)
        further.drop(further.entries.keys() - own.entries.keys())
        theirs, ours = attachments_of(further.home), attachments_of(own.home)
        further.drop_attachments(theirs.keys() - ours.keys())
        for source, target in (
            (notes_file(own.root), notes_file(further.root)),
            (own.home.workspace_file, further.home.workspace_file),
        ):
            if source.exists():
                further.put_file(target, source.read_bytes())
        _replicate_sessions(own, further)
        further.copy_attachments(own.home, ours.keys() - theirs.keys())


def _unknown(own: Keep, further: Keep) -> list[KeptSession]:
    return [entry for place, entry in further.entries.items() if entry != own.entries.get(place)]


def _replicate_sessions(own: Keep, further: Keep) -> None:
    known = dict(further.entries) if os.path.isdir(further.home.sessions) else {}
    due = [entry for place, entry in own.entries.items() if known.get(place) != entry and own.directory(place).is_dir()]
    further.note(entry.but(stamp="") for entry in due if entry.place not in known)
    finished = []
    try:
        # What is rewritten comes first: it may have lost a secret.
        for entry in sorted(due, key=lambda entry: entry.place not in known):
            source, former = own.directory(entry.place), known.get(entry.place, entry)
            if former.edition != entry.edition or not further.extend(entry.place, source, trusts_ends=True):
                further.publish(entry.place, further.draft(source))
            if own.record(entry.place).exists():
                further.put_file(further.record(entry.place), own.record(entry.place).read_bytes())
            else:
                further.record(entry.place).unlink(missing_ok=True)
            finished.append(entry)
    finally:
        further.note(finished)


def _is_held(own: Keep, further: Keep, place: str) -> bool:
    name, copy = further.entries[place].name, further.directory(place)
    places = [place] if place in own.entries else []
    with suppress(OSError):
        if is_empty(copy):
            return True
        return any(covers(own.directory(each), copy) for each in places) or any(
            covers(own.directory(each.place), copy) for each in own.entries.values() if each.name == name
        )
    return False


def take_over(own: Keep, further: Keep) -> None:
    """Use a keep that was filled from elsewhere, if that loses nothing."""
    if not further.entries:
        return
    with further.working():
        if lacking := sum(not _is_held(own, further, place) for place in further.entries):
            message = gettext_noop(
                "The keep in %(path)s has sessions that are not here: %(count)s. Bring them back first with "
                "“dshadmin recover --from”, or choose another folder."
            )
            raise PathOccupied(message, path=further.root, count=lacking)
        further.note([entry.but(since=now(), edition=0) for entry in further.entries.values()])
