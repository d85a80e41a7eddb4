"""What pages, routes and commands may ask of cost."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.dates import Period
from sessions_app.lib.forms import Count, Flag, InputForm
from sessions_app.lib.money import Currency
from sessions_app.lib.text import fold
from sessions_app.models import Preferences

from .prices.price_list import plain_name
from .prices.rates import REQUEST_SIZES
from .report import Report

_DEAREST_PRICE = 1_000_000
_CURRENCY_NAMES = {"$": Currency.USD, "美元": Currency.USD} | dict.fromkeys(["¥", "RMB", "元", "人民币"], Currency.CNY)


class CurrencyField(forms.ChoiceField):
    def __init__(self) -> None:
        choices = [(currency.value, currency.value) for currency in Currency]
        messages = {"invalid_choice": _("Choose USD or CNY, not %(value)s.")}
        super().__init__(label=_("Currency"), choices=choices, error_messages=messages)

    def to_python(self, value: Any) -> str:
        name = fold(str(value or "")).strip().upper()
        return str(_CURRENCY_NAMES.get(name, name))


class PriceField(forms.FloatField):
    def __init__(self, label: Any) -> None:
        messages = {"invalid": _("Write a number such as 1.5, with no comma, sign or unit.")}
        super().__init__(label=label, min_value=0, max_value=_DEAREST_PRICE, error_messages=messages)

    def to_python(self, value: Any) -> Any:
        # A Chinese keyboard may give full-width digits.
        return super().to_python(fold(value).strip() if isinstance(value, str) else value)


class NameField(forms.CharField):
    def __init__(self, label: Any) -> None:
        super().__init__(label=label, max_length=200)

    def to_python(self, value: Any) -> str:
        return plain_name(super().to_python(value) or "")


class RequestSizeField(forms.TypedChoiceField):
    def __init__(self) -> None:
        choices = [(size, str(size)) for size in REQUEST_SIZES]
        super().__init__(label=_("For requests"), choices=choices, coerce=int, initial=0)

    def validate(self, value: Any) -> None:
        if value and not self.valid_value(value):
            sizes = ", ".join(map(str, REQUEST_SIZES))
            raise forms.ValidationError(_("Choose one of these sizes: %(sizes)s.") % {"sizes": sizes})


class CurrencyForm(InputForm):
    currency = CurrencyField()

    def chosen_currency(self) -> Currency:
        asked = self.checked()["currency"]
        return Currency(asked) if asked else Preferences.shown_currency()


class ReportForm(CurrencyForm):
    after = forms.CharField()
    before = forms.CharField()

    def report(self) -> Report:
        asked = self.checked()
        return Report(Period.parse(asked["after"], asked["before"]), self.chosen_currency())


class PriceForm(CurrencyForm):
    price_id = Count()
    provider = NameField(_("Provider"))
    model = NameField(_("Model"))
    start = forms.CharField()
    over_tokens = RequestSizeField()
    input = PriceField(_("Uncached input"))
    cache_read = PriceField(_("Cached input"))
    cache_write = PriceField(_("Cache write"))
    output = PriceField(_("Output"))
    half_off_peak = Flag(initial=False)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for name in ("model", "input", "output"):
            self.fields[name].required = True


class PriceSettingsForm(CurrencyForm):
    edit = Count()


class FlatRateForm(InputForm):
    provider = NameField(_("Provider"))
    flat_rate = Flag(initial=True)
    start = forms.CharField()
    end = forms.CharField()

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["provider"].required = True
