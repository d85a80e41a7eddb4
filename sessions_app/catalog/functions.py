"""SQL functions for text and days as people read them. SQLite's own know only ASCII's letter case, and no zones."""

import re
import unicodedata
from typing import Any

from django.db.models import TextField, Transform
from django.utils import timezone

from sessions_app.dsh.home.paths import base_name
from sessions_app.lib.text import fold
from sessions_app.lib.times import day_in

_ACCENTS = re.compile("[\u0300-\u036f]")


def plain(text: str) -> str:
    """Without differences of case, width, accents or the direction of slashes."""
    folded = fold(text).replace("\\", "/")
    if folded.isascii():
        return folded
    # The Turkish dotless i has the same capital as the ordinary one.
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", folded)).replace("\u0131", "i")
    return unicodedata.normalize("NFC", bare)


@TextField.register_lookup
class Plain(Transform):
    """Use it as `title__plain__contains=plain(word)`, or to sort."""

    function = lookup_name = "plain"
    output_field = TextField()


class BaseName(Transform):
    function = "base_name"
    output_field = TextField()


def local_day(seconds: int) -> int:
    return day_in(timezone.get_default_timezone(), seconds).toordinal()


def add_functions(connection: Any, **signal: Any) -> None:
    connection.connection.create_function("local_day", 1, local_day)
    for function in (plain, base_name):
        connection.connection.create_function(
            function.__name__, 1, lambda text, apply=function: text and apply(text), deterministic=True
        )
