"""`storages/schedule.json`: reminders, which DSH can deliver only while their session is in place and unarchived."""

import json

import msgspec

from sessions_app.lib.refusals import NotDeletable, cannot_read, gettext_noop

from .layout import Home


class _Record(msgspec.Struct):
    id: str = ""
    title: str = ""


class _Task(msgspec.Struct, rename="camel"):
    session_id: str
    record: _Record
    status: str = "active"


class _ReminderTables(msgspec.Struct):
    tasks: dict[str, _Task] = {}


class _ReminderFile(msgspec.Struct):
    tables: _ReminderTables


def read_reminders(home: Home) -> dict[str, list[str]]:
    """The titles of the reminders still to come, by session id."""
    path = home.root / "storages" / "schedule.json"
    try:
        document = msgspec.convert(json.loads(path.read_text(encoding="utf-8-sig")), _ReminderFile)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise cannot_read(path, error) from error
    titles: dict[str, list[str]] = {}
    for task in document.tables.tasks.values():
        if task.status == "active":
            titles.setdefault(task.session_id, []).append(task.record.title or task.record.id)
    return titles


def has_reminders(session_id: str, titles: list[str]) -> NotDeletable:
    return NotDeletable(
        gettext_noop("Session %(session)s still has reminders: %(titles)s. Cancel them in DSH first."),
        session=session_id,
        titles=", ".join(f"“{title}”" for title in titles),
    )
