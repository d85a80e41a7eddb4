"""Where the images and files that people attach are kept, and which of them logs name.

Any event can name an attachment or a subagent, so the raw text of every generation is searched.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from sessions_app.dsh.log.events import Block
from sessions_app.dsh.log.frames import Damage, is_compressed, read_lines
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.lib.fences import fence_around, is_within_reach, list_folder, open_file, status_of

from .layout import Home
from .paths import path_key, resolve
from .tolerance import is_named_like_a_log

UPLOAD_FOLDER = ".dsh-uploads"
_UPLOAD = re.compile(r"""\.dsh-uploads[\\/](?:[^\n"'`<>]{1,255}?\.\w{1,8}(?!\.?\w)|[^\s"'`<>]{1,255})""", re.ASCII)
_STORED = re.compile(
    r"[\\/]attachments[\\/]v1[\\/](?:objects|file-objects|files)[\\/][0-9a-f]{2}[\\/]([0-9a-f]{64})(?![^\\/])"
)
_REFERENCE = re.compile(rb'(?P<field>"attachmentId":\s*")?sha256:(?P<digest>[0-9a-f]{64})')
# The model is told where an upload lies, and may hand that path to another session.
_STORED_PATH = re.compile(rb"(?:objects|files)[\\/]+[0-9a-f]{2}[\\/]+([0-9a-f]{64})")
_CHILD = re.compile(rb'"childId":\s*"([^"]*)"')
_UNFINISHED = re.compile(r"\.tmp(?:-[0-9a-f]+)?$")  # the trash adds a hash
# How many folders lie above a log: <time>/<group>/<entry>, or <slug>/<session> and one that somebody moved them into.
_DEPTH = 3
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}


def image_type(start: bytes) -> str:
    """The media type of an image that DSH takes, from its first four bytes. Empty for anything else."""
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "")


def stored_digest(path: str) -> str:
    """That of the attachment which belongs at `path`, in whichever home, if any does."""
    match = _STORED.search(path)
    return match[1] if match else ""


def attachments_in(content: list[Block]) -> list[dict[str, str]]:
    """Each attachment, with its path below the home's attachment folder."""
    found = []
    for block in content:
        if not block.attachment:
            continue
        digest, name = block.attachment.attachment_id.removeprefix("sha256:"), block.attachment.name or ""
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            continue
        if block.type == "image":
            path = f"objects/{digest[:2]}/{digest}"
        elif name.strip(". ") and not re.search(r"[/\\:\0]", name):
            path = f"files/{digest[:2]}/{digest}/{name}"
        else:
            path = f"file-objects/{digest[:2]}/{digest}"
        found.append({"type": block.type, "name": name, "path": path})
    return found


def uploads_named_in(prompt: str, cwd: str) -> list[str]:
    """Files under this workspace's own upload folder that a prompt hands over."""
    if UPLOAD_FOLDER not in prompt:
        return []
    paths = []
    for match in _UPLOAD.finditer(prompt):
        before = prompt[max(0, match.start() - len(cwd) - 1) : match.start()]
        is_relative = not re.search(r"[\\/]$", before) or re.search(r"(?<!\.)\.[\\/]$", before)
        if ".." not in re.split(r"[\\/]", match[0]) and (is_relative or path_key(before) == path_key(cwd)):
            paths.append(resolve(match[0], cwd))
    return [path for path in dict.fromkeys(paths) if path]


@dataclass
class References:
    # Every hash in the text. That of a container image or a lock file looks the same, and is stored nowhere.
    digests: set[str] = field(default_factory=set)
    # Those of them that are certainly attachments.
    attached: set[str] = field(default_factory=set)
    children: set[str] = field(default_factory=set)
    # Logs and folders that could not be read in full, and may name others.
    unreadable: list[str] = field(default_factory=list)

    def include(self, other: "References") -> None:
        self.digests |= other.digests
        self.attached |= other.attached
        self.children |= other.children
        self.unreadable += other.unreadable


def references_in(directories: Iterable[str | Path]) -> References:
    """`directories` are those of sessions, in the home or in the trash."""
    found = References()
    for directory in directories:
        try:
            for name in sorted(filter(LOG_NAME.fullmatch, list_folder(directory))):
                _search(os.path.join(directory, name), found)
        except OSError:
            found.unreadable.append(str(directory))
    return found


def references_anywhere(home: Home, other_roots: Iterable[Path], leave_out: Collection[str] = ()) -> References:
    """In all that is or could again be a log: also strays, unfinished writes, and whatever lies in the trash."""
    found = References()
    trashes = {home.trash, Home.at(home.root).trash}
    skipped = {*leave_out, *(str(trash / home.audit_file.name) for trash in trashes)}
    for root in [home.sessions, *other_roots, *filter(os.path.lexists, trashes)]:
        for path in _logs_below(str(root), _DEPTH, skipped, found.unreadable):
            _search(path, found)
    return found


def _logs_below(folder: str, depth: int, leave_out: set[str], unreadable: list[str]) -> Iterator[str]:
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if entry.path not in leave_out]
        for entry in entries:
            if entry.is_dir():
                yield from _logs_below(entry.path, depth - 1, leave_out, unreadable) if depth else ()
            # The trash adds a hash to each name. A stray lies where a session's folder should.
            elif LOG_NAME.match(entry.name) or (depth > 1 and is_named_like_a_log(entry.name)):
                yield entry.path
            elif depth > 1 and entry.is_symlink() and not os.path.exists(entry.path):
                # Sessions on a disk that is not there now.
                unreadable.append(entry.path)
    except OSError:
        unreadable.append(folder)


def _search(path: str, found: References) -> None:
    try:
        status = status_of(path)
        found.include(_named_in(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)))
    except OSError:
        found.unreadable.append(path)


@lru_cache(maxsize=2**15)
def _named_in(path: str, stamp: tuple[int, ...]) -> References:
    """A preview, its action and a purge all ask, so a log is read again only when its stamp has changed."""
    found = References()
    with open_file(path) as file:
        for piece in read_lines(file, is_compressed(path)):
            if isinstance(piece, Damage):
                # An unfinished write is torn by its nature, and DSH never reads it.
                found.unreadable = [] if _UNFINISHED.search(path) else [path]
            else:
                _note(b"\n".join(piece.lines), found)
    return found


def _note(text: bytes, found: References) -> None:
    # The plain searches are many times faster than the patterns, and little text passes them.
    for match in _REFERENCE.finditer(text) if b"sha256:" in text else ():
        found.digests.add(digest := match["digest"].decode())
        if match["field"]:
            found.attached.add(digest)
    if b"attachments" in text:
        found.digests.update(digest.decode() for digest in _STORED_PATH.findall(text))
    found.children.update(child.decode(errors="replace") for child in _CHILD.findall(text))


def stored_paths(home: Home, digest: str) -> list[Path]:
    """The files that hold an attachment: an image's one, or an upload's object and a link to it for each name."""
    paths = [home.attachments / store / digest[:2] / digest for store in ("objects", "file-objects")]
    named = home.attachments / "files" / digest[:2] / digest
    if is_within_reach(named):
        # A folder that is somebody else's may be closed to us.
        with suppress(OSError if fence_around(named) else NotADirectoryError):
            paths += sorted(named.iterdir())
    return [path for path in paths if is_within_reach(path) and path.is_file()]
