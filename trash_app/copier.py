"""Keep a folder in DSH's layout equal to some of a home. Its user decides what is copied, and when a copy goes.

A kill at any step leaves each file whole or a beginning of its source, and leaves no copy that the ledger lacks.
Everything here raises OSError.
"""

import errno
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import msgspec
from filelock import FileLock

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.folder_moves import MOVES_NAME
from sessions_app.dsh.log.generations import generations
from sessions_app.lib.atomic import rename_patiently

from .journal.files import remove

OWN_FOLDER = ".dshadmin"
_CHUNK_BYTES = 2**20
_SAMPLE_BYTES = 4096
# The copier never takes a disk's last space, which DSH and the databases need more.
_RESERVE_BYTES, _RESERVE_SHARE = 256 * 2**20, 0.02
_BINARY = getattr(os, "O_BINARY", 0)
# Anyone who can write to a synced folder can edit its ledger, which must not lead out of the folder.
_STEP = r"(?![. ]+(?:/|\Z))" + (r"[^/\\:]+" if os.name == "nt" else "[^/]+")
_PLACE = re.compile(f"{_STEP}/{_STEP}")

# Makes the file at the second path from the one at the first.
Writer = Callable[[Path, Path], None]


class Entry(msgspec.Struct, omit_defaults=True, kw_only=True):
    """What the ledger says of one copied session. It holds no text of the session's."""

    place: str  # "<slug>/<session>", below the folder's `sessions`
    stamp: str = ""  # of the source as it was copied; empty while a copy is under way
    is_dropped: bool = False

    @property
    def name(self) -> str:
        return self.place.rpartition("/")[2]


SomeEntry = TypeVar("SomeEntry", bound=Entry)


class Copier(Generic[SomeEntry]):
    """`entries` can be read at any time. Everything else happens inside `working`."""

    def __init__(self, root: Path, entry_type: type[SomeEntry], group_reads: bool = False) -> None:
        self.root, self.own = root, root / OWN_FOLDER
        storages = root / "storages" / "session_projcache" / "sessions"
        self.home = Home(root, root / "sessions", storages, root / "trash" / "session-manager")
        self.ledger = self.own / "ledger.jsonl"
        self._entry_type, self._group_reads = entry_type, group_reads
        self._drafts = self.own / "drafts"
        self._entries: dict[str, SomeEntry] | None = None
        self._is_ledger_untidy = False
        self._room = 0

    @contextmanager
    def working(self, waits: bool = True) -> Iterator[None]:
        """One process at a time. Raises `filelock.Timeout` if it is busy and one does not wait.

        The root is never made: where a disk is unplugged, that would fill the disk beneath.
        """
        self.own.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.own / "copier.lock", timeout=-1 if waits else 0):
            self._entries, self._room = None, 0
            remove(str(self._drafts))
            yield

    # The ledger is only appended to, so that a turn costs one line however many sessions there are.

    @property
    def entries(self) -> dict[str, SomeEntry]:
        """By place."""
        if self._entries is None:
            self._entries = self._read_ledger()
        return self._entries

    def _read_ledger(self) -> dict[str, SomeEntry]:
        try:
            text = self.ledger.read_bytes()
            lines = msgspec.json.Decoder(self._entry_type).decode_lines(text)
            self._is_ledger_untidy = bool(text) and not text.endswith(b"\n")
        except FileNotFoundError:
            lines, self._is_ledger_untidy = self._salvaged(b""), True
        except ValueError:
            lines, self._is_ledger_untidy = self._salvaged(text), True
        latest = {entry.place: entry for entry in lines}
        entries = {place: entry for place, entry in latest.items() if not entry.is_dropped and _PLACE.fullmatch(place)}
        self._is_ledger_untidy |= len(lines) > 8 * len(entries) + 200
        return entries

    def _salvaged(self, text: bytes) -> list[SomeEntry]:
        """The lines that can be read, and an entry for each copy that they leave out."""
        places = [f"{folder.parent.name}/{folder.name}" for folder in self.home.sessions.glob("*/*/")]
        lines = [self._entry_type(place=place) for place in places]
        for line in text.split(b"\n"):
            with suppress(ValueError):
                lines.append(msgspec.json.decode(line, type=self._entry_type))
        return lines

    def note(self, entries: Iterable[SomeEntry]) -> None:
        """Before a first copy, without a stamp, and after each copy with one. Many at once cost no more than one."""
        known, entries = self.entries, list(entries)
        for entry in entries:
            if entry.is_dropped:
                known.pop(entry.place, None)
            else:
                known[entry.place] = entry
        if entries and self._is_ledger_untidy:
            self.put_file(self.ledger, msgspec.json.Encoder().encode_lines(known.values()))
            self._is_ledger_untidy = False
        elif entries:
            self._is_ledger_untidy = True
            self._append(self.ledger, [msgspec.json.Encoder().encode_lines(entries)])
            self._is_ledger_untidy = False

    # Sessions

    def directory(self, place: str) -> Path:
        return self.home.sessions / place

    def record(self, place: str) -> Path:
        return self.home.projections / f"{place.rpartition('/')[2]}.json"

    def extend(self, place: str, source: str | Path, trusts_ends: bool = False) -> bool:
        """Add what is new in a session's folder. If that has done anything but grow, change nothing and return False.

        `trusts_ends` is for a log that is known to be the same file: if it is longer, only its two ends are compared.
        """
        folder, names = self.directory(place), session_files(source)
        sizes = {}
        with suppress(FileNotFoundError):
            sizes = {name: os.stat(folder / name).st_size for name in session_files(folder)}
        if sizes:
            if sizes.keys() != set(names):
                return False
            if not all(begins_with(Path(source, name), folder / name, trusts_ends) for name in names):
                return False
        else:
            self.make_folder(folder)
        for name in names:
            self._copy_on(os.path.join(source, name), os.path.join(folder, name), sizes.get(name, 0))
        return True

    def draft(self, source: str | Path, write: Writer | None = None, names: Iterable[str] | None = None) -> Path:
        """A folder, out of everyone's sight, with each of a session's files as `write` makes it, or else as it is."""
        folder = self._drafts / "session"
        remove(str(folder))
        folder.mkdir(mode=0o700, parents=True)
        for name in session_files(source) if names is None else names:
            self._write(Path(source, name), folder / name, write)
        return folder

    def publish(self, place: str, draft: Path) -> None:
        """Put a draft in the place of whatever copy is there."""
        folder, names = self.directory(place), os.listdir(draft)
        self.make_folder(folder)
        for name in names:
            self._publish(draft / name, folder / name)
        for name in set(os.listdir(folder)).difference(names):
            remove(str(folder / name))

    def drop(self, places: Collection[str]) -> None:
        """With their cache records. The files go first, which makes room for the ledger's lines on a full disk."""
        if not places:
            return
        staying = {entry.name for place, entry in self.entries.items() if place not in places}
        for place in places:
            remove(str(self.directory(place)))
            with suppress(OSError):
                self.directory(place).parent.rmdir()
            if place.rpartition("/")[2] not in staying:
                self.record(place).unlink(missing_ok=True)
        self.note(self._entry_type(place=place, is_dropped=True) for place in places)

    # Single files

    def copy_file(self, source: Path, target: Path, write: Writer | None = None) -> None:
        """Whole or not at all."""
        draft = self._fresh_draft()
        self._write(source, draft, write)
        self.make_folder(target.parent)
        self._publish(draft, target)

    def put_file(self, target: Path, content: bytes) -> None:
        """Whole or not at all, and only if it differs."""
        with suppress(FileNotFoundError):
            if target.read_bytes() == content:
                return
        self._append(draft := self._fresh_draft(), [content])
        self.make_folder(target.parent)
        self._publish(draft, target)

    def copy_attachments(self, home: Home, paths: Iterable[str]) -> None:
        """`paths` are as `attachments_of` gives them. The names of an upload share one copy, as they do in a home."""
        for path in sorted(paths):
            store, shard, digest, *_ = path.split("/")
            target, content = self.home.attachments / path, self.home.attachments / "file-objects" / shard / digest
            if store == "files" and content.exists():
                self.make_folder(target.parent)
                with suppress(OSError):
                    os.link(content, target)
                    continue
            with suppress(FileNotFoundError):
                self.copy_file(home.attachments / path, target)

    def drop_attachments(self, paths: Iterable[str]) -> None:
        for path in paths:
            remove(str(file := self.home.attachments / path))
            with suppress(OSError):
                file.parent.rmdir()

    def make_folder(self, folder: Path) -> None:
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:
            return
        except FileNotFoundError:
            if folder.parent == self.root:
                raise
            self.make_folder(folder.parent)
            folder.mkdir(mode=0o700)
        self._open_to_group(folder, 0o2750)

    def _open_to_group(self, path: Path, mode: int) -> None:
        if self._group_reads and os.name == "posix":
            if path.stat().st_gid != (group := self.root.stat().st_gid):
                shutil.chown(path, group=group)
            path.chmod(mode)

    def _fresh_draft(self) -> Path:
        self._drafts.mkdir(mode=0o700, exist_ok=True)
        (draft := self._drafts / "file").unlink(missing_ok=True)
        return draft

    def _write(self, source: Path, draft: Path, write: Writer | None) -> None:
        if write:
            self._take_room(source.stat().st_size)
            write(source, draft)
        else:
            self._copy_on(source, draft, 0)

    def _publish(self, draft: Path, target: Path) -> None:
        if target.exists():
            # A power cut must not leave an empty file where a good one was.
            with open(draft, "r+b") as file:
                os.fsync(file.fileno())
        self._open_to_group(draft, 0o640)
        rename_patiently(os.replace, str(draft), str(target))

    def _copy_on(self, source: str | Path, target: str | Path, start: int) -> None:
        with open(source, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if not start or status.st_size > start:
                self._take_room(status.st_size - start)
                file.seek(start)
                self._append(target, iter(lambda: file.read(_CHUNK_BYTES), b""))
        os.utime(target, ns=(status.st_mtime_ns, status.st_mtime_ns))

    def _append(self, target: str | Path, chunks: Iterable[bytes]) -> None:
        descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_APPEND | _BINARY, 0o600)
        try:
            for chunk in chunks:
                while chunk:
                    chunk = chunk[os.write(descriptor, chunk) :]
        finally:
            os.close(descriptor)

    def _take_room(self, size: int) -> None:
        if size > self._room:
            usage = shutil.disk_usage(self.root)
            self._room = usage.free - min(_RESERVE_BYTES, int(usage.total * _RESERVE_SHARE))
            if size > self._room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._room -= size


def place_of(directory: str) -> str:
    parent, name = os.path.split(directory)
    return f"{os.path.basename(parent)}/{name}"


def session_files(directory: str | Path) -> list[str]:
    """The logs in a session's folder, oldest first, and the note of where it has been moved from."""
    names = os.listdir(directory)
    return [name for _, name in generations(names)] + [MOVES_NAME] * (MOVES_NAME in names)


def begins_with(path: Path, beginning: Path, trusts_ends: bool = False, length: int | None = None) -> bool:
    """Whether the one file starts with the other, or with its first `length` bytes."""
    with open(path, "rb") as file, open(beginning, "rb") as start:
        whole, known = os.fstat(file.fileno()), os.fstat(start.fileno())
        size = known.st_size if length is None else length
        is_untouched = (whole.st_size, whole.st_mtime_ns) == (known.st_size, known.st_mtime_ns)
        if trusts_ends and (whole.st_size > size or is_untouched) and size > 2 * _SAMPLE_BYTES:
            spans = {0: _SAMPLE_BYTES, size - _SAMPLE_BYTES: _SAMPLE_BYTES}
        else:
            spans = {offset: min(_CHUNK_BYTES, size - offset) for offset in range(0, size, _CHUNK_BYTES)}
        return whole.st_size >= size and _agree(file, start, spans)


def _agree(one: BinaryIO, other: BinaryIO, spans: Mapping[int, int]) -> bool:
    for offset, length in spans.items():
        one.seek(offset)
        other.seek(offset)
        if one.read(length) != other.read(length):
            return False
    return True


def attachments_of(home: Home) -> dict[str, str]:
    """The digest of each stored attachment, by its path below the attachment folder."""
    found: dict[str, str] = {}
    for store in ("objects", "file-objects", "files"):
        for shard in _listing(os.path.join(home.attachments, store)):
            for held in (held for held in _listing(shard.path) if len(held.name) == 64):
                names = [f"/{named.name}" for named in _listing(held.path)] if store == "files" else [""]
                found |= {f"{store}/{shard.name}/{held.name}{name}": held.name for name in names}
    return found


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError):
        return []
