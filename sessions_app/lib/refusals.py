"""Named refusals. Each `code` is the one that the API reports."""

from collections.abc import Callable
from typing import Any


def gettext_noop(template: str) -> str:
    """Mark a sentence for the catalogue; it is translated where it is shown."""
    return template


class Refusal(Exception):
    """A request that cannot be met, as a sentence with `%(name)s` slots.

    A value that is a list holds terms from the catalogue, which are translated along with the sentence.
    """

    code = "bad-request"

    def __init__(self, template: str, **values: object) -> None:
        super().__init__(template)
        self.template = template
        self.values = values

    def sentence(self, translate: Callable[[str], str] = str) -> str:
        terms = {key: ", ".join(map(translate, value)) for key, value in self.values.items() if isinstance(value, list)}
        return translate(self.template) % (self.values | terms)

    def stored(self) -> list[Any]:
        """As JSON, to be shown later in whichever language the reader has."""
        values = {key: value if isinstance(value, list) else str(value) for key, value in self.values.items()}
        return [self.template, values]

    @staticmethod
    def from_stored(stored: list[Any]) -> "Refusal":
        template, values = stored
        return Refusal(template, **values)

    def __str__(self) -> str:
        return self.sentence()


class InvalidSessionId(Refusal):
    code = "invalid-session-id"


class NotFound(Refusal):
    code = "not-found"


class ConfirmMismatch(Refusal):
    code = "confirm-mismatch"


class SessionRunning(Refusal):
    code = "session-running"


class ProtectedPath(Refusal):
    code = "protected-path"


class NotDeletable(Refusal):
    code = "not-deletable"


class NotReversible(NotDeletable):
    """A file cannot be rolled back."""


class PathOccupied(Refusal):
    code = "path-occupied"


class FileSystemRefusal(Refusal):
    code = "permission-denied"


class Unreadable(Refusal):
    code = "upstream-error"


class TooLarge(Refusal):
    code = "too-large"


class DshUnavailable(Refusal):
    code = "dsh-unavailable"


class Unsupported(Refusal):
    code = "unsupported"


class ReadOnly(Refusal):
    code = "read-only"


class Forbidden(Refusal):
    """The caller's role is too low."""

    code = "forbidden"


PATH_TOO_LONG = "its path is too long for Windows"


def cannot_read(path: object, cause: object) -> Unreadable:
    if cause == PATH_TOO_LONG:
        message = gettext_noop(
            "Cannot read %(path)s: the path is too long for Windows. "
            "Switch on long paths (LongPathsEnabled) in Windows, and start dshadmin again."
        )
        return Unreadable(message, path=path)
    return Unreadable(gettext_noop("Cannot read %(path)s: %(cause)s."), path=path, cause=cause)
