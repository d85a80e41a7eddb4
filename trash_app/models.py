"""The mirror of the trash and its audit file. Any sync can rebuild all of it."""

import json
from functools import cached_property
from typing import Any

from django.db import models
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.figures import when
from sessions_app.lib.refusals import Refusal
from sessions_app.models.homes import HomeRow

ACTION_LABELS = {
    "session-tree-trash": _("Moved a session to the trash"),
    "files-trash-or-hide": _("Trashed or hid files"),
    "files-rolled-back": _("Rolled files back"),
    "files-shown-again": _("Showed hidden files again"),
    "trash-restore": _("Restored from the trash"),
    "trash-permanent-delete": _("Deleted permanently"),
    "trash-permanent-delete-batch": _("Deleted a selection permanently"),
    "session-stop-requested": _("Stopped a session"),
    "session-workspace-assigned": _("Put a session in its workspace"),
    "session-workspace-unassigned": _("Ungrouped a session"),
    "session-archived": _("Archived a session"),
    "session-unarchived": _("Unarchived a session"),
    "session-renamed": _("Renamed a session"),
    "session-forked": _("Forked a session"),
    "session-context-sent": _("Sent text to a session"),
    "session-started": _("Started a session"),
    "desktop-restart-requested": _("Asked DSH to restart"),
    "bridge-installed": _("Installed the bridge"),
    "bridge-uninstalled": _("Removed the bridge"),
    "recording-started": _("Turned recording on"),
    "recording-stopped": _("Turned recording off"),
    "recording-limited": _("Changed the limits of recording"),
    "recordings-redacted": _("Erased recorded files that held a secret"),
    "session-redacted": _("Removed a secret"),
    "session-repaired": _("Repaired a session"),
    "stray-log-trashed": _("Moved a stray log to the trash"),
    "sessions-regrouped": _("Kept sessions in one workspace each"),
    "workspaces-rebuilt": _("Rebuilt DSH’s list of workspaces"),
    "ghost-ids-removed": _("Cleared ids of sessions that are gone"),
    "sessions-moved": _("Moved a session to another folder"),
    "leftovers-trashed": _("Moved a leftover to the trash"),
    "backup-imported": _("Imported a backup"),
    "sessions-recovered": _("Recovered sessions from a keep"),
    "lost-sessions-forgotten": _("Forgot lost sessions"),
    "lost-sessions-redacted": _("Removed a secret from lost sessions"),
    "keep-started": _("Turned the keep on"),
    "keep-stopped": _("Turned the keep off"),
    "keep-added": _("Added a further keep"),
    "keep-removed": _("Removed a further keep"),
}
_VERSION_LABELS = {
    "files-rolled-back": _("As it was before the roll-back"),
    "session-redacted": _("As it was before a secret was removed, so it still holds that secret"),
    "session-repaired": _("As it was before the repair"),
    "sessions-moved": _("As it was before it moved to another folder"),
    "workspaces-rebuilt": _("As it was before it was rebuilt"),
    "backup-imported": _("As it was before a backup brought it up to date"),
    "sessions-recovered": _("As it was before it was recovered from the keep"),
    "trash-restore": _("As it was before another version was swapped back"),
}
# Where the audit list's words would mislead above a group of entries.
_CAUSE_LABELS = {
    "session-tree-trash": _("Moved to the trash"),
    "files-trash-or-hide": _("Moved to the trash"),
    "leftovers-trashed": _("Cleaned up leftovers"),
    "sessions-moved": _("Moved to another folder"),
    "trash-restore": _("Swapped an earlier version back"),
}
KIND_LABELS = {"session": _("Session"), "directory": _("Folder"), "file": _("File")}


class TrashEntry(HomeRow):
    """A session tree with its projection records, or one file or folder."""

    id = models.TextField(primary_key=True)
    kind = models.TextField()
    name = models.TextField()
    source = models.TextField()
    destination = models.TextField()
    trashed_at = models.DateTimeField(_("Trashed"), db_index=True)
    actor = models.TextField()
    session_id = models.TextField(db_index=True)
    session_title = models.TextField()
    # The workspace as the audit line has it, and as the session's log has it.
    recorded_workspace = models.TextField()
    workspace = models.TextField()
    members = models.JSONField()  # the ids in a session tree
    pieces = models.JSONField()  # the fields of each `Piece`
    action = models.TextField()  # of the audit line that put it here
    line_number = models.IntegerField()
    batch = models.TextField(db_index=True)  # shared by all that one action put here
    size = models.BigIntegerField()
    file_count = models.IntegerField()
    tree = models.JSONField()  # [original path, size] of the first files

    class Meta:
        verbose_name = _("trash entry")
        verbose_name_plural = _("trash entries")

    def __str__(self) -> str:
        return (self.session_title or gettext("Untitled session")) if self.kind == "session" else self.name

    @property
    def kind_label(self) -> str:
        return str(KIND_LABELS[self.kind])

    @property
    def was_trashed_by_hand(self) -> bool:
        """Rather than set aside by another action."""
        return self.action in ("session-tree-trash", "files-trash-or-hide")

    @property
    def action_label(self) -> str:
        """What put it here."""
        return str((ACTION_LABELS | _CAUSE_LABELS).get(self.action, self.action))

    @property
    def version_label(self) -> str:
        """Which version an entry that was replaced holds."""
        if noted := next((noted for *_, noted, _digest, _folder in self.pieces), ""):
            if noted == "absent":
                return gettext("A note that it was not there before the roll-back")
            return gettext("A note that the folder’s mode was %(mode)s") % {"mode": noted}
        return str((ACTION_LABELS | _VERSION_LABELS).get(self.action, self.action))

    @property
    def description(self) -> str:
        """What tells it from others of its name, in a plan."""
        parts = [self.version_label if self.is_replaced else self.kind_label]
        if count := self.subagent_count:
            parts.append(ngettext("with %(n)s subagent", "with %(n)s subagents", count) % {"n": count})
        return " · ".join([*parts, when(self.trashed_at) if self.kind == "session" else self.source])

    @property
    def destinations(self) -> list[str]:
        return [destination for _part, _session_id, _source, destination, *_ in self.pieces]

    @property
    def is_replaced(self) -> bool:
        """Whether something took its place, which a restore then moves to the trash."""
        return any(digest for *_, digest, _folder in self.pieces)

    @property
    def subagent_count(self) -> int:
        return max(len(self.members) - 1, 0)


class AuditRow(HomeRow):
    number = models.IntegerField()  # of its line
    at = models.DateTimeField(_("When"), db_index=True)
    action = models.TextField(db_index=True)
    actor = models.TextField(db_index=True)
    session_id = models.TextField()
    details = models.TextField()  # the line's other fields as JSON, without any title

    class Meta:
        verbose_name = _("audit row")
        verbose_name_plural = _("audit rows")

    def __str__(self) -> str:
        return str(ACTION_LABELS.get(self.action, self.action))

    @cached_property
    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self.details)
        return fields

    @property
    def readable_details(self) -> str:
        return json.dumps(self.fields, ensure_ascii=False, indent=2)

    @property
    def paths(self) -> list[str]:
        """The original paths that the action was about."""
        lists = [self.fields.get(name) for name in ("sessions", "files", "entries", "hiddenEntries", "paths")]
        if isinstance(replaced := self.fields.get("replaced"), dict):
            lists += [replaced.get(name) for name in ("sessions", "files", "dshFiles")]
        items = [self.fields, *(item for found in lists if isinstance(found, list) for item in found)]
        named = [item.get("source") or item.get("path") if isinstance(item, dict) else item for item in items]
        return list(dict.fromkeys(path for path in named if isinstance(path, str)))


class TrashState(HomeRow):
    """How one home's trash looked when it was last mirrored, and what in it makes no entry."""

    stamp = models.TextField(default="")
    line_count = models.IntegerField(default=0)
    checksum = models.BigIntegerField(default=0)
    problems = models.JSONField(default=list)  # [line number, template, values]
    unaccounted = models.JSONField(default=list)  # {path, size}

    def __str__(self) -> str:
        return self.stamp

    @classmethod
    def of(cls, home: Home) -> "TrashState":
        return cls._base_manager.filter(home_key=home.key).first() or cls(home_key=home.key)

    @property
    def problem_list(self) -> list[tuple[int, str]]:
        return [(number, Refusal(template, **values).sentence(gettext)) for number, template, values in self.problems]


class LogCheck(HomeRow):
    """What a replay of one session's log found. It holds none of the log's text."""

    directory = models.TextField(primary_key=True)
    stamp = models.TextField()  # of the rules and the log
    outlook = models.TextField()
    flaws = models.JSONField()  # each with the line where it first shows
    images = models.JSONField()  # what the log claims of those that the model is still sent
    preset = models.TextField(default="")  # unless it is one of DSH's own

    def __str__(self) -> str:
        return self.directory
