from typing import Any

from django import template
from django.template.loader import get_template
from django.utils.safestring import SafeString

from sessions_app.transcript.message_html import Setting, runs_html
from sessions_app.transcript.pages import ItemRun
from sessions_app.transcript.stored import Entry

register = template.Library()


@register.simple_tag(takes_context=True)
def show_runs(context: template.Context, runs: list[ItemRun]) -> SafeString:
    """Other features add to the head of each turn, with the page's own context."""
    head: Any = get_template("transcript/turn_head.html")

    def turn_head(opener: Entry) -> str:
        with context.push(opener=opener):
            return str(head.template.render(context))

    return runs_html(runs, Setting(context["address"], context["choices"], context["target"], turn_head=turn_head))
