from django import template

from sessions_app.meaning.queries import is_available
from sessions_app.meaning.views import card_context

register = template.Library()
register.simple_tag(is_available, name="meaning_is_available")


@register.inclusion_tag("meaning/settings.html", takes_context=True)
def meaning_settings(context: template.Context) -> dict[str, object]:
    return {"actor": context["actor"], **card_context()}
