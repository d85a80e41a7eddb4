"""A redaction changes one home. Whoever removes a leaked key must learn of every other that holds it."""

import os
from collections.abc import Iterator
from pathlib import Path

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import all_homes, answering, within
from trash_app.keep.store import own_keep

from .places import Remnant, RemnantKind, holding, shared_stores
from .recordings import RecordedSpread
from .target import Target


def remnants_in_other_homes(home: Home, target: Target) -> Iterator[Remnant]:
    others = [other for other in all_homes() if other.key != home.key] if target.any_value.longest else []
    present = answering(others)
    for other in others:
        kind: RemnantKind
        if other not in present or not os.access(other.sessions, os.R_OK | os.X_OK):
            kind = "unread-home"
        elif _holds(other, target):
            kind = "read-only-home" if other.read_only else "home"
        else:
            continue
        yield Remnant(kind, other.name, other.name)


def _holds(home: Home, target: Target) -> bool:
    """On its disk, since the mirror may be behind. The search ends at the first copy."""
    places = [home.sessions, home.projections, home.trash, home.attachments / "files", *shared_stores(home)]
    # No link is followed in a read-only home.
    root = Path(os.path.realpath(home.root))
    real = [Path(os.path.realpath(place)) for place in places]
    searched = [path for path in real if not home.read_only or path.is_relative_to(root)]
    if any(holding([*searched, own_keep(home).root], target.any_value)):
        return True
    if home.read_only:
        return False
    with within(home):
        recorded = RecordedSpread(home, target)
        return bool(recorded.items or recorded.remnants)
