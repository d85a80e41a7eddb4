"""Script, formulas and terminal escapes in every field that a log controls stay text everywhere."""

import csv
import io
import json
import os
import re
import sys

import pytest
from django.contrib.admin.utils import quote
from django.urls import reverse
from markdown_it import MarkdownIt

from dshadmin.demo.log import Log, blocks
from sessions_app.dsh.home.layout import escape
from sessions_app.meaning import controls, work
from sessions_app.models import Session, SessionFile, Workspace
from tests.support.commands import run_here
from tests.support.embedding import write_model
from tests.support.every_command import OTHER_COMMANDS, command_lines
from tests.support.every_request import api_requests, get, page_requests, post
from tests.support.furnished_home import FurnishedHome
from tests.support.hostile import CONTROLS, NASTY, NASTY_ID, is_markup, is_shown
from tests.support.mirror import sync
from tests.support.surface import command_names
from trash_app.models import AuditRow, TrashEntry

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows cannot name a file so")


def add_nasty_turn(log, home):
    log.model = NASTY
    upload = {"type": "image", "attachment": {"attachmentId": "sha256:" + "a" * 64, "name": NASTY}}
    log.prompt(f"kiwi {NASTY}", upload).title(NASTY).inject(NASTY, NASTY).write(f"{NASTY}.txt", NASTY, NASTY)
    log.shell(NASTY, NASTY, 1).call(NASTY, {NASTY: NASTY}, NASTY, failed=True).call("skill", {"name": NASTY}, NASTY)
    log.call(f"mcp__{NASTY}__{NASTY}", {}, NASTY).shell("x", f"[killed by signal: {NASTY.replace('[', '')}]")
    question = {
        "id": NASTY,
        "question": NASTY,
        "header": NASTY,
        "options": [{"label": NASTY, "description": NASTY}],
    }
    answers = json.dumps({"answers": [{"id": NASTY, "selected": [NASTY], "custom": NASTY}]})
    log.call("ask_user_question", {"questions": [question]}, answers).call("exit_plan_mode", {"plan": NASTY}, NASTY)
    log.call("todo_write", {"todos": [{"content": NASTY, "status": "pending"}]}, NASTY, failed=True)
    log.add("approval/asked", {"id": NASTY, "toolName": NASTY, "reason": NASTY})
    log.add("command/run", {"name": NASTY, "args": NASTY})
    log.add("compaction/summary", {"summary": blocks(NASTY), "model": NASTY})
    log.add("turn/end", {"reason": {"kind": NASTY}})
    log.add("turn/end", {"reason": {"kind": "error", "error": {"message": NASTY, "code": NASTY}}})
    log.subagent(f"{log.id} child", NASTY).prompt(NASTY).reply(NASTY).save(home)
    damaged = log.reply(f"{NASTY}\n```{NASTY}\n{NASTY}\n```").fork(f"{log.id} fork")
    damaged.add("session/title", {"title": {NASTY: 1}})
    damaged.save(home)


@pytest.fixture
def world(home, tmp_path, api, stand_ins):
    world = FurnishedHome(home, tmp_path.resolve() / "projects", NASTY, NASTY_ID, lambda log: add_nasty_turn(log, home))
    api.post("/sessions/tag", sessionIds=[world.session], add=["=<img src=x>"])
    api.post("/sessions/note", sessionId=world.session, text=NASTY)
    return world


# No text of a log or a user reaches these. Any other page must show some, or it would pass without being tried.
WITHOUT_TEXT = {"admin:app_list", "admin:auth_user_changelist", "admin:dshadmin_apitoken_changelist", "admin:records"}
WITHOUT_TEXT |= {"backup-left-out", "live-restart", "meaning-settings", "session-outlook", "set-password", "settings"}
WITHOUT_TEXT |= {"delete-old-databases", "status", "turn-cost"}
# These show text only with search by meaning, as below, or beside a running DSH, as in tests/live/test_hostile_text.py.
WITHOUT_TEXT |= {"session-similar", "live-new-chat", "live-recipient", "live-send"}
# These need a second home or a saved clean-up, and the table of requests reaches only their refusals.
WITHOUT_TEXT |= {"bring", "session-copies", "home-add", "home-remove", "daily-drop"}


def other_views(world):
    """Further states of pages that the common table visits once."""
    key, sessions = escape(world.session), "admin:sessions_app_session_changelist"
    yield from (get("session", view="conversation").at(key=key), get("live-rename").at(key=key))
    yield get("session-message", source=1).at(key=key, position=1)
    yield from (get(sessions, all=1), get(sessions, view="groups"), get("search", q="onerror"), get("search", q=NASTY))
    yield get("admin:trash_app_trashentry_changelist", view="list")
    yield from (get("repair", session=world.broken, cwd=NASTY), get("move-folder", old=NASTY, new=NASTY))
    yield from (post("move-plan", session=world.session, new=new) for new in (world.elsewhere, NASTY))
    yield post("redact-plan", secret="kiwi =")
    for model in (Session, SessionFile, Workspace, TrashEntry, AuditRow):
        for record in model.objects.all():
            yield get(f"admin:{model._meta.app_label}_{model._meta.model_name}_change").at(object_id=quote(record.pk))


def test_the_pages_about_a_copy_in_another_home(home, add_home, pages):
    theirs = add_home("theirs", read_only=True)
    log = Log("twin", "/w").prompt(NASTY).title(NASTY).reply("one")
    log.save(home)
    log.prompt(NASTY).reply("two").save(theirs)
    Log("only", "/w").prompt(NASTY).title(NASTY).reply("one").save(theirs)
    sync()
    copies = pages.get(reverse("session-copies", args=["twin"])).text
    dialog = pages.post(reverse("bring"), {"session": "only"}).text
    assert "theirs" in copies and is_shown(dialog)
    assert not is_markup(copies) and not is_markup(dialog)


def test_every_page(world, pages):
    requests, rendered, with_text = [*other_views(world), *page_requests(world)], set(), set()
    world.keep()
    for request in requests:
        response = request.visit(pages)
        assert response.status_code < 400 or request.lacks, (request, response.getvalue().decode())
        assert not [value for value in response.headers.values() if CONTROLS.search(value)], request
        is_page = response.get("Content-Type", "").startswith("text/html")
        html = response.getvalue().decode() if is_page else ""
        if request.changes:
            html += pages.get("/admin/trash_app/auditrow/").text  # with the notice of what was done
            world.put_back()
        assert not is_markup(html), request
        if html:
            rendered.add(request.name)
        if is_shown(html):
            with_text.add(request.name)
    assert rendered - with_text - WITHOUT_TEXT == set()
    assert "script-src" not in (policy := pages.get("/admin/")["Content-Security-Policy"])
    assert "default-src 'self'" in policy.split("; ")


def test_similar_sessions_and_hits_by_meaning(world, pages, admin, tmp_path):
    controls.turn_on(admin, str(write_model(tmp_path / "model")))
    work.do_what_is_due()
    for request in (get("session-similar").at(key=escape(world.session)), get("search", q=NASTY, mode="meaning")):
        html = request.visit(pages).text
        assert is_shown(html) and not is_markup(html), request


def test_every_route(world, api):
    world.keep()
    for request in api_requests(world):
        response = request.call(api)
        assert response.status_code == (400 if request.lacks else 200), (request, response.getvalue().decode())
        assert not response["Content-Type"].startswith("text/html"), request
        assert not [value for value in response.headers.values() if CONTROLS.search(value)], request
        response.close()
        if request.changes:
            world.put_back()


def test_a_markdown_export_holds_no_html(world, api):
    markdown = api.send("GET", "/session/export", sessionId=world.session).getvalue().decode()
    html = MarkdownIt("commonmark").render(markdown)
    assert is_shown(html) and not is_markup(html)


def test_no_cell_is_a_formula(world, pages):
    for address in ("sessions/list.csv?all=1", "cost/cost.csv"):
        table = pages.get(f"/admin/{address}").content.decode("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
        assert any("1+1" in cell for cell in cells)
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@\t")) or CONTROLS.search(cell)]


def printed(line, is_terminal):
    """All that a command prints, and its refusal."""
    finished = run_here(line, is_terminal)
    assert finished.returncode != 2, f"not a valid command line: {line}"
    return finished.stdout + finished.stderr, finished.stderr if finished.returncode else ""


@pytest.mark.parametrize("is_terminal", [True, False], ids=["terminal", "pipe"])
def test_no_command_steers_the_terminal(world, monkeypatch, is_terminal):
    monkeypatch.setenv("TERM", "dumb")  # so that the progress bar sends no escapes of its own
    lines = command_lines(world)
    assert {line[0] for line in lines} | OTHER_COMMANDS == command_names()
    world.keep()
    before, found = world.state(), []
    for line in lines:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"mango=1+1")))
        output, refusal = printed(line, is_terminal)
        is_exact_patch = line[0] == "changes" and not is_terminal  # or `git apply` would write other bytes
        if not output or (CONTROLS.search(output) and not is_exact_patch):
            found.append(f"{line}: {re.findall(f'.{{0,30}}{CONTROLS.pattern}', output)[:2]}")
        if world.state() != before:
            world.put_back()
        elif "--confirm" in line:
            found.append(f"{line} did nothing: {refusal}")
    assert not found, "\n".join(found)
    for name in ("show", "read", "changes", "rollback", "repair"):
        _, refusal = printed([name, NASTY], is_terminal)
        assert "onerror" in refusal and not CONTROLS.search(refusal), name
