import base64
from collections.abc import Iterator
from pathlib import Path

from django.contrib.staticfiles import finders
from django.utils.safestring import mark_safe

from sessions_app.lib.text import printable_bytes
from sessions_app.models import Session
from sessions_app.transcript.images import attached_image
from sessions_app.transcript.items import Item
from sessions_app.transcript.pages import every_item
from sessions_app.transcript.rendering import Setting, document_html, runs_html
from sessions_app.transcript.runs import runs_of

from .facts import facts, title_of

_STYLESHEETS = ("dshadmin/theme.css", "transcript/transcript.css")
# Stands for the messages, which are written a portion at a time.
_MESSAGES = "<!-- messages -->"


def write(session: Session, raw: bool) -> Iterator[bytes]:
    """One page with its styles and images inside, and no script."""
    styles = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in _STYLESHEETS)
    heading = {"title": title_of(session, raw), "facts": facts(session, raw), "styles": mark_safe(styles)}
    opening, closing = document_html(**heading, messages=mark_safe(_MESSAGES)).lstrip().split(_MESSAGES)
    yield printable_bytes(opening)
    yield from (printable_bytes(_html(items)) for items in every_item(session, raw))
    yield closing.encode()


def _html(items: list[Item]) -> str:
    for item in items:
        holder = item.result or item
        if holder.images:
            holder.embedded = tuple(_embedded_images(holder))
    return runs_html(runs_of(items), Setting())


def _embedded_images(item: Item) -> Iterator[tuple[str, str]]:
    for index, name in item.images:
        if image := attached_image(item.detail, index):
            data = base64.b64encode(image.path.read_bytes()).decode()
            yield f"data:{image.media_type};base64,{data}", name
