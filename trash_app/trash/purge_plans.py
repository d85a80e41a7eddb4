"""What erasing some entries of the trash would do."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from trash_app.models import TrashEntry

from .attachments import Attachment, attachments_named_by, still_needed, unreferenced
from .copies import forks_keeping_text


@dataclass
class PurgePlan:
    entries: list[TrashEntry]
    needed: dict[str, Refusal]  # why attachments among them cannot go, by entry id
    forks: list[Session]  # they keep some of the text
    attachments: list[Attachment]  # in the home, and named by nothing afterwards

    @property
    def erasable(self) -> list[TrashEntry]:
        return [entry for entry in self.entries if entry.pk not in self.needed]

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.erasable)

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(refusal.sentence(gettext) for refusal in self.needed.values()))


def plan_purge(home: Home, chosen: Iterable[TrashEntry]) -> PurgePlan:
    entries = list(chosen)
    attachments = unreferenced(home, attachments_named_by(home, entries), entries)
    return PurgePlan(entries, still_needed(home, entries), forks_keeping_text(entries), attachments)
