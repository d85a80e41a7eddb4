"""Remember what folders hold. Listing one costs twice as much as a look at its times, and five times under a watch.

POSIX changes a folder's `ctime` with every name that comes or goes, and no program can set it back.
Windows has no such time, so there every folder is listed.
"""

import os
import time

# File systems round their times, the coarsest to two seconds. A change within that could leave them as they were.
_SETTLED_NS = 3 * 10**9

_remembered: dict[str, tuple[tuple[int, int, int], list[str]]] = {}


def names_in(folder: str) -> list[str]:
    """What `os.listdir` would return now."""
    if os.name != "posix":
        return os.listdir(folder)
    status = os.stat(folder)
    stamp = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    if (known := _remembered.get(folder)) and known[0] == stamp:
        return known[1]
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    names = os.listdir(folder)
    if is_settled:
        _remembered[folder] = (stamp, names)
    return names


def forget_listings() -> None:
    _remembered.clear()
