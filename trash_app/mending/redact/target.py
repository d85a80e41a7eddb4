"""What is to be removed, and from which sessions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.utils.translation import gettext_noop

from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.secrets.credentials import credentials_in_log
from sessions_app.dsh.secrets.redactor import MARK, Redactor
from sessions_app.lib.masking.values import could_be_ordinary
from sessions_app.lib.refusals import Refusal, TooLarge
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.mirror.mask import secrets_for
from sessions_app.models import Session

SHORTEST_SECRET, LONGEST_SECRET = 6, 20_000
_SHORTEST_LINE = 16
_INVISIBLE = "\ufeff\u200b"
_QUOTES = ('""', "''", "``", "“”")


@dataclass(frozen=True)
class Wanted:
    """With no ids, it is wanted out of the whole home."""

    text: str = field(default="", repr=False)
    detected: bool = False
    session_ids: Sequence[str] = ()
    everywhere: bool = False  # what is detected in those sessions goes from all others too


class Target:
    """A request, worked out against the mirror."""

    def __init__(self, wanted: Wanted) -> None:
        if wanted.detected and wanted.text.strip():
            raise Refusal(gettext_noop("Give a secret or ask for the detected credentials, not both."))
        named = require_sessions(list(wanted.session_ids))
        self.is_whole_home = wanted.everywhere or not named
        # A fork or an earlier version in the trash holds the secret as much as one in the home does.
        kept = list(Session.with_trashed.order_by("created_at"))
        self.sessions = [session for session in kept if not session.trashed]
        self.session_ids = _with_descendants(named or kept, kept)
        sources = [each for each in kept if wanted.detected and each.session_id in self.session_ids]
        sources = [each for each in sources if named or each.credentials or each.unmasked_title]
        values = _detected_values(sources, named) if wanted.detected else _typed_values(wanted.text)
        self.redactor = Redactor(values)
        # A password that could be an ordinary word is no value to search for. It goes only where it is recognised.
        self._detecting = Redactor(values, detects=True) if sources else self.redactor
        self._source_ids = {session.session_id for session in sources}

    def covers(self, session_id: str) -> bool:
        return self.is_whole_home or session_id in self.session_ids

    def redactor_for(self, session_id: str) -> Redactor:
        return self._detecting if session_id in self._source_ids else self.redactor


def _with_descendants(sessions: list[Session], candidates: list[Session]) -> set[str]:
    """Their subagents and forks, at any depth."""
    children = defaultdict(list)
    for session in candidates:
        children[session.parent_session].append(session.session_id)
    found = [session.session_id for session in sessions]
    for session_id in found:
        found += children.pop(session_id, [])
    return set(found)


def _typed_values(typed: str) -> set[str]:
    if "\0" in typed:
        # UTF-16 without its byte order mark can pass for UTF-8.
        raise Refusal(gettext_noop("The secret must be UTF-8 text."))
    text = re.sub("\r\n?", "\n", _unwrapped(typed))
    if len(text) > LONGEST_SECRET:
        raise TooLarge(gettext_noop("A secret is at most %(most)s characters."), most=LONGEST_SECRET)
    if len(text) < SHORTEST_SECRET or text in MARK:
        message = gettext_noop("Give a secret of at least %(least)s characters. A shorter one would match other text.")
        raise Refusal(message, least=SHORTEST_SECRET)
    # Tools number the lines of a private key, and log them one by one.
    lines = {line for line in map(str.strip, text.split("\n")) if len(line) >= _SHORTEST_LINE and " " not in line}
    return {text, text.replace("\n", "\r\n")} | {line for line in lines if not could_be_ordinary(line)}


def _unwrapped(typed: str) -> str:
    """Without what pasting and piping add. Windows' `echo` passes its quotes on."""
    text = typed.strip().strip(_INVISIBLE).strip()
    is_quoted = len(text) >= SHORTEST_SECRET + 2 and text[0] + text[-1] in _QUOTES
    return text[1:-1] if is_quoted else text


def _detected_values(sources: list[Session], named: list[Session]) -> set[str]:
    values: set[str] = set()
    for session in sources:
        # A named session may hold a value that only a relative gives away.
        known = secrets_of(session.session_id).values if session in named else dict(session.secrets or {})
        with suppress(OSError):
            known |= credentials_in_log(session.log_path)
        values |= secrets_for(known, session.cwd).values.keys()
    return values
