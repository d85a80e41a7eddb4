"""Read a backup, trusting nothing in it."""

import hashlib
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, cast

from django.utils.translation import gettext, gettext_noop

from sessions_app.lib.figures import size
from sessions_app.lib.refusals import ProtectedPath, Refusal, TooLarge

from .manifest import (
    MANIFEST_NAME,
    MAX_MANIFEST_BYTES,
    File,
    check_limits,
    decode_manifest,
    malformed,
)
from .source import BackupSource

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


class Archive(BackupSource):
    """Opening one checks its paths, sizes and layout. `verify` and `chunks` check the hashes."""

    def __init__(self, file: IO[bytes]) -> None:
        with _reading():
            packed_size = file.seek(0, 2)
            self._zip = zipfile.ZipFile(file)
        entries = [entry for entry in self._zip.infolist() if not entry.filename.endswith("/")]
        self._check_entries(entries, packed_size)
        with _reading(), self._zip.open(MANIFEST_NAME) as stream:
            text = stream.read(MAX_MANIFEST_BYTES)
        super().__init__(decode_manifest(text), hashlib.sha256(text).hexdigest())
        self._check_agreement({entry.filename: entry.file_size for entry in entries})
        for obstacle in filter(None, map(self.obstacle, self.sessions)):
            raise obstacle

    def verify(self) -> None:
        for file in self.manifest.files:
            for _ in self.chunks(file):
                pass

    @contextmanager
    def open(self, file: File) -> Iterator[BinaryIO]:
        with _reading(), self._zip.open(file.path) as stream:
            yield cast(BinaryIO, stream)

    def altered(self, path: str) -> Refusal:
        message = gettext_noop("%(path)s does not match the manifest: the backup is damaged or was edited.")
        return Refusal(message, path=path)

    def follows_home_until(self, time: int) -> bool:
        return self.manifest.created_at >= time

    def fork_title(self, title: str) -> str:
        return gettext("From a backup: %(title)s") % {"title": title}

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
                raise self.altered(file.path)
        for path in sizes.keys() - {MANIFEST_NAME}:
            raise ProtectedPath(gettext_noop("%(path)s is in the backup but not in its manifest."), path=path[:300])
