"""A secret that was redacted here comes back with an import only if that is asked for.

Nothing stores such a secret. It is told by holding the incoming log against the redacted one, and then removed again.
Where that cannot be done, the session is held back.
"""

import os
from contextlib import suppress

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.tolerance import read_opening
from sessions_app.dsh.log.comparison import compare
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.secrets.redactor import MARK, Redactor
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.times import to_millis
from sessions_app.models import Session
from trash_app.models import AuditRow
from trash_app.trash.copies import TRASHED, copies_in_trash
from trash_app.trash.plans.plan import Line, Offer

from .arrivals import Arrival, Fate
from .manifest import File, PackedSession
from .source import BackupSource

_REDACTED = "session-redacted"
_HOLDS_ONE = gettext_noop("It brings back a secret that was removed here.")
_MAY_HOLD_ONE = gettext_noop("A secret was once removed from this session here, and the import may bring it back.")
_IS_BELOW_ONE = gettext_noop("It comes from a session whose secret was removed here, and may hold that too.")


class Redactions:
    """What was redacted in the home, as it bears on these arrivals. Each is given the secrets to remove again."""

    def __init__(self, home: Home, source: BackupSource, arrivals: list[Arrival]) -> None:
        self._home, self._source = home, source
        self._arrivals = {arrival.packed.saved.session_id: arrival for arrival in arrivals}
        self._written = [each for each in arrivals if (each.is_added or each.replaces) and not each.refusal]
        self._parents: dict[str, str] = {}
        self._times, self._standing = _read_audit()
        untold = {name for name in map(_name, self._written) if name in self._times and not self._tell_secrets(name)}
        self._secrets = set().union(*(arrival.secrets for arrival in arrivals))
        self._risks: dict[str, str] = {}
        for arrival in self._written if untold or self._secrets else ():
            if risk := self._risk(arrival, untold):
                self._risks[_name(arrival)] = risk

    def settle(self, allow_secrets: bool) -> Offer:
        """Take the secrets out of tags and notes, and hold back each session that could bring one along."""
        redactor = Redactor(self._secrets)
        for saved in (arrival.packed.saved for arrival in self._arrivals.values() if self._secrets):
            saved.tags = [name for name in saved.tags if not redactor.replace(name)[1]]
            if saved.note:
                saved.note.text = redactor.replace(saved.note.text)[0]
        lines = []
        for arrival in self._written:
            saved = arrival.packed.saved
            if not (risk := self._risks.get(saved.session_id)):
                again = gettext("The incoming log still holds a secret that was removed here. It is removed again.")
                arrival.warnings += [again] if arrival.secrets else []
                continue
            # Its title may show the secret too.
            saved.title = (
                redactor.replace(saved.title, cut_short=True)[0] if risk == _HOLDS_ONE else _title_here(arrival)
            )
            lines.append(Line(arrival.title, key=arrival.session_id))
            if allow_secrets:
                arrival.warnings.append(gettext(risk))
            else:
                arrival.refusal, saved.tags, saved.note = Refusal(risk), [], None
        label = gettext("Import these too, although a removed secret may come back. Remove it again afterwards.")
        return Offer("allow_secrets", label, lines, allow_secrets, shapes_plan=True)

    def holding_a_secret(self, attachments: list[File]) -> list[File]:
        redactor = Redactor(self._secrets)
        return [file for file in attachments if self._secrets and self._source.holds(file, redactor)]

    def _tell_secrets(self, name: str) -> bool:
        """Returns whether the incoming log of this redacted session can hold no secret but those that are known."""
        arrival = self._arrivals[name]
        if not arrival.packed.logs or self._is_redacted_backup(arrival):
            return True
        if arrival.comparison:
            here, there = arrival.comparison
            if not there.own_messages:
                return True
            # A log that was cut between two frames looks sound.
            is_cut = name in self._standing and not _shows_mark(arrival.standing)
            return not (here.is_damaged or arrival.fate == Fate.HEAL or is_cut)
        for copy in copies_in_trash(self._home, {name}):
            if copy.place == TRASHED and os.path.isdir(copy.path) and _shows_mark(copy.path):
                logs = [self._source.lines(arrival.packed.logs[log]) for _, log in arrival.packed.generations]
                with suppress(OSError):
                    trashed, _ = compare(copy.path, logs)
                    if not trashed.redacted or self._can_rewrite(arrival.packed):
                        arrival.secrets |= trashed.redacted
                        return not trashed.is_damaged
        return False

    def _is_redacted_backup(self, arrival: Arrival) -> bool:
        source, name = self._source, _name(arrival)
        if not source.follows_home_until(self._times[name]):
            return False
        # A log shows no mark if the redaction was undone, or changed only a note or a tag.
        logs = arrival.packed.logs.values()
        return name not in self._standing or any(source.holds(file, Redactor([MARK])) for file in logs)

    def _can_rewrite(self, packed: PackedSession) -> bool:
        return not packed.is_too_new and self._source.can_be_copied(packed)

    def _risk(self, arrival: Arrival, untold: set[str]) -> str:
        """A redaction covers a session's subagents and forks, so also those that arrive only now."""
        lineage = self._lineage(_name(arrival))
        inherited = set().union(*(self._arrivals[name].secrets for name in lineage)) - arrival.secrets
        if self._brings_back(arrival, inherited) and self._can_rewrite(arrival.packed):
            arrival.secrets |= inherited
        if self._brings_back(arrival, self._secrets - arrival.secrets):
            return _HOLDS_ONE
        if lineage[0] in untold:
            return _MAY_HOLD_ONE
        return _IS_BELOW_ONE if untold.intersection(lineage) else ""

    def _lineage(self, name: str) -> list[str]:
        lineage = [name]
        while (parent := self._parent_of(lineage[-1])) in self._arrivals and parent not in lineage:
            lineage.append(parent)
        return lineage

    def _parent_of(self, name: str) -> str:
        if name not in self._parents and (packed := self._arrivals[name].packed).logs:
            with suppress(ValueError), self._source.open(packed.logs[packed.generations[-1].name]) as log:
                self._parents[name] = str(read_opening(log, self._source.compressed).fields.get("parentSession") or "")
        return self._parents.get(name, "")

    def _brings_back(self, arrival: Arrival, secrets: set[str]) -> bool:
        """A session that was never redacted may hold one of them already."""
        if arrival.replaces and (log := current_log(arrival.standing)):
            secrets = {secret for secret in secrets if not any(map(Redactor([secret]).is_in, whole_lines(log.path)))}
        redactor = Redactor(secrets)
        return bool(secrets) and any(self._source.holds(file, redactor) for file in arrival.packed.logs.values())


def _name(arrival: Arrival) -> str:
    return arrival.packed.saved.session_id


def _title_here(arrival: Arrival) -> str:
    session = Session.objects.filter(session_id=_name(arrival)).first()
    return (session and session.api_title) or _name(arrival)


def _shows_mark(directory: str) -> bool:
    with suppress(OSError):
        if log := current_log(directory):
            return any(MARK.encode() in line for line in whole_lines(log.path))
    return False


def _read_audit() -> tuple[dict[str, int], set[str]]:
    """When each session was last redacted, and those whose log no restore or import has replaced since."""
    times, standing = dict[str, int](), set[str]()
    for row in AuditRow.objects.filter(action__in=[_REDACTED, "trash-restore", "backup-imported"]).order_by("number"):
        replaced = set()
        # Anyone can edit the audit file.
        with suppress(LookupError, TypeError):
            replaced = {item["sessionId"] for item in row.fields["replaced"]["sessions"]}
        with suppress(LookupError, TypeError):
            replaced |= set(row.fields["sessionIds"])
        if row.action == _REDACTED:
            times |= dict.fromkeys({row.session_id, *replaced}, to_millis(row.at))
            standing |= replaced
        else:
            standing -= replaced
    return times, standing
