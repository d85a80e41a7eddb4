from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.http import content_disposition_header
from django.utils.translation import gettext, gettext_noop
from django.views.decorators.http import require_GET

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import session_at
from sessions_app.dsh.home.layout import escape
from sessions_app.dsh.home.paths import base_name
from sessions_app.interface.pages import session_page
from sessions_app.lib.forms import Count, Flag
from sessions_app.lib.refusals import NotFound
from sessions_app.lib.text import one_line
from sessions_app.models import Session

from .diffs import Differ, FileDiff
from .listing import ChangeList, EditedFile
from .patches import SessionPatch
from .recorded import LONG_LOG_BYTES, Recorded
from .turns import ALL_TURNS, Turns, TurnsForm, turns_in
from .unrecorded import gap_sentences, unrecorded_files

_FILES_ON_A_PAGE = 30
_MOST_LINES_UNASKED, _MOST_LINES_ON_A_PAGE, _MOST_LINES_ASKED = 300, 600, 20_000
_MOST_UNRECORDED = 200


class ChangesForm(TurnsForm):
    file = forms.CharField(strip=False)
    reveal = Flag(initial=False)
    whole = Flag(initial=False)
    p = Count(initial=1)


class _Asked:
    """What every request for changes names."""

    def __init__(self, request: HttpRequest, key: str) -> None:
        self.session, self.form = session_at(key), ChangesForm(request.GET).checked()
        self.turns = turns_in(self.form)
        self.differ = Differ(actor_of(request), self.session, self.form["reveal"])

    @property
    def context(self) -> dict[str, Any]:
        choices = f"turn={self.turns.first}&to={self.turns.last or ''}" + "&reveal=1" * self.form["reveal"]
        return {"session": self.session, "chosen": self.turns, "choices": choices, "reveal": self.form["reveal"]}

    def files(self, changes: ChangeList) -> list[EditedFile]:
        return [file for file in changes.files(self.turns) if self.form["file"] in ("", file.path)]

    def diff(self, recorded: Recorded, file: EditedFile) -> FileDiff:
        found = recorded.files.get(file.key)
        return self.differ.of_file(recorded, found) if found and found.events else FileDiff(file.path, file.name)

    def patch(self, recorded: Recorded) -> SessionPatch:
        files = (file for file in recorded.changed if self.form["file"] in ("", self.differ.mask(file.path)))
        return SessionPatch(recorded, self.differ, files)

    def not_listed(self) -> NotFound:
        return NotFound(gettext_noop("This session does not list %(path)s."), path=self.form["file"])


def _shown(diff: FileDiff, most_lines: int, is_asked_for: bool = False) -> dict[str, Any]:
    is_shown = is_asked_for or diff.length <= most_lines
    return {"diff": diff, "rows": diff.html(most_lines) if is_shown else "", "is_cut": diff.length > most_lines}


@require_GET
def changes(request: HttpRequest, key: str) -> HttpResponse:
    asked = _Asked(request, key)
    listed = ChangeList(asked.session)
    page = Paginator(asked.files(listed), _FILES_ON_A_PAGE).get_page(asked.form["p"])
    context = asked.context | {"page": page, "only": asked.form["file"], **_turn_menu(listed, asked.turns)}
    context["files"] = files = [
        {"file": file, "rolled_back_at": listed.rollback_time(file), "is_all_back": listed.is_all_rolled_back(file)}
        for file in page
    ]
    # Long logs are read only once the page is there.
    if sum(member.log_size for member in listed.members.values()) <= LONG_LOG_BYTES:
        recorded, room = Recorded(asked.session, asked.turns), _MOST_LINES_ON_A_PAGE
        for row, file in zip(files, page, strict=True):
            diff = asked.diff(recorded, file)
            if room > 0 or diff.length > _MOST_LINES_UNASKED:
                row |= _shown(diff, _MOST_LINES_UNASKED)
                room -= diff.length if row["rows"] else 0
            context["has_masks"] = context.get("has_masks") or diff.is_masked
        context |= _unrecorded(asked, recorded) | _left_out(asked, recorded)
    del context["session"]
    return session_page(request, asked.session, "changes", "changes/page.html", **context)


def _turn_menu(listed: ChangeList, chosen: Turns) -> dict[str, Any]:
    """The turns that changed a file."""

    def options(label: str, turns: set[int], selected: int | None) -> str:
        rows = ((turn, "selected" * (turn == selected), label % {"turn": turn}) for turn in sorted(turns))
        return format_html_join("", '<option value="{}" {}>{}</option>', rows)

    turns = {*listed.by_turn, chosen.first, chosen.last or 0} - {0}
    return {
        "turns": listed.by_turn or chosen != ALL_TURNS,
        "first_options": options(gettext("From turn %(turn)s"), turns - {1}, chosen.first),
        "last_options": options(
            gettext("To turn %(turn)s"), {turn for turn in turns if turn >= chosen.first}, chosen.last
        ),
    }


@require_GET
def diff(request: HttpRequest, key: str) -> HttpResponse:
    asked = _Asked(request, key)
    if not (files := asked.files(ChangeList(asked.session))):
        raise asked.not_listed()
    found, is_whole = asked.diff(Recorded(asked.session, asked.turns), files[0]), asked.form["whole"]
    row = {"file": files[0], **_shown(found, _MOST_LINES_ASKED if is_whole else _MOST_LINES_UNASKED, is_whole)}
    return render(request, "changes/diff.html", asked.context | {"row": row})


@require_GET
def unrecorded(request: HttpRequest, key: str) -> HttpResponse:
    asked = _Asked(request, key)
    context = asked.context | _unrecorded(asked, Recorded(asked.session, asked.turns))
    return render(request, "changes/unrecorded.html", context)


def _unrecorded(asked: _Asked, recorded: Recorded) -> dict[str, Any]:
    mask = asked.differ.mask
    files = [file for file in unrecorded_files(recorded).values() if asked.form["file"] in ("", mask(file.path))]
    rows = [
        {
            "path": mask(file.path),
            "name": mask(file.name),
            "read_at": file.earlier and file.earlier.at,
            "command": asked.differ.command(file.commands[0][1]),
            "more": len(file.commands) - 1,
        }
        for file in files[:_MOST_UNRECORDED]
    ]
    gaps = [] if asked.form["file"] else gap_sentences(recorded, asked.differ.command)[:_MOST_UNRECORDED]
    return {"gaps": gaps, "unrecorded": rows, "unrecorded_more": len(files) - len(rows), "is_read": True}


@require_GET
def patch(request: HttpRequest, key: str) -> HttpResponse:
    asked = _Asked(request, key)
    return _download(asked.patch(Recorded(asked.session, asked.turns)).text, f"{_file_name(asked.session)}.patch")


@require_GET
def left_out(request: HttpRequest, key: str) -> HttpResponse:
    asked = _Asked(request, key)
    context = asked.context | _left_out(asked, Recorded(asked.session, asked.turns))
    return render(request, "changes/left_out.html", context | {"only": asked.form["file"]})


def _left_out(asked: _Asked, recorded: Recorded) -> dict[str, Any]:
    files = asked.patch(recorded).left_out
    return {"left_out": files, "has_masked_files": any(file.is_masked for file in files)}


@require_GET
def earlier_text(request: HttpRequest, key: str) -> HttpResponse:
    asked = _Asked(request, key)
    for file in unrecorded_files(Recorded(asked.session, asked.turns)).values():
        if file.earlier and (path := asked.differ.mask(file.path)) == asked.form["file"]:
            name, moment = PurePosixPath(one_line(base_name(path))), timezone.localtime(file.earlier.at)
            return _download(asked.differ.mask(file.earlier.text), f"{name.stem}.{moment:%Y-%m-%d-%H%M%S}{name.suffix}")
    raise asked.not_listed()


def _file_name(session: Session) -> str:
    return escape(session.session_id)[:100]


def _download(text: str, name: str) -> HttpResponse:
    disposition = str(content_disposition_header(True, name))
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers={"Content-Disposition": disposition})
