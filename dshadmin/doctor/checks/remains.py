"""Text that lingers where nobody expects it: credentials in logs, and what outlives a session or a database."""

from collections.abc import Iterator
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.lib.figures import size
from sessions_app.models import Session
from trash_app.cleanup.leftovers import orphaned_records, plugin_data

from ..cures import find_old_databases
from ..findings import Action, Examination, Finding, Section, review

SECTIONS = [
    Section(
        "credentials", _("Credentials in logs"), _("No credentials were recognised in the logs."), needs_admin=True
    ),
    Section(
        "old-database",
        _("Old copies of the database"),
        cure="delete-old-databases",
        cure_label=_("Delete permanently…"),
        needs_admin=True,
    ),
    Section(
        "orphaned-projection", _("Orphaned cache records"), _("DSH’s cache holds nothing of sessions that are gone.")
    ),
    Section("plugin-data", _("Other plugins’ data for sessions that are gone")),
]


def find(examination: Examination) -> Iterator[Finding]:
    yield from _credentials()
    yield from _old_databases()
    if (known := examination.known_ids) is None:
        examination.undecided.add("orphaned-projection")
        return
    yield from _orphaned_records(examination, known)
    message = gettext("Another plugin still keeps data for a session that is gone. Delete it there, or by hand.")
    for leftover in plugin_data(examination.home, known):
        remark = f"{leftover.name} ({size(leftover.size)})"
        yield Finding("plugin-data", "info", message, path=leftover.paths[0], remark=remark)


def _credentials() -> Iterator[Finding]:
    names = {
        "api-key": gettext("API key"),
        "token": gettext("access token"),
        "password": gettext("password"),
        "url-password": gettext("password in a URL"),
        "private-key": gettext("private key"),
    }
    message = gettext("The log holds credentials. Replace any that are still valid.")
    for session in Session.objects.filter(credentials__isnull=False).order_by("-updated_at"):
        counts = session.credentials or {}
        kinds = ", ".join(f"{names.get(kind, kind)} × {count}" for kind, count in sorted(counts.items()))
        address = f"{reverse('redact')}?{urlencode({'session': session.reference, 'detected': 1})}"
        buttons = [Action(label=gettext("Redact…"), url=address), review(session)]
        yield Finding(
            "credentials", "warning", message, session, details={"kinds": counts}, actions=buttons, remark=kinds
        )


def _old_databases() -> Iterator[Finding]:
    template = gettext("%(path)s is a copy of a corrupt database. It may hold the text of sessions purged since.")
    for path in find_old_databases():
        yield Finding("old-database", "warning", template % {"path": path}, path=str(path))


def _orphaned_records(examination: Examination, known: set[str]) -> Iterator[Finding]:
    message = gettext(
        "DSH’s cache has a record of a session that has no log. It may quote the conversation, and can be deleted."
    )
    button = Action(label=gettext("Review leftovers"), url=reverse("leftovers"))
    for record in orphaned_records(known):
        has_own_file = record.file != str(examination.home.shared_projection_file)
        actions = [button] if has_own_file else []
        yield Finding(
            "orphaned-projection", "info", message, session_id=record.session_id, path=record.file, actions=actions
        )
