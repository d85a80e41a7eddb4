"""What the trash's pages are sent."""

from django import forms

from sessions_app.lib.forms import InputForm


class ConfirmedForm(InputForm):
    # It can end in a session id, which may itself end in a space.
    confirm = forms.CharField(strip=False)
