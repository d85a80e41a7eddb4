"""Where an import takes sessions from: a backup (`Archive`), or a folder in DSH's layout (`HomeFolder`)."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

from django.utils.translation import gettext

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.tolerance import read_opening, startup_obstacle
from sessions_app.dsh.log.folder_moves import can_be_moved
from sessions_app.dsh.log.frames import Damage, Lines, is_compressed, read_lines
from sessions_app.dsh.log.generations import current_generation
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.refusals import Refusal

from .manifest import LOGS, File, Manifest, PackedSession, arrange, unsafe_layout

CHUNK_BYTES = 2**20


class BackupSource(ABC):
    """Nothing in it is trusted. Its manifest names only places that an import may write to, with each file's hash."""

    action = "backup-imported"  # of the audit line
    # Whether a log that lacks only titles or the end of a turn is healed.
    restores_bookkeeping = False

    def __init__(self, manifest: Manifest, digest: str) -> None:
        self.manifest, self.digest = manifest, digest
        self.sessions, self.attachments = arrange(manifest)
        self.warnings: list[str] = []  # about what it lacks
        self.left_out: dict[str, Refusal] = {}  # sessions that cannot be taken, by folder
        encodings = {is_compressed(name) for packed in self.sessions for name in packed.logs}
        if len(encodings) > 1:
            raise unsafe_layout(gettext("Compressed and uncompressed logs are mixed."))
        self.compressed = encodings != {False}

    @abstractmethod
    def open(self, file: File) -> AbstractContextManager[BinaryIO]:
        """To look at. Only `chunks` checks the hash."""

    @abstractmethod
    def altered(self, path: str) -> Refusal:
        """For a file that is not as the manifest says."""

    @abstractmethod
    def fork_title(self, title: str) -> str:
        """For a session that has diverged, and arrives as a fork."""

    def follows_home_until(self, time: int) -> bool:
        """Whether it can have the logs as a redaction here left them at that time."""
        return False

    def prepare(self, home: Home, folders: Mapping[str, str]) -> None:  # noqa: B027
        """Just before new sessions arrive. `folders` has each one's folder here, by its id in the source."""

    def chunks(self, file: File) -> Iterator[bytes]:
        """The file's bytes, less any that were appended since. They count once the last has come without a refusal."""
        digest, length = hashlib.sha256(), 0
        with self.open(file) as stream:
            while chunk := stream.read(min(CHUNK_BYTES, file.size - length)):
                digest.update(chunk)
                length += len(chunk)
                yield chunk
        if (digest.hexdigest(), length) != (file.sha256, file.size):
            raise self.altered(file.path)

    def extract(self, file: File, target: Path) -> None:
        with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as copy:
            copy.writelines(self.chunks(file))
        os.utime(target, ns=(file.modified_at * 10**6,) * 2)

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

    def obstacle(self, packed: PackedSession) -> Refusal | None:
        """Why DSH would not start with this session, if it would not."""
        if not (current := current_generation(packed.logs)):
            return None
        version, name = current
        with self.open(packed.logs[name]) as stream:
            opening = read_opening(stream, self.compressed)
        cause = startup_obstacle(opening, f"{packed.folder}/{packed.name}", version)
        return unsafe_layout(cause.sentence(gettext)) if cause else None
