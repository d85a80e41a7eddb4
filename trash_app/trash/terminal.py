"""The trash, laid out for a person at a terminal."""

from collections.abc import Iterable, Iterator

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.homes import has_several_homes
from sessions_app.interface.tables import Column, table
from sessions_app.lib.figures import size, when
from trash_app.models import TrashEntry


def add_purge_options(parser: CommandParser, scope: str) -> None:
    text = f"{scope}: also erase the attachments that nothing else names"
    parser.add_argument("--include-attachments", action="store_true", help=text)
    text = f"{scope}: also erase the earlier versions and older logs of the same sessions"
    parser.add_argument("--include-copies", action="store_true", help=text)


def entry_table(entries: Iterable[TrashEntry]) -> Iterator[str]:
    """Ids are whole, since restoring or purging one entry is confirmed by its id."""
    columns = [
        Column(gettext("Id")),
        Column(gettext("Trashed")),
        Column(gettext("Name"), is_text=True),
        Column(gettext("Size"), is_figure=True, is_optional=True),
        Column(gettext("Kind"), is_optional=True),
    ]
    rows = [(e.pk, when(e.trashed_at), e, size(e.size), e.kind_label, e.home.name) for e in entries]
    columns += [Column(gettext("Home"))] if has_several_homes() else []
    return table(columns, [row[: len(columns)] for row in rows])
