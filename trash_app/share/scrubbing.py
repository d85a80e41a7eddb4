"""Find the credentials that must not reach a share, and write a log without them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_noop

from sessions_app.dsh.home.attachments import image_type
from sessions_app.dsh.log import events
from sessions_app.dsh.log.vocabulary import ends_request, is_chunk
from sessions_app.dsh.log.writer import intact_lines, write_log
from sessions_app.dsh.secrets.credentials import credentials_in_log
from sessions_app.dsh.secrets.logs import LogRedactor
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.homes import within
from sessions_app.lib.masking import find
from sessions_app.lib.masking.rules import PRIVATE_KEY
from sessions_app.lib.masking.values import is_unguessable
from sessions_app.lib.refusals import Refusal
from sessions_app.mirror.family_secrets import Families
from sessions_app.mirror.mask import secrets_for
from sessions_app.mirror.remembered import look_again, remember
from sessions_app.models import MaskedValue, Session
from sessions_app.sql import execute

from .selection import SharedSession

_READ_BYTES, _OVERLAP_BYTES = 2**20, 2**14


class Scan(NamedTuple):
    line_count: int  # DSH may have added more by now, and those were not searched
    values: dict[str, str]


@lru_cache(maxsize=2**15)
def scan(path: str, stamp: str) -> Scan:
    """The raw log gives away more than the mirror reads of it. Raises OSError, and `Unreadable` if it is damaged."""
    count, is_streaming = 0, False
    for number, line in enumerate(intact_lines(Path(path)), 1):
        with suppress(ValueError):
            kind = events.envelope(line)[0]
            is_streaming = (is_streaming or is_chunk(kind)) and not ends_request(kind)
        # A reply that is still arriving may end in half of a key, which nothing would recognise.
        count = count if is_streaming else number
    return Scan(count, credentials_in_log(path))


class Credentials:
    """What looks random goes from every session, and a mere word from the family that gave it away."""

    def __init__(self, found: dict[str, dict[str, str]]) -> None:
        """`found` holds what scans gave, by session id."""
        query = "SELECT secrets FROM sessions_app_session WHERE secrets IS NOT NULL"
        held = [*found.values(), *(json.loads(values) or {} for (values,) in execute(query))]
        self._kinds = {value: kind for values in held for value, kind in values.items()}
        self._local = {
            value for value, kind in self._kinds.items() if kind != PRIVATE_KEY and not is_unguessable(value)
        }
        with within(None):
            self._families = Families(list(Session.with_trashed.values_list("pk", flat=True)) if self._kinds else [])
        for session_id, values in found.items():
            self._families.add(session_id, values)
        self._whole = _redactor_of(frozenset(self._kinds))
        self._mark = _digest(self._kinds.keys() - self._local)

    def _words_of(self, session: SharedSession) -> set[str]:
        known = self._families.values.get(self._families.head(session.session_id))
        return self._local & secrets_for(known, session.cwd).values.keys() if known else set()

    def mark_for(self, session: SharedSession) -> str:
        """It changes with the values that go from this session."""
        return self._mark + (_digest(words) if (words := self._words_of(session)) else "")

    def redactor_for(self, session: SharedSession, detects: bool = False) -> Redactor:
        return self._whole.narrowed(self._local - self._words_of(session), detects)

    def write_log(self, session: SharedSession, line_count: int, source: Path, draft: Path) -> None:
        redactor = self.redactor_for(session, detects=True)
        write_log(draft, _clean_lines(islice(intact_lines(source), line_count), redactor))
        # The session that gave a value away may be purged, and this log be written again after its next turn.
        own = self._families.values.get(self._families.head(session.session_id), {})
        if learnt := {value: self._kinds[value] for value in redactor.tally.keys() - own if value in self._kinds}:
            remember(session.session_id, learnt, MaskedValue.LOG)
            look_again([session.session_id])


@lru_cache(maxsize=1)
def _redactor_of(values: frozenset[str]) -> Redactor:
    return Redactor(values)


def _digest(values: Iterable[str]) -> str:
    """Keyed, because it is stored in the share."""
    return salted_hmac("shared without", ascii(sorted(values)), algorithm="sha256").hexdigest()[:12]


def _clean_lines(lines: Iterable[bytes], redactor: Redactor) -> Iterator[bytes]:
    log = LogRedactor(redactor)
    for line in log.redact(lines):
        if log.is_in_structure:
            raise Refusal(gettext_noop("It has a credential in a name or an id, where it cannot be replaced."))
        yield line


def holds_credential(attachment: Path, redactor: Redactor) -> bool:
    """It is named by its digest, so it can be left out and not rewritten. Raises OSError."""
    with open(attachment, "rb") as file:
        is_image, window = bool(image_type(file.read(4))), b""
        file.seek(0)
        while data := file.read(_READ_BYTES):
            # Without its zeros, a key in UTF-16 reads as any other.
            window = window[-max(redactor.longest, _OVERLAP_BYTES) :] + data.replace(b"\0", b"")
            if redactor.is_in(window) or (not is_image and find(window.decode(errors="replace").encode())):
                return True
    return False
