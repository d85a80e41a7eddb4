"""What is to be removed, and from which sessions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext, gettext_noop

from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.secrets.credentials import credentials_in_log
from sessions_app.dsh.secrets.redactor import MARK, PRIVATE_KEYS, Redactor
from sessions_app.lib.masking.rules import PRIVATE_KEY
from sessions_app.lib.masking.values import could_be_ordinary, is_unguessable
from sessions_app.lib.refusals import Refusal, TooLarge
from sessions_app.mirror.family_secrets import Families
from sessions_app.mirror.mask import secrets_for
from sessions_app.mirror.remembered import look_again, remember, remembered, values_in_note
from sessions_app.models import MaskedValue, Session

SHORTEST_SECRET, LONGEST_SECRET = 6, 20_000
_SHORTEST_LINE = 16
_INVISIBLE = "\ufeff\u200b"
_QUOTES = ('""', "''", "``", "“”")
_MOST_SHOWN, _ID_LENGTH = 4, 8


@dataclass(frozen=True)
class Wanted:
    """With no ids, it is wanted out of the whole home."""

    text: str = field(default="", repr=False)
    detected: bool = False
    session_ids: Sequence[str] = ()
    everywhere: bool = False  # what is detected in those sessions goes from all others too
    leave_out: Sequence[str] = ()  # the ids of detected values that stay


@dataclass
class DetectedValue:
    """As a plan shows it."""

    id: str
    hint: str
    goes_everywhere: bool  # or only from the sessions where it was recognised, and their relatives
    is_left_out: bool
    copies: int = 0
    sessions: int = 0

    @property
    def summary(self) -> str:
        counts = gettext("Copies: %(copies)s. Sessions: %(sessions)s.") % vars(self)
        reach = gettext("It does not look random, so unrelated sessions keep it.")
        return counts if self.goes_everywhere else f"{counts} {reach}"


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
        self._is_detected = wanted.detected
        self._left_out = {each.strip().lower() for each in wanted.leave_out}
        self._families = Families([session.pk for session in kept] if wanted.detected else [])
        sources = [each for each in kept if wanted.detected and each.session_id in self.session_ids]
        if not named:
            noted = remembered(MaskedValue.NOTE)
            sources = [each for each in sources if _shows_credentials(each) or each.session_id in noted]
        self._source_ids = {session.session_id for session in sources}
        self._kinds: dict[str, str] = {}
        self._held: dict[str, dict[str, str]] = {}  # by session id
        self._by_family: dict[str, set[str]] = defaultdict(set)
        for session in sources:
            self._detect_in(session, is_named=session in named)
        typed = set() if wanted.detected else _typed_values(wanted.text)
        self._whole = Redactor([*typed, *self._kinds], is_spared=self._is_left_out)
        self._local = {value for value in self._kinds if not self._goes_everywhere(value)}
        self._values: dict[str, DetectedValue] = {}
        for value in self._kinds:
            self._listed(value)
        self.request = (sorted(typed), wanted.detected, sorted(each.session_id for each in named), self.is_whole_home)

    def covers(self, session_id: str) -> bool:
        return self.is_whole_home or session_id in self.session_ids

    @property
    def redactor(self) -> Redactor:
        """A new one, for what belongs to no session."""
        return self._whole.narrowed(self._local)

    @property
    def any_value(self) -> Redactor:
        """For files that are only searched and named."""
        return self._whole

    @property
    def family_values(self) -> Redactor:
        """Those that `redactor` leaves alone."""
        return self._whole.narrowed(self._kinds.keys() - self._local) if self._local else Redactor([])

    def redactor_for(self, session_id: str) -> Redactor:
        """Each has a tally of its own. A password that is plainly a word goes only where it is recognised."""
        own = self._by_family.get(self._families.head(session_id))
        return self._whole.narrowed(self._local - own if own else self._local, session_id in self._source_ids)

    def count(self, tally: Counter[str], is_session: bool = True) -> list[str]:
        """Add what was met in one session or file to the list of values. Returns the ids of those that go."""
        met: dict[str, DetectedValue] = {}
        for value, copies in tally.items() if self._is_detected else ():
            listed = self._listed(value)
            listed.copies += copies
            met[listed.id] = listed
        for listed in met.values():
            listed.sessions += is_session
        return sorted(key for key, listed in met.items() if not listed.is_left_out)

    def note_holder(self, session_id: str, tally: Counter[str]) -> None:
        if met := {value: self._kinds[value] for value in tally if value in self._kinds}:
            self._held[session_id] = met

    def remember_leftovers(self, redacted_ids: set[str]) -> None:
        """A session that was skipped may hold a value that only the redacted ones gave away. A retry must find it."""
        skipped = self._held.keys() - redacted_ids
        for session_id in skipped:
            going = {value: kind for value, kind in self._held[session_id].items() if not self._is_left_out(value)}
            remember(session_id, going, MaskedValue.LOG)
        look_again(skipped)

    def detected_values(self) -> list[DetectedValue]:
        """Once everything is counted. A mistyped id must not erase the value that it was to save."""
        if not self._left_out <= self._values.keys():
            # It is not repeated, since somebody may have given the value itself.
            raise Refusal(gettext_noop("To leave a detected value out, give the id that the plan shows beside it."))
        return sorted(self._values.values(), key=lambda value: (-value.sessions, -value.copies, value.id))

    def _detect_in(self, session: Session, is_named: bool) -> None:
        # A named session may hold a value that only a relative gives away.
        head = self._families.head(session.session_id)
        known = dict((self._families.values.get(head) if is_named else session.secrets) or {})
        known |= values_in_note(session.session_id)
        with suppress(OSError):
            known |= credentials_in_log(session.log_path)
        values = secrets_for(known, session.cwd).values
        self._kinds |= values
        self._by_family[head] |= values.keys()

    def _named(self, value: str) -> str:
        """A private key is known line by line, and all are listed as one."""
        return PRIVATE_KEYS if self._kinds.get(value) == PRIVATE_KEY else value

    def _goes_everywhere(self, value: str) -> bool:
        return self._named(value) == PRIVATE_KEYS or (value in self._kinds and is_unguessable(value))

    def _is_left_out(self, value: str) -> bool:
        return bool(self._left_out) and _id_of(self._named(value)) in self._left_out

    def _listed(self, value: str) -> DetectedValue:
        key = _id_of(name := self._named(value))
        if key not in self._values:
            hint = gettext("Private keys") if name == PRIVATE_KEYS else _part_hidden(name)
            self._values[key] = DetectedValue(key, hint, self._goes_everywhere(value), key in self._left_out)
        return self._values[key]


def _shows_credentials(session: Session) -> bool:
    return bool(session.credentials or session.secrets or session.unmasked_title)


def _id_of(value: str) -> str:
    """Keyed, so that it tells nothing in an address or a shell's history."""
    return salted_hmac("detected value", ascii(value), algorithm="sha256").hexdigest()[:_ID_LENGTH]


def _part_hidden(value: str) -> str:
    """Enough to know a word by, and less than half."""
    head, tail = min(len(value) // 3, _MOST_SHOWN), min(len(value) // 7, _MOST_SHOWN // 2)
    return value[:head] + "•" * min(len(value) - head - tail, 3 * _MOST_SHOWN) + value[len(value) - tail :]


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
