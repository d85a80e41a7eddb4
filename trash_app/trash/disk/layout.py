"""Names in the trash, as the dsh-session-monitor plugin spells them: <time>/<group>-<session id>/<name>-<hash>."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from sessions_app.dsh.home.audit import timestamp
from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.paths import base_name, path_key

_LONGEST_NAME_BYTES = 240  # leaves room for the hash within the usual 255


def fresh_folder(home: Home) -> str:
    """A time-stamped folder that no operation has used."""
    moment = datetime.now(UTC)
    while os.path.lexists(folder := home.trash / timestamp(moment).replace(":", "-").replace(".", "-")):
        moment += timedelta(milliseconds=1)
    return str(folder)


def destination_for(folder: str, group: str, session_id: str, source: str) -> str:
    name = f"{shortened(base_name(source))}-{path_hash(source)}"
    # Windows drops a trailing dot from a name, and an id may end in one.
    return os.path.join(folder, shortened(f"{group}-{escape(session_id)}").rstrip("."), name)


def session_directories(home: Home) -> dict[str, str]:
    """Every directory under the sessions root, by the key of its name."""
    found: dict[str, str] = {}
    for folder in map(str, home.sessions.glob("*")):
        with suppress(OSError):
            found |= {path_key(name): f"{folder}{os.sep}{name}" for name in os.listdir(folder)}
    return found


def outermost(paths: Iterable[str]) -> list[str]:
    """Each path once, and none that would move with a folder among them."""
    by_key = {path_key(path): path for path in paths}
    return [path for path in by_key.values() if by_key.keys().isdisjoint(lineage(path)[:-1])]


def lineage(path: str) -> list[str]:
    """The keys of the folders above `path`, then its own."""
    return list(accumulate(path_key(path).split("/"), lambda above, name: f"{above}/{name}"))


def shortened(name: str) -> str:
    return name.encode("utf-8", "replace")[:_LONGEST_NAME_BYTES].decode("utf-8", "ignore")


def path_hash(path: str, length: int = 12) -> str:
    return hashlib.sha256(path.encode("utf-8", "surrogatepass")).hexdigest()[:length]
