"""One session as a file, or several as a ZIP."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from django.http import FileResponse
from django.utils import timezone
from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.home.layout import escape
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from sessions_app.transcript.pages import require_readable

from . import as_json
from .documents import write_html, write_markdown
from .spool import spooled, write_within_limit


class Format(NamedTuple):
    write: Callable[[Session, bool], Iterator[bytes]]
    media_type: str


FORMATS = {
    "md": Format(write_markdown, "text/markdown"),
    "json": Format(as_json.write, "application/json"),
    "html": Format(write_html, "text/html"),
}


@dataclass
class Export:
    file: IO[bytes]
    name: str
    content_type: str

    def response(self) -> FileResponse:
        return FileResponse(self.file, as_attachment=True, filename=self.name, content_type=self.content_type)


def export_session(actor: Actor, session: Session, format_name: str, raw: bool) -> Export:
    chosen = _format(actor, format_name, raw)
    require_readable(session)
    file = spooled(lambda target: write_within_limit(chosen.write(session, raw), target))
    return Export(file, _file_name(session, format_name), f"{chosen.media_type}; charset=utf-8")


def export_zip(actor: Actor, sessions: list[Session], format_name: str, raw: bool) -> Export:
    """A damaged log does not spoil the rest: its file holds what could be read, and says what could not."""
    chosen = _format(actor, format_name, raw)

    def fill(target: IO[bytes]) -> None:
        written = 0
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for number, session in enumerate(sessions, 1):
                name = f"{number:0{len(str(len(sessions)))}} {_file_name(session, format_name)}"
                with archive.open(name, "w", force_zip64=True) as member:
                    written = write_within_limit(chosen.write(session, raw), member, written)

    return Export(spooled(fill), f"dsh-sessions-{timezone.localdate()}.zip", "application/zip")


def _format(actor: Actor, name: str, raw: bool) -> Format:
    if raw:
        require(actor, Role.OPERATOR)
    if name not in FORMATS:
        raise Refusal(gettext_noop("The format must be md, json or html."))
    return FORMATS[name]


def _file_name(session: Session, extension: str) -> str:
    """Safe on every system, and starting with a date, so never a reserved name."""
    words = re.sub(r"\W+", "-", session.label or session.title).strip("-")[:50] or escape(session.session_id)[:50]
    return f"{timezone.localdate(session.created_at)}-{words}.{extension}"
