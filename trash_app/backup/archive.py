"""Read a backup, trusting nothing in it."""

import hashlib
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, BinaryIO, cast

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.home.tolerance import read_opening, startup_obstacle
from sessions_app.dsh.log.folder_moves import can_be_moved
from sessions_app.dsh.log.frames import Damage, Lines, is_compressed, read_lines
from sessions_app.dsh.log.generations import current_generation
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import ProtectedPath, Refusal, TooLarge

from .manifest import (
    LOGS,
    MANIFEST_NAME,
    MAX_MANIFEST_BYTES,
    File,
    PackedSession,
    arrange,
    check_limits,
    decode_manifest,
    malformed,
    unsafe_layout,
)

CHUNK_BYTES = 2**20
# Our own backups are stored as they are. One that was zipped again may grow this much when it is unpacked.
MAX_EXPANSION = 100
# All the ways in which zipfile reports a broken archive.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        raise malformed(str(error)[:300] or type(error).__name__) from error


class Archive:
    """Opening one checks its paths, sizes and layout. `verify` and `chunks` check the hashes."""

    def __init__(self, file: IO[bytes]) -> None:
        with _reading():
            packed_size = file.seek(0, 2)
            self._zip = zipfile.ZipFile(file)
        entries = [entry for entry in self._zip.infolist() if not entry.filename.endswith("/")]
        self._check_entries(entries, packed_size)
        with _reading(), self._zip.open(MANIFEST_NAME) as stream:
            text = stream.read(MAX_MANIFEST_BYTES)
        self.manifest = decode_manifest(text)
        self.digest = hashlib.sha256(text).hexdigest()
        self.sessions, self.attachments = arrange(self.manifest)
        self._check_agreement({entry.filename: entry.file_size for entry in entries})
        encodings = {is_compressed(name) for packed in self.sessions for name in packed.logs}
        if len(encodings) > 1:
            raise unsafe_layout(gettext("Compressed and uncompressed logs are mixed."))
        self.compressed = encodings != {False}
        for packed in self.sessions:
            self._check_header(packed)

    def verify(self) -> None:
        for file in self.manifest.files:
            for _ in self.chunks(file):
                pass

    def chunks(self, file: File) -> Iterator[bytes]:
        """The file's bytes. They are not to be relied on until the last has been read without a refusal."""
        digest, length = hashlib.sha256(), 0
        with _reading(), self._zip.open(file.path) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                digest.update(chunk)
                length += len(chunk)
                yield chunk
        if (digest.hexdigest(), length) != (file.sha256, file.size):
            raise _altered(file.path)

    def extract(self, file: File, target: Path) -> None:
        with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as copy:
            copy.writelines(self.chunks(file))
        os.utime(target, ns=(file.modified_at * 10**6,) * 2)

    @contextmanager
    def open(self, file: File) -> Iterator[BinaryIO]:
        """To look at, once `verify` has passed."""
        with _reading(), self._zip.open(file.path) as stream:
            yield cast(BinaryIO, stream)

    def lines(self, file: File) -> Iterator[Lines | Damage]:
        with self.open(file) as stream:
            yield from read_lines(stream, is_compressed(file.path))

    def holds(self, file: File, redactor: Redactor) -> bool:
        """Whether a log or any other file shows one of the redactor's values."""
        if file.path.startswith(LOGS):
            return any(isinstance(piece, Lines) and any(map(redactor.is_in, piece.lines)) for piece in self.lines(file))
        return any(
            redactor.is_in(one[-redactor.longest :] + other) for one, other in pairwise(chain([b""], self.chunks(file)))
        )

    def can_be_copied(self, packed: PackedSession) -> bool:
        """Whether its logs can be rewritten with nothing lost."""
        for file in packed.logs.values():
            with self.open(file) as stream:
                if not can_be_moved(stream, self.compressed):
                    return False
        return True

    def _check_entries(self, entries: list[zipfile.ZipInfo], packed_size: int) -> None:
        sizes = {entry.filename: entry.file_size for entry in entries}
        if MANIFEST_NAME not in sizes:
            raise malformed(gettext("it has no manifest.json"))
        if len(sizes) != len(entries):
            raise malformed(gettext("it holds two files of one name"))
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise malformed(gettext("it is compressed with a method other than deflate"))
        if sum(sizes.values()) > MAX_EXPANSION * packed_size:
            message = gettext_noop("The backup would unpack to more than %(times)s times its size.")
            raise TooLarge(message, times=MAX_EXPANSION)
        if sizes.pop(MANIFEST_NAME) > MAX_MANIFEST_BYTES:
            raise TooLarge(gettext_noop("The manifest is larger than %(size)s."), size=size(MAX_MANIFEST_BYTES))
        check_limits(len(sizes), sum(sizes.values()))

    def _check_agreement(self, sizes: dict[str, int]) -> None:
        for file in self.manifest.files:
            if sizes.pop(file.path, None) != file.size:
                raise _altered(file.path)
        for path in sizes.keys() - {MANIFEST_NAME}:
            raise ProtectedPath(gettext_noop("%(path)s is in the backup but not in its manifest."), path=path[:300])

    def _check_header(self, packed: PackedSession) -> None:
        if not (current := current_generation(packed.logs)):
            return
        version, name = current
        with self.open(packed.logs[name]) as stream:
            opening = read_opening(stream, self.compressed)
        if cause := startup_obstacle(opening, f"{packed.folder}/{packed.name}", version):
            raise unsafe_layout(cause.sentence(gettext))


def _altered(path: str) -> Refusal:
    return Refusal(
        gettext_noop("%(path)s does not match the manifest: the backup is damaged or was edited."), path=path
    )
