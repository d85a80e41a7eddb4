"""Sessions that only the keep still has, and a keep that is behind."""

from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.sight import sees_all
from trash_app.keep.lost import disappeared
from trash_app.keep.upkeep import lost_rows, troubles_of

from ..findings import Action, Examination, Finding, Section

SECTIONS = [Section("lost-sessions", _("Lost sessions")), Section("keep-behind", _("The keep"), needs_admin=True)]


def find(examination: Examination) -> Iterator[Finding]:
    if lost := sorted(set(lost_rows().values_list("session_id", flat=True))):
        remark = gettext("The keep has a good copy of each.")
        button = Action(label=gettext("Read or recover"), url=reverse("lost"))
        details = {"count": len(lost), "sessionIds": lost}
        yield Finding(
            "lost-sessions", "error", disappeared(len(lost)), details=details, actions=[button], remark=remark
        )
    for trouble in troubles_of(examination.home) if sees_all() else ():
        yield Finding("keep-behind", "warning", trouble.sentence(gettext))
