"""What outlives the session that it belonged to."""

from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from trash_app.cleanup.leftovers.records import orphaned_records

from ..findings import Action, Examination, Finding, Kind

KINDS = [
    Kind("orphaned-projection", _("Orphaned cache records"), _("DSH’s cache holds nothing of sessions that are gone."))
]


def find(examination: Examination) -> Iterator[Finding]:
    if (records := orphaned_records(examination.home)) is None:
        examination.undecided.add("orphaned-projection")
        return
    message = gettext(
        "DSH’s cache has a record of a session that has no log. It may quote the conversation, and can be deleted."
    )
    review = Action(label=gettext("Review leftovers"), url=reverse("leftovers"))
    for record in records:
        has_own_file = record.file != str(examination.home.shared_projection_file)
        actions = [review] if has_own_file else []
        yield Finding(
            "orphaned-projection", "info", message, session_id=record.session_id, path=record.file, actions=actions
        )
