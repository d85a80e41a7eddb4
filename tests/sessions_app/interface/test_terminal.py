"""The commands as a person meets them, on a real pseudo-terminal, and as a script does."""

import json
import time
import unicodedata

import pytest

from dshadmin.demo.log import Log
from sessions_app.catalog.lookup import completed, shortened
from tests.support.mirror import sync

pytestmark = pytest.mark.slow

FIRST, SECOND, OLD = "session-aaaa1111-0001", "session-aaaa1111-0002", "session-bbbb2222-0001"
HOSTILE = "\x1b[2J\x1b]0;owned\x07\x9b31m\u202e[bold]"
KEY = "sk-" + "a1b2c3d4" * 4


@pytest.fixture(autouse=True)
def sessions(home, project):
    for name, days, title in ((FIRST, 1, "修复登录页面" * 4), (SECOND, 2, f"Odd {HOSTILE}"), (OLD, 90, "Old one")):
        log = Log(name, project, int((time.time() - days * 86_400) * 1000))
        log.prompt(f"use {KEY}\n── Assistant {HOSTILE}").shell("false", exit_code=1).reply("all done")
        log.title(title).save(home)
    sync()


def width(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def is_harmless(output):
    return not set(output) & set("\x1b\x07\x9b\u202e\r")


@pytest.mark.parametrize("language", ["en_GB.UTF-8", "zh_CN.UTF-8"])
def test_the_list_is_an_aligned_table_that_fits(run, language):
    output = run.on_terminal("list", columns=90, LC_ALL=language)
    lines = output.splitlines()
    assert len(lines) == 4
    assert {width(line) for line in lines} == {89}
    assert "修复登录" in lines[1]
    assert "…" in lines[1]
    assert is_harmless(output)
    assert [completed(line.split()[0], [FIRST, SECOND, OLD]) for line in lines[1:]] == [FIRST, SECOND, OLD]


def test_piped_or_with_json_the_list_is_json_and_takes_filters(run, api):
    def listed(*options):
        return [json.loads(line)["sessionId"] for line in run("list", *options).stdout.splitlines()]

    assert list(map(json.loads, run.on_terminal("list", "--json").splitlines())) == api.get("/sessions")["sessions"]
    assert listed("--after", "30d", "--workspace", "APP", "--no-archived") == [FIRST, SECOND]
    assert listed("o", "--sort", "title", "--limit", "2", "--days", "-30") == [OLD]
    assert listed("-n", "1") == [FIRST]


def test_show_and_the_trash_are_laid_out_for_a_person(run, api):
    sheet = run.on_terminal("show", SECOND)
    assert f"Id             {SECOND}" in sheet
    api.post("/sessions/delete", sessionId=SECOND, confirm=f"DELETE SESSION {SECOND}")
    trash = run.on_terminal("trash", "list")
    assert trash.splitlines()[1].split()[0] == api.get("/trash")["entries"][0]["id"]
    assert is_harmless(sheet + trash)


def test_read_shows_the_conversation_masked_and_harmless(run):
    output = run.on_terminal("read", "bbbb")
    assert [line.split(" · ")[0] for line in output.splitlines() if line.startswith("──")] == [
        "── User",
        "── Assistant",
    ]
    assert "· bash false (Failed)" in output
    assert "  all done" in output
    assert KEY not in output
    assert is_harmless(output)


def test_a_prefix_must_be_unique_among_the_sessions_on_disk(run, home, project):
    assert json.loads(run("show", "session-b").stdout)["sessionId"] == OLD
    Log("session-b2", project).prompt("x").save(home)
    assert f"session-b2, {OLD}" in run("export", "session-b", status=1).stderr


def test_an_id_that_the_confirmation_names_must_be_whole(run, home):
    assert OLD in run("trash", "put", "session-b", "--confirm", "DELETE SESSION session-b", status=1).stderr
    run("trash", "put", "session-b", FIRST, "--confirm", "DELETE 2 SESSIONS")
    assert [path.name for path in home.sessions.glob("*/*")] == [SECOND]


def test_the_id_of_a_trashed_session_is_not_the_beginning_of_another(run, api, home, project):
    Log(f"{OLD}0", project).prompt("x").save(home)
    api.post("/sessions/delete", sessionId=OLD, confirm=f"DELETE SESSION {OLD}")
    assert "There is no session" in run("show", OLD, status=1).stderr


def test_every_shortened_id_completes_to_itself():
    ids = ["a", "abcdefghij", "abcdefghijk", "session-abcdefghiz-1", "session-12345678-1", "12345678-22", "session-"]
    assert [completed(short, ids) for short in shortened(ids).values()] == ids


def test_the_list_does_not_wait_for_libraries_that_it_does_not_use(run):
    imports = run.apart("list", PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "django" in loaded and not loaded & {"rapidfuzz", "pydantic", "jinja2", "markdown_it", "numpy"}
