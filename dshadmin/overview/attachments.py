"""How much space DSH's attachment store takes."""

import os
from contextlib import suppress
from functools import lru_cache

from sessions_app.dsh.home.layout import Home
from trash_app.trash.attachments import STORES


def attachment_bytes(home: Home) -> int:
    size = 0
    for store in STORES:
        with suppress(OSError), os.scandir(home.attachments / store) as shards:
            size += sum(_shard_bytes(shard.path, shard.stat().st_mtime_ns, store == "files") for shard in shards)
    return size


@lru_cache(maxsize=2048)
def _shard_bytes(shard: str, modified_ns: int, skip_links: bool) -> int:
    """Attachments never change, so a folder is measured again only when its listing has.

    An upload's named copy is normally a hard link to its object, and then takes no space of its own.
    """
    statuses = (os.lstat(os.path.join(folder, name)) for folder, _, names in os.walk(shard) for name in names)
    return sum(status.st_size for status in statuses if not (skip_links and status.st_nlink > 1))
