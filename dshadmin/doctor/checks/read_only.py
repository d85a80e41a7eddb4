"""All that is asked of a read-only home: which of its logs the sync could not read in full."""

from collections.abc import Iterator

from sessions_app.lib.text import join_sentences
from sessions_app.models import Session

from ..findings import Examination, Finding


def find(examination: Examination) -> Iterator[Finding]:
    for session in Session.objects.filter(problems__isnull=False).order_by("-updated_at"):
        yield Finding(
            "damaged-log", "warning", join_sentences(session.problem_sentences), session, path=session.log_path
        )
