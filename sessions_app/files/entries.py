"""One row of a session's file list."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.home.paths import base_name
from sessions_app.models import Session, SessionFile

ROLES = {
    "created": gettext_noop("created"),
    "modified": gettext_noop("changed"),
    "read": gettext_noop("read"),
    "uploaded": gettext_noop("uploaded"),
    "mentioned": gettext_noop("named"),
    "contained": gettext_noop("in folder"),
}


class Reason(StrEnum):
    MISSING = "missing"
    FOREIGN = "other-system"
    OUTSIDE = "outside-workspace"
    THROUGH_LINK = "through-link"
    PROTECTED = "protected"
    SHARED = "shared-attachment"
    NOT_CREATED = "not-created"
    PROBABLE = "probably-created"
    REPLACED = "replaced"
    CHANGED = "changed-since"
    UNACCOUNTED = "unaccounted-content"
    OTHER_SESSION = "other-session"
    TRACKED = "git-tracked"
    GIT_UNKNOWN = "git-unknown"
    MIXED_FOLDER = "mixed-folder"


_SENTENCES = {
    Reason.MISSING: gettext_noop("It is not on the disk."),
    Reason.FOREIGN: gettext_noop("It was recorded on another system."),
    Reason.OUTSIDE: gettext_noop("It is outside the workspace."),
    Reason.THROUGH_LINK: gettext_noop("A link leads it out of the workspace."),
    Reason.PROTECTED: gettext_noop("It belongs to git, DSH or dshadmin."),
    Reason.SHARED: gettext_noop("DSH shares attachments among sessions."),
    Reason.NOT_CREATED: gettext_noop("This session did not create it."),
    Reason.PROBABLE: gettext_noop("A command probably made it, but it may only have changed it."),
    Reason.REPLACED: gettext_noop("It is no longer an ordinary file."),
    Reason.CHANGED: gettext_noop("It has changed since this session last wrote it."),
    Reason.UNACCOUNTED: gettext_noop("The log does not account for all that it now holds."),
    Reason.OTHER_SESSION: gettext_noop("Another session has since changed it or uploaded it too."),
    Reason.TRACKED: gettext_noop("Git tracks it."),
    Reason.GIT_UNKNOWN: gettext_noop("It is in a git repository, and git could not say whether it tracks it."),
    Reason.MIXED_FOLDER: gettext_noop("Not everything in this folder is deletable."),
}


class LoggedCall(NamedTuple):
    """A successful write or edit, by the keys of its messages."""

    time: int
    call_key: int
    result_key: int
    created: bool


@dataclass(frozen=True)
class Claim:
    """One piece of evidence. `position` is 0 when it comes from the projection cache and not from a message."""

    session: Session
    role: str
    position: int
    touch: SessionFile | None = None  # None for a mention
    existed_at: int | None = None  # the earliest time at which it shows the file to have been there
    fits_time: bool = False  # a mention in the turn during which the file was last written

    @property
    def role_label(self) -> str:
        return gettext(ROLES[self.role])


@dataclass
class FileEntry:
    path: str
    relative: tuple[str, ...] | None  # its parts below the workspace; None when it is outside
    session_id: str
    claims: list[Claim] = field(default_factory=list)
    kind: str = "file"  # or directory, or link
    exists: bool = False
    size: int | None = None
    modified: float = 0  # epoch milliseconds
    probable: bool = False
    contained: bool = False
    others: list[Session] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    contents_omitted: bool = False
    display_name: str = ""

    @property
    def name(self) -> str:
        return self.display_name or base_name(self.path)

    @property
    def roles(self) -> list[str]:
        claimed = {claim.role for claim in self.claims}
        return [role for role in ROLES if role in claimed] or (["contained"] if self.contained else [])

    @property
    def first_claims(self) -> list[Claim]:
        """The first evidence for each role. A mere mention adds nothing to what a tool call proves."""
        first = {claim.role: claim for claim in reversed(self.claims)}
        return [
            first[role] for role in ROLES if role in first and (role != "mentioned" or self.probable or len(first) == 1)
        ]

    @property
    def source(self) -> str:
        roles = self.roles
        if "created" in roles or not roles:
            return "session-context"
        if "uploaded" in roles:
            return "dsh-upload"
        if self.probable:
            return "session-projection-created"
        if "modified" in roles or "read" in roles:
            return "workspace-reference"
        return "session-projection" if "mentioned" in roles else "session-tree"

    @property
    def deletable(self) -> bool:
        return self.exists and not self.reasons

    @property
    def reason_sentences(self) -> list[str]:
        return [gettext(_SENTENCES[reason]) for reason in self.reasons]
