"""Files that a command probably created, found by name.

Only the disk as it is now can tell, so a sync records nothing of them. The search index picks the sessions that name
the file, and each of those is judged as on its own Files tab.
"""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q

from sessions_app.catalog.functions import plain
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.paths import spellings, typed_path, under
from sessions_app.dsh.fold.harvest import Source
from sessions_app.dsh.home.paths import base_name, is_absolute, is_within
from sessions_app.mirror.index.lookup import sessions_naming
from sessions_app.models import Session

from .entries import Claim, FileEntry
from .listing import Listing

MOST_SESSIONS = 30


@dataclass
class ProbableFiles:
    found: list[tuple[FileEntry, Claim]]
    unchecked: int  # older sessions that were not looked into


def probably_created(text: str) -> ProbableFiles:
    """`text` is an absolute path, a part of a name, or empty for any file."""
    path = typed_path(text)
    candidates = Session.objects.filter(_may_name(path), tool_calls__gt=0).order_by("-updated_at")
    is_wanted = _matcher(path)
    found = [
        (entry, claim)
        for session in candidates[:MOST_SESSIONS]
        for entry in Listing(session).entries
        if entry.probable and is_wanted(entry.path)
        # A subagent's mentions are in its parent's listing too.
        for claim in entry.first_claims
        if claim.role == "mentioned" and claim.session == session
    ]
    return ProbableFiles(found, max(0, candidates.count() - MOST_SESSIONS))


def _may_name(path: str) -> Q:
    if not path:
        return Q()
    # Commands name a file relative to wherever they run, so only the last part of its path is sure to be there.
    naming = sessions_naming(base_name(path.replace("\\", "/")), (Source.COMMAND, Source.ASSISTANT))
    return Q(pk__in=any_of(naming)) | (under("cwd_key", path) if is_absolute(path) else Q())


def _matcher(path: str) -> Callable[[str], bool]:
    if is_absolute(path):
        places = spellings(path)
        return lambda found: any(is_within(found, place) for place in places)
    part = plain(path).removeprefix("./")
    return lambda found: part in plain(found)
