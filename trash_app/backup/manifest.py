"""A backup's table of contents, and the only paths that it may name."""

import codecs
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
from django.utils.translation import gettext_noop
from msgspec import Meta

from sessions_app.dsh.home.layout import escape
from sessions_app.dsh.log.events import LATEST_FORMAT
from sessions_app.dsh.log.folder_moves import FolderMove
from sessions_app.dsh.log.generations import LOG_NAME, Generation, generations
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import ProtectedPath, Refusal, TooLarge, Unsupported

FORMAT, VERSION = "dshadmin-backup", 1
MANIFEST_NAME = "manifest.json"
MAX_MANIFEST_BYTES = 64 * 2**20
MAX_FILES = 200_000
MAX_BYTES = 64 * 2**30

LOGS, RECORDS, ATTACHMENTS = "sessions/", "storages/session_projcache/sessions/", "attachments/v1/"
_NAME = r"[A-Za-z0-9._~-]"
_LOG = re.compile(rf"{LOGS}(?P<folder>--{_NAME}{{1,251}}--|_no-cwd)/(?P<name>{_NAME}{{1,255}})/{LOG_NAME.pattern}")
_RECORD = re.compile(rf"{RECORDS}(?P<name>{_NAME}{{1,250}})\.json")
_ATTACHMENT = re.compile(
    rf"{ATTACHMENTS}(?:objects|file-objects|(?P<named>files))/(?P<shard>[0-9a-f]{{2}})/"
    r"(?P<digest>(?P=shard)[0-9a-f]{62})(?(named)/(?![. ]+\Z)[^/\\:\0]{1,255})"
)
Millis = Annotated[int, Meta(ge=0, le=2**43)]


class File(msgspec.Struct, rename="camel"):
    path: str
    size: Annotated[int, Meta(ge=0)]
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    modified_at: Millis


class SavedNote(msgspec.Struct, rename="camel"):
    text: str
    author: Annotated[str, Meta(max_length=300)]
    updated_at: Millis


class SavedExclusion(msgspec.Struct, rename="camel", frozen=True):
    """One that keeps a session out of search or private, wholly or up to a turn that it inherited."""

    kind: Literal["session", "workspace"]
    value: Annotated[str, Meta(min_length=1, max_length=2**15)]
    last_turn: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    private: bool = False


class SavedMask(msgspec.Struct, rename="camel"):
    """Finds a credential again that only a relative gave away, since that relative may not be in the backup."""

    holder: Literal["log", "note"]
    kind: Literal["password", "token", "api-key", "private-key"]
    first_byte: Annotated[int, Meta(ge=0, le=255)]
    length: Annotated[int, Meta(ge=1, le=2**16)]
    digest: Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]


class SavedSession(msgspec.Struct, rename="camel"):
    session_id: Annotated[str, Meta(min_length=1, max_length=255)]
    title: str = ""
    cwd: str = ""
    tags: list[str] = []
    note: SavedNote | None = None
    favourite: bool = False
    archived: bool = False
    grouped: bool = False
    moves: list[FolderMove] = []
    exclusions: list[SavedExclusion] = []
    masks: list[SavedMask] = []


class Envelope(msgspec.Struct, rename="camel"):
    format: str
    version: int


class Manifest(Envelope):
    created_at: Millis
    sessions: list[SavedSession]
    files: list[File]


@dataclass
class PackedSession:
    """One session of a backup, with its files."""

    saved: SavedSession
    folder: str = ""
    logs: dict[str, File] = field(default_factory=dict)  # by file name; none for a session known only to the cache
    record: File | None = None

    @property
    def name(self) -> str:
        return escape(self.saved.session_id)

    @property
    def generations(self) -> list[Generation]:
        return generations(self.logs)

    @property
    def is_too_new(self) -> bool:
        return any(generation.version > LATEST_FORMAT for generation in self.generations)

    @property
    def files(self) -> list[File]:
        return [*self.logs.values(), *filter(None, [self.record])]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def malformed(cause: object) -> Refusal:
    return Refusal(gettext_noop("This is not a sound dshadmin backup: %(cause)s."), cause=cause)


def unsafe_layout(cause: object) -> ProtectedPath:
    return ProtectedPath(gettext_noop("This layout would stop DSH from starting. %(cause)s"), cause=cause)


def check_limits(file_count: int, byte_count: int) -> None:
    if file_count > MAX_FILES or byte_count > MAX_BYTES:
        message = gettext_noop("A backup holds at most %(files)s files and %(size)s. Make several smaller ones.")
        raise TooLarge(message, files=f"{MAX_FILES:,}", size=size(MAX_BYTES))


def decode_manifest(text: bytes) -> Manifest:
    text = text.removeprefix(codecs.BOM_UTF8)
    try:
        envelope = msgspec.json.decode(text, type=Envelope)
        if (envelope.format, envelope.version) != (FORMAT, VERSION):
            message = gettext_noop("This is version %(version)s of %(format)s, which this dshadmin cannot read.")
            raise Unsupported(message, version=envelope.version, format=envelope.format[:50])
        manifest = msgspec.json.decode(text, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise malformed(error) from error
    check_limits(len(manifest.files), sum(file.size for file in manifest.files))
    return manifest


def arrange(manifest: Manifest) -> tuple[list[PackedSession], list[File]]:
    """The sessions and the attachments. Any other path is refused, so none can lead out of the home."""
    sessions = {escape(session.session_id): PackedSession(session) for session in manifest.sessions}
    folders: defaultdict[str, set[str]] = defaultdict(set)
    attachments = []
    for file in manifest.files:
        if (match := _LOG.fullmatch(file.path)) and (packed := sessions.get(match["name"])):
            packed.folder, packed.logs[file.path.rpartition("/")[2]] = match["folder"], file
            folders[packed.name].add(packed.folder)
        elif (match := _RECORD.fullmatch(file.path)) and (packed := sessions.get(match["name"])):
            packed.record = file
        elif attachment_digest(file.path) == file.sha256:
            attachments.append(file)
        else:
            message = gettext_noop("%(path)s is not a place that a backup may write to.")
            raise ProtectedPath(message, path=file.path[:300])
    if len(sessions) != len(manifest.sessions) or any(len(places) > 1 for places in folders.values()):
        raise ProtectedPath(gettext_noop("One session is there twice, which would stop DSH from starting."))
    return list(sessions.values()), attachments


def attachment_digest(path: str) -> str | None:
    """DSH names an attachment by its hash, and every session with those bytes shares it."""
    match = _ATTACHMENT.fullmatch(path)
    return match["digest"] if match else None
