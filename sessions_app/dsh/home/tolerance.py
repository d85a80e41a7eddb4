"""What DSH puts up with in its sessions folder, as found by giving each case to release 0.2.1rc2."""

import codecs
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import zstandard

from sessions_app.dsh.log import events
from sessions_app.dsh.log.frames import COMPRESSED_SUFFIX, PLAIN_SUFFIX, is_compressed
from sessions_app.dsh.log.generations import generations
from sessions_app.lib.refusals import Refusal, gettext_noop

from .layout import escape, names_in, slug

_MAX_HEADER_BYTES = 2**20
_FEED_BYTES = 512
_RETIRED_FIELDS = frozenset({"sandboxMode", "approvalPolicy"})


class Opening(NamedTuple):
    """A log's first line. It has no fields if it is not a JSON object, and DSH then passes over the log."""

    fields: dict[str, Any]
    resaved: bool  # it has a BOM or shares its frame, and DSH passes over that too

    @property
    def session_id(self) -> str | None:
        named = self.fields.get("id")
        return named if self.fields.get("type") == "session" and isinstance(named, str) else None


def read_opening(file: IO[bytes], compressed: bool) -> Opening:
    """Raises ValueError if the line is too long to judge."""
    line, _, rest = (_first_frame(file) if compressed else file.readline(_MAX_HEADER_BYTES)).partition(b"\n")
    if len(line) >= _MAX_HEADER_BYTES:
        raise ValueError("the first line of a log is longer than 1 MiB")
    row = None
    with suppress(ValueError):
        row = events.parse(line.removeprefix(codecs.BOM_UTF8))
    return Opening(row if isinstance(row, dict) else {}, bool(rest) or line.startswith(codecs.BOM_UTF8))


def _first_frame(file: IO[bytes]) -> bytes:
    """Empty if it is broken."""
    decoder, text = zstandard.ZstdDecompressor().decompressobj(), b""
    with suppress(zstandard.ZstdError):
        while feed := file.read(_FEED_BYTES):
            text += decoder.decompress(feed)
            if decoder.eof or len(text) >= _MAX_HEADER_BYTES:
                return text
    return b""


def startup_obstacle(opening: Opening, place: str, version: int) -> Refusal | None:
    """Why a log that is named for this version would stop DSH from starting, if it is in `sessions/<place>`."""
    if opening.session_id is not None:
        proper = f"{slug(str(opening.fields.get('cwd') or ''))}/{escape(opening.session_id)}"
        if os.path.normcase(place) != os.path.normcase(proper):
            return Refusal(gettext_noop("The log in %(place)s belongs in %(proper)s."), place=place, proper=proper)
    if isinstance(stated := opening.fields.get("version"), int | float) and stated != version:
        message = gettext_noop("The log in %(place)s is in format %(version)s, but its file name says %(named)s.")
        return Refusal(message, place=place, version=stated, named=version)
    if not _RETIRED_FIELDS.isdisjoint(opening.fields):
        message = gettext_noop("The header of the log in %(place)s has policy fields that DSH has retired.")
        return Refusal(message, place=place)
    return None


def is_named_like_a_log(name: str) -> bool:
    return name.removesuffix(COMPRESSED_SUFFIX).endswith(PLAIN_SUFFIX)


@dataclass(frozen=True)
class Hazard:
    path: str
    cause: Refusal
    session_id: str | None = None


class _Verdict(NamedTuple):
    resaved: bool
    session_id: str | None
    obstacle: Refusal | None


@lru_cache(maxsize=2**15)
def _judge(path: str, stamp: tuple[int, ...], place: str, version: int) -> _Verdict:
    """A server opens the log again only once its stamp has changed."""
    with open(path, "rb") as file:
        opening = read_opening(file, is_compressed(path))
    return _Verdict(opening.resaved, opening.session_id, startup_obstacle(opening, place, version))


class Survey:
    """Looks at the first frame of every log. What cannot be read is left for the sync to report."""

    def __init__(self, root: Path) -> None:
        self.hazards: list[Hazard] = []  # each stops DSH from starting
        self.resaved: list[str] = []  # directories
        self._logs: dict[bool, list[str]] = {True: [], False: []}  # by whether they are compressed
        self._places: defaultdict[str, list[str]] = defaultdict(list)
        for folder in filter(os.DirEntry.is_dir, _children(str(root))):
            for child in _children(folder.path):
                if child.is_dir():
                    with suppress(OSError, ValueError):
                        self._visit(folder.name, child)
                elif is_named_like_a_log(child.name):
                    message = gettext_noop("%(path)s is a log outside any session's own folder.")
                    self.hazards.append(Hazard(child.path, Refusal(message, path=child.path)))
        self.hazards += [*self._twins(), *self._odd_encodings()]

    def _visit(self, folder: str, directory: os.DirEntry[str]) -> None:
        if not (found := generations(names_in(directory.path))):
            return
        paths = [f"{directory.path}{os.sep}{name}" for _, name in found]
        for path in paths:
            self._logs[is_compressed(path)].append(path)
        status = os.stat(current := paths[-1])
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        verdict = _judge(current, stamp, f"{folder}/{directory.name}", found[-1].version)
        if verdict.resaved:
            self.resaved.append(directory.path)
            return
        if verdict.session_id:
            self._places[verdict.session_id].append(directory.path)
        if verdict.obstacle:
            self.hazards.append(Hazard(directory.path, verdict.obstacle, verdict.session_id))

    def _twins(self) -> Iterator[Hazard]:
        message = gettext_noop("The session in %(path)s is also in %(other)s.")
        misplaced = {hazard.path for hazard in self.hazards}
        shared = {session_id: places for session_id, places in self._places.items() if len(places) > 1}
        for session_id, places in shared.items():
            # The one that is where DSH keeps it is the original.
            first, *others = sorted(places, key=misplaced.__contains__)
            yield from (Hazard(path, Refusal(message, path=path, other=first), session_id) for path in others)

    def _odd_encodings(self) -> Iterator[Hazard]:
        """Which kind DSH is set to write is not recorded, so the rarer kind is blamed."""
        message = gettext_noop("Compressed and uncompressed logs are mixed, and %(path)s is of the rarer kind.")
        for path in min(self._logs[False], self._logs[True], key=len):
            yield Hazard(path, Refusal(message, path=path))


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
