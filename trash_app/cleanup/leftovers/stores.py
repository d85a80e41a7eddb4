"""Attachments that no log names, and what DSH makes again when it is gone."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.home.layout import Home
from trash_app.journal.files import is_folder, walk
from trash_app.trash.attachments import Naming, stored_attachments, stored_digests

from .kinds import Kind, Leftover, spare_if_recent


def find_attachments(home: Home, naming: Callable[[], Naming]) -> Iterator[Leftover]:
    if stored := stored_digests(home):
        for attachment in stored_attachments(home, stored - naming().digests):
            refusal = naming().doubt or spare_if_recent(attachment.modified)
            yield Leftover(Kind.ATTACHMENT, attachment.name, attachment.paths, attachment.size, refusal)


def find_caches(home: Home, dsh: DshState) -> Iterator[Leftover]:
    resized_images, unfinished_uploads = home.root / "cache" / "attachments", home.attachments / "tmp"
    for path in [resized_images, *sorted(unfinished_uploads.glob("*"))]:
        with suppress(OSError):
            # Moving a link would free nothing.
            if path.is_symlink() or not (files := [status for _, status in walk(str(path)) if not is_folder(status)]):
                continue
            may_be_written = path != resized_images or dsh.mode != "stopped"
            refusal = spare_if_recent(max(status.st_mtime for status in files)) if may_be_written else None
            name, size = os.path.relpath(path, home.root), sum(status.st_size for status in files)
            yield Leftover(Kind.CACHE, name, [str(path)], size, refusal)
