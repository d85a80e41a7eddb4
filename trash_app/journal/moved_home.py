"""A journal holds absolute paths, and its home may be moved before the next command can settle it."""

import os
from pathlib import Path

from sessions_app.dsh.home.layout import Home

from .intent import Intent


def follow_home(intent: Intent, home: Home) -> None:
    """Respell the paths that lay in the home, if it has left the place that the journal names."""
    # DSH makes a new home in the old place as soon as it is started, but that one has no trash.
    has_trash_left = not os.path.exists(intent.trash)
    former_roots = [root for root in intent.home if has_trash_left or not os.path.exists(root)]

    def now(path: str) -> str:
        former_root = next((root for root in former_roots if Path(path).is_relative_to(root)), None)
        return path if former_root is None else str(home.root / Path(path).relative_to(former_root))

    for unit in intent.units:
        unit.erase = list(map(now, unit.erase))
        for move in unit.moves:
            move.source, move.target = now(move.source), now(move.target)
            move.outgoing, move.incoming = now(move.outgoing), now(move.incoming)
    intent.trash, intent.new_folders = os.path.realpath(now(intent.trash)), list(map(now, intent.new_folders))
