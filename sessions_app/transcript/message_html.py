"""Messages as HTML, for pages and exports alike.

Their templates, in `transcript/messages`, are Jinja's. A page has hundreds of messages and an export tens of
thousands, for which Django's engine takes six times as long.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language, gettext
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sessions_app.lib.figures import when

from .items import TranscriptItem
from .pages import ItemRun
from .stored import Entry


@dataclass(frozen=True)
class Setting:
    """Where messages are shown. Without an address they stand alone, and link to nothing."""

    address: str = ""
    choices: str = ""  # ends every address that continues this reading
    target: int = 0  # the position to show unfolded
    as_source: bool = False
    turn_head: Callable[[Entry], str] | None = None


def runs_html(runs: list[ItemRun], setting: Setting) -> SafeString:
    return mark_safe(_macros("runs.html", get_language()).show_runs(runs, setting))


def item_html(item: TranscriptItem, setting: Setting) -> SafeString:
    return mark_safe(_macros("items.html", get_language()).show_items([item], setting, dividers=False))


def document_html(**parts: Any) -> str:
    """The page around the messages of an export."""
    language = get_language()
    return str(_macros("document.html", language).document(language, **parts))


@cache
def _macros(name: str, language: str) -> Any:
    return _environment(language).get_template(f"transcript/messages/{name}").module


@cache
def _environment(language: str) -> Environment:
    """One for each language, so that each can remember its translations."""
    folders: Any = settings.TEMPLATES[0]["DIRS"]
    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(_=cache(gettext), when=when, url=lambda name, *parts: reverse(name, args=parts))
    return environment
