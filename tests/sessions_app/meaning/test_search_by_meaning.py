import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from dshadmin.stores import mirror
from sessions_app.meaning import work
from tests.support.clients import ROOT
from tests.support.embedding import need_libraries
from tests.support.mirror import sync


def found(api, query, **filters):
    reply = api.post("search", query=query, mode="meaning", filters=filters)
    return [group["sessionId"] for group in reply["results"]]


def similar(api, session_id):
    return [session["sessionId"] for session in api.get("session/similar", sessionId=session_id)["sessions"]]


def add(home, *logs):
    for log in logs:
        log.save(home)
    sync()


def test_while_it_is_off_it_says_how_to_turn_it_on(logs, api, tiny_model):
    assert "index meaning" in api.send("POST", "search", query="cat", mode="meaning").json()["error"]
    assert api.refused("GET", "session/similar", sessionId="pets") == "unsupported"


def test_other_words_and_another_language_find_a_prompt_a_reply_and_a_title(embedded, api):
    assert found(api, "顾客被重复扣款") == found(api, "buyers billed double") == ["billing"]
    assert found(api, "drive crammed") == ["storage"]
    reply = api.post("search", query="kitten naps", mode="meaning")
    assert [(hit["source"], hit["snippet"]) for hit in reply["hits"]] == [("title", "My cat sleeps")]
    assert reply["widened"] == ["meaning"]
    assert found(api, "drizzle") == found(api, "") == found(api, "-cat") == found(api, "\0") == []


def test_word_hits_are_merged_in_and_exact_ones_come_first(home, project, embedded, api):
    add(home, Log("shell", project).prompt("Look").shell("df", "drive crammed").reply("Done."))
    assert found(api, "drive crammed") == ["shell", "storage"]
    assert api.post("search", query="disk full", mode="meaning")["total"] == 1


def test_a_word_with_many_hits_has_none_listed_twice(home, project, embedded, api, monkeypatch):
    monkeypatch.setattr("sessions_app.search.forgiving._MOST_REGROUPED", 2)
    monkeypatch.setattr("sessions_app.search.forgiving._FEW_HITS", 2)
    add(home, *(Log(f"s{number}", project).prompt("A cat").reply("OK") for number in range(4)))
    reply = api.post("search", query="cat", mode="meaning")
    assert reply["total"] == len({hit["id"] for hit in reply["hits"]}) == 5


def test_a_hit_in_a_long_reply_shows_the_passage_that_is_close(home, project, embedded, api):
    add(home, Log("long", project).prompt("Go").reply("Nothing of note here. " * 100 + "Expect **rain**."))
    [hit] = api.post("search", query="drizzle", mode="meaning")["hits"]
    assert hit["snippet"].startswith("…") and "@" in hit["id"]
    assert "Expect **rain**" in api.post("excerpt", selections=[{"sessionId": "long", "hitIds": [hit["id"]]}])["text"]


def test_scopes_and_unwanted_words_hold(project, embedded, api):
    query = "buyers billed, drive crammed"
    assert set(found(api, query)) == {"billing", "storage"}
    for filters in (
        {"projectPath": str(project / "ops")},
        {"source": "assistant"},
        {"after": 1_790_500_000_000},
        {"sessions": "storage"},
        {"excludeSessions": "billing"},
    ):
        assert found(api, query, **filters) == ["storage"], filters
    assert found(api, f"{query} -twice") == ["storage"]


def test_what_is_trashed_or_excluded_is_neither_found_nor_similar(home, project, embedded, api):
    add(home, Log("again", project).prompt("Buyers billed double").reply("Charged twice."))
    assert similar(api, "again") == ["billing"]
    api.post("sessions/delete", sessionId="billing", confirm="DELETE SESSION billing")
    assert (found(api, "客扣"), similar(api, "again")) == (["again"], [])
    [entry] = api.get("trash")["entries"]
    api.post("trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")
    assert similar(api, "again") == ["billing"]
    api.post("exclude", sessionId="billing")
    assert (found(api, "客扣"), similar(api, "again"), similar(api, "billing")) == (["again"], [], [])


def test_vectors_that_were_read_before_the_mirror_was_rebuilt_are_not_used_after(home, project, embedded, api):
    assert found(api, "drive crammed") == ["storage"]
    Log("storage", project / "ops", 1_791_000_000_000).prompt("Help").reply("Rain.").save(home)
    mirror.erase()
    sync()
    assert (found(api, "drive crammed"), found(api, "drizzle")) == ([], ["storage"])


def test_it_says_when_some_sessions_are_not_embedded_yet(home, project, embedded, api):
    add(home, Log("weather", project).prompt("Rain?").reply("Yes."))
    with work.turn_if_free():
        reply = api.post("search", query="drizzle", mode="meaning")
    assert (reply["total"], reply["widenedTo"]) == (0, {"unembedded": ["1"]})


def test_the_command_first_embeds_what_is_new(home, project, embedded, run):
    Log("weather", project).prompt("Rain?").reply("Yes.").save(home)
    done = run("search", "drizzle", "--mode", "meaning")
    assert "Rain?" in done.stdout and "close in meaning" in done.stderr


def test_an_agent_searches_by_meaning(home, project, embedded, run):
    from mcp import Client, StdioServerParameters

    add(home, Log("again", project).prompt("Buyers billed double").reply("Charged twice."))
    work.do_what_is_due()

    async def ask():
        command = StdioServerParameters(
            command=sys.executable, args=[str(ROOT / "manage.py"), "mcp"], env=run.environment
        )
        async with Client(command) as client:
            hits = await client.call_tool("search", {"query": "猫睡", "mode": "meaning"})
            close = await client.call_tool("similar_sessions", {"session_id": "again"})
        return hits.structured_content["hits"], close.structured_content["sessions"]

    with ThreadPoolExecutor(1) as thread:
        hits, close = thread.submit(asyncio.run, ask()).result(timeout=60)
    assert [hit["sessionId"] for hit in hits + close] == ["pets", "billing"]


def test_an_admin_turns_it_on_in_settings_and_searches_on_the_page(home, project, logs, tiny_model, visit):
    add(home, Log("again", project).prompt("Buyers").title("<b>Buyers</b> billed double").reply("Charged twice."))
    page = visit("/admin/search/?q=kitten", apart=True)
    page.get_by_role("link", name="Turn on search by meaning").click()
    page.get_by_text("Use a mirror, a folder or another model").click()
    page.get_by_label("Model name").fill(str(tiny_model))
    page.get_by_role("button", name="Get the model and turn on").click()
    expect(page.locator("#meaning")).to_contain_text("4 / 4", timeout=60_000)

    page.goto("/admin/search/?q=kitten")
    page.get_by_role("link", name="Search by meaning").click()
    expect(page.get_by_label("By meaning")).to_be_checked()
    expect(page.locator(".snippet")).to_have_text("My cat sleeps")
    page.goto("/admin/session/billing/")
    expect(page.locator("#similar a").first).to_have_text("<b>Buyers</b> billed double")


@pytest.mark.slow
@pytest.mark.skipif(
    not os.environ.get("TEST_REAL_MODEL"),
    reason="It fetches the real embedding model, 460 MB, from the hub. CI sets TEST_REAL_MODEL=1 to run it.",
)
def test_the_real_model_finds_a_session_in_other_words_and_in_the_other_language(home, project, run, api):
    need_libraries()
    prompts = {
        "billing": "Some customers are charged twice when the payment webhook is retried.",
        "storage": "服务器的磁盘满了，日志写不进去。",
        "theme": "The dark theme flashes white while the page loads.",
        "refund": "A buyer paid two times for one order and wants the money back.",
    }
    add(home, *(Log(name, project).prompt(prompt).reply("OK") for name, prompt in prompts.items()))
    process = run.start("index", "meaning")
    output, errors = process.communicate(timeout=900)
    assert process.returncode == 0 and json.loads(output)["state"] == "ready", errors

    assert set(found(api, "顾客被重复扣款")[:2]) == {"billing", "refund"}
    assert found(api, "no space left on the machine")[0] == "storage"
    assert found(api, "深色模式闪白")[0] == "theme"
    assert similar(api, "billing")[0] == "refund"


def test_it_spans_the_homes_and_can_be_held_to_one(embedded, add_home, project, api):
    add(add_home("laptop"), Log("far", project).prompt("Why are customers charged twice?").reply("No idea."))
    work.do_what_is_due()
    assert sorted(found(api, "buyers billed double")) == ["billing", "far"]
    assert [found(api, "buyers billed double", homes=[name]) for name in ("main", "laptop")] == [["billing"], ["far"]]
