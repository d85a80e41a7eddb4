"""What the clean-up's pages are sent."""

from django import forms

from sessions_app.lib.forms import Flag, InputForm, Texts
from trash_app.trash.forms import ConfirmedForm

from .rules import Rules


class RulesForm(InputForm):
    older_than = forms.CharField()
    larger_than = forms.CharField()
    workspace = forms.CharField(strip=False)
    archived = Flag(initial=False)
    blank = Flag(initial=False)
    empty_forks = Flag(initial=False)
    orphans = Flag(initial=False)

    def rules(self) -> Rules:
        return Rules(**self.checked())


class TicksForm(InputForm):
    """The address holds the unticked sessions. A page sends its rows as well, and which of them are ticked."""

    keep = Texts()
    shown = Texts()
    ticked = Texts()

    def unticked(self) -> list[str]:
        sent = self.checked()
        return sorted({*sent["keep"], *sent["shown"]} - set(sent["ticked"]))


class PreviewedForm(ConfirmedForm):
    fingerprint = forms.CharField()
