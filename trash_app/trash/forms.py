"""What the trash's pages are sent."""

from django import forms

from sessions_app.lib.forms import InputForm, Texts


class ConfirmedForm(InputForm):
    # It can end in a session id, which may itself end in a space.
    confirm = forms.CharField(strip=False)


class EntriesForm(ConfirmedForm):
    """Rows by id, one session's group, the entry that holds a trashed session, or all that a filter matches."""

    entry = Texts()
    session = forms.CharField(strip=False)
    holding = forms.CharField(strip=False)
    matching = forms.CharField()
    include_attachments = forms.BooleanField()
    leave = forms.BooleanField()
