"""The buttons of the Recording card in Settings, and of the offer beside changes that were not recorded."""

import json
from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_local
from sessions_app.dsh.recordings.settings import is_home_folder, read_settings
from sessions_app.homes import within
from sessions_app.interface.pages import asked_home
from sessions_app.lib.forms import Flag, InputForm
from sessions_app.models import Session

from .actions import lacks_bridge, set_recording


class RecordingForm(InputForm):
    enabled = Flag()
    workspace = forms.CharField(empty_value=None)
    quota_megabytes = forms.IntegerField(label=_("Quota in MB"))
    expiry_days = forms.IntegerField(label=_("Days to keep"))


@require_POST
def settings(request: HttpRequest) -> HttpResponse:
    asked = RecordingForm(request.POST).checked()
    status = set_recording(actor_of(request), asked_home(request), **asked)
    messages.success(request, gettext("The limits are saved.") if asked["enabled"] is None else status["summary"])
    return HttpResponseClientRefresh()


@dataclass(frozen=True)
class RecordingOffer:
    needs_bridge: bool
    address: str
    fields: str  # as JSON


def recording_offer(session: Session) -> RecordingOffer | None:
    """None where the next commands will be recorded already, or never can be."""
    home = session.home
    if home.read_only or not is_local(session.cwd) or is_home_folder(home, session.cwd):
        return None
    if lacks_bridge(home):
        return RecordingOffer(True, reverse("live-bridge"), json.dumps({"home": home.name, "installed": 1}))
    fields = json.dumps({"home": home.name, "enabled": 1, "workspace": session.cwd})
    return (
        None
        if read_settings(home).covers(session.cwd)
        else RecordingOffer(False, reverse("recording-settings"), fields)
    )


def recordable_folders(home: Home) -> list[tuple[str, str]]:
    with within(home):
        return [(path, name) for path, name in folder_choices() if is_local(path)]
