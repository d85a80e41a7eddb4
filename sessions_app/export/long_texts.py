"""Write a transcript with its long messages a piece at a time, so that none is ever a string as a whole."""

from collections.abc import Callable, Iterable, Iterator
from uuid import uuid4

from sessions_app.lib.text import printable_bytes
from sessions_app.models import Session
from sessions_app.transcript.items import Item
from sessions_app.transcript.pages import every_item

# It is never written, so no log can hold it.
STAND_IN = uuid4().hex


def transcript(
    session: Session, raw: bool, show: Callable[[list[Item]], str], show_long: Callable[[Item], Iterable[str]]
) -> Iterator[bytes]:
    """`show` lays out some items, with STAND_IN for each long text. `show_long` gives what takes its place."""
    for items in every_item(session, raw):
        long_items = [part for item in items for part in (item, item.result) if part and part.long_text]
        for item in long_items:
            item.stand_in = STAND_IN
        shown = show(items)
        first, *others = shown.split(STAND_IN) if long_items else [shown]
        yield printable_bytes(first)
        for item, following in zip(long_items, others, strict=True):
            yield from map(printable_bytes, show_long(item))
            yield printable_bytes(following)
