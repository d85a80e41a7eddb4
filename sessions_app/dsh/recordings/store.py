"""The store's layout and stored format, which `bridge/plugin/store.mjs` writes. Anything in it may be damaged.

    sessions/<id>.rows      a `Span` on each line
    baselines/<name>.rows   a workspace as one DSH last saw it: each line maps paths to an `RecordingEntry`, or to null
    open/<name>.rows        a call under way: an `OpenCall`, then a `Rival` for each call that another recorder began
    contents/<ab>/<digest>  a file's bytes, deflated, under their SHA-256
    erased                  changes whenever contents are erased, for a running DSH to notice

A line is eight digits of its JSON's SHA-256, a space and the JSON. Another format gets another folder than `v1`.
"""

import hashlib
import json
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from sessions_app.dsh.home.layout import Home, escape

ROWS = ".rows"
# What the recorder (tree.mjs) does not keep: large files, folders of these names, and folders with such a mark.
LARGEST_FILE = 16 * 2**20
SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__"})
CACHE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
_STEP = 4096
DIGEST = re.compile(r"[0-9a-f]{64}")

Moment = Annotated[int, msgspec.Meta(ge=0, lt=2**45)]  # epoch milliseconds


class Gap(StrEnum):
    """Why a span may lack changes, or hold some that are not the call's."""

    HOME_FOLDER = "home-folder"
    TOO_LARGE = "too-large"
    TOO_SLOW = "too-slow"
    FULL = "full"
    FAILED = "failed"
    FLOODED = "flooded"
    OUTSIDE = "outside"
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    DAMAGED = "damaged"


class RecordingEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """What stood at a path. Of an `unkept` one, only that is known, and `why`."""

    kind: Literal["file", "link", "folder", "unkept"]
    mode: Annotated[int, msgspec.Meta(ge=0, le=0o7777)] = 0
    size: Annotated[int, msgspec.Meta(ge=0)] = 0
    digest: Annotated[str, msgspec.Meta(pattern=r"\A([0-9a-f]{64})?\Z")] = ""
    target: str = ""
    why: Literal["", "skipped", "large", "special", "unreadable", "over-limit"] = ""


class Rival(msgspec.Struct, frozen=True, rename="camel"):
    """Another call that was under way, and may have made the change instead."""

    session_id: str
    call_id: str
    turn: int | None = None
    is_job: bool = False


class RecordedChange(msgspec.Struct, frozen=True):
    path: str  # under the session's workspace, with forward slashes
    before: RecordingEntry | None = None
    after: RecordingEntry | None = None
    rivals: tuple[Rival, ...] = ()

    @property
    def action(self) -> Literal["created", "deleted", "mode", "changed"]:
        if self.before is None:
            return "created"
        if self.after is None:
            return "deleted"
        is_same_otherwise = msgspec.structs.replace(self.before, mode=self.after.mode) == self.after
        return "mode" if is_same_otherwise and self.before.mode != self.after.mode else "changed"


class Span(msgspec.Struct, frozen=True, rename="camel", kw_only=True):
    """What changed between two looks at the workspace, while a call was under way. Most calls have one."""

    session_id: str
    call_id: str
    root_call_id: str = ""  # differs for a call that `run_code` made
    tool: str = ""
    turn: int | None = None
    started: Moment
    ended: Moment
    part: int = 0  # counts the call's spans
    is_last: bool = True
    is_job: bool = False  # the call had returned and its job ran on, so a person may have been at work too
    gap: Gap | None = None
    workspace: str = ""  # the names of that workspace's baselines start with this
    changes: tuple[RecordedChange, ...] = ()


class OpenCall(msgspec.Struct, frozen=True):
    """Enough to tell what a call changed if DSH dies during it."""

    span: Span
    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    baseline: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f-]+\Z")]
    root: str


def store_folder(home: Home) -> Path:
    return home.recordings / "v1"


def session_file(home: Home, session_id: str) -> Path:
    return store_folder(home) / "sessions" / f"{escape(session_id)}{ROWS}"


def baseline_file(home: Home, name: str) -> Path:
    return store_folder(home) / "baselines" / f"{name}{ROWS}"


def content_file(home: Home, digest: str) -> Path:
    return store_folder(home) / "contents" / digest[:2] / digest


def files_in(folder: Path) -> list[Path]:
    """Plain files only, and none through a link, which could lead out of the store."""
    try:
        if os.path.islink(folder):
            return []
        with os.scandir(folder) as entries:
            return sorted(Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False))
    except OSError:
        return []


def read_plain(path: Path | str) -> bytes | None:
    """Not through a link, and not from a pipe, which would never end."""
    try:
        return Path(path).read_bytes() if stat.S_ISREG(os.lstat(path).st_mode) else None
    except (OSError, ValueError):
        return None


def encode_row(row: object) -> bytes:
    text = json.dumps(msgspec.to_builtins(row)).encode()
    return b"%s %s\n" % (_checksum(text), text)


def read_rows(path: Path) -> Iterator[Any]:
    """None stands for a damaged line."""
    for line in (read_plain(path) or b"").split(b"\n"):
        checksum, _, text = line.partition(b" ")
        if line:
            try:
                # Unlike msgspec, this accepts the lone surrogates that spell a name that is not UTF-8.
                yield json.loads(text) if checksum == _checksum(text) else None
            except (ValueError, RecursionError):
                yield None


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest()[:8].encode()


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_content(home: Home, digest: str) -> bytes | None:
    """Exactly the recorded bytes, or None if they were erased or damaged."""
    packed = read_plain(content_file(home, digest)) if DIGEST.fullmatch(digest) and not home.read_only else None
    content = unpacked(packed or b"")
    return content if packed and digest_of(content) == digest else None


def unpacked(packed: bytes) -> bytes:
    """As much as can be read of a damaged content."""
    inflater, content = zlib.decompressobj(), bytearray()
    with suppress(zlib.error):
        for start in range(0, len(packed), _STEP):
            if len(content) < LARGEST_FILE:
                content += inflater.decompress(packed[start : start + _STEP], LARGEST_FILE - len(content))
    return bytes(content)
