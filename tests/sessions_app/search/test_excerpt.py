import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.search.excerpt import Budget, build_excerpt, estimate_tokens
from tests.support.leftovers import put_record
from tests.support.mirror import sync


@pytest.fixture
def selections(home, api):
    Log("short", "/w/a").prompt("why?").reply("kiwi, briefly").save(home)
    Log("english", "/w/b").prompt("run").shell("make", "noise " * 9000 + "kiwi deep inside " + "noise " * 9000).save(
        home
    )
    Log("chinese", "/w/c").prompt("问").reply("kiwi " + "很长的回答" * 3000).save(home)
    sync()
    return [{"sessionId": hit["sessionId"], "hitIds": [hit["id"]]} for hit in api.post("/search", query="kiwi")["hits"]]


def test_the_budget_is_shared_and_each_source_is_named(selections, api):
    excerpt = api.post("/excerpt", selections=selections)
    assert excerpt["truncated"] and excerpt["text"].endswith("[Cut to fit the budget.]")
    assert excerpt["charCount"] == len(excerpt["text"]) <= 8000
    assert 1900 < excerpt["tokenEstimate"] <= 2000
    for wanted in ("## short · 2026-09-2", "/w/a", "[user] why?", "kiwi, briefly", "kiwi deep inside", "kiwi 很长"):
        assert wanted in excerpt["text"]
    english, chinese = (
        next(p for p in excerpt["text"].split("## ") if p.startswith(n)) for n in ("english", "chinese")
    )
    assert abs(estimate_tokens(english) - estimate_tokens(chinese)) < 50


def test_no_budget_is_ever_exceeded(selections):
    chosen = {selection["sessionId"]: selection["hitIds"] for selection in selections}

    @settings(max_examples=60)
    @given(st.integers(1, 3000), st.integers(1, 900), st.integers(0, 3))
    def check(chars, tokens, radius):
        text = build_excerpt(chosen, Budget(chars, tokens), radius)["text"]
        assert len(text) <= chars and estimate_tokens(text) <= tokens

    check()


def test_what_fits_is_not_cut(selections, api):
    excerpt = api.post("/excerpt", selections=[s for s in selections if s["sessionId"] == "short"], contextRadius=0)
    assert not excerpt["truncated"] and excerpt["text"].endswith("\n[assistant] kiwi, briefly")


@pytest.mark.parametrize("hit_id", ["short:99", "english:1", "junk"])
def test_a_hit_that_the_session_does_not_have_is_refused(selections, api, hit_id):
    assert api.refused("POST", "/excerpt", selections=[{"sessionId": "short", "hitIds": [hit_id]}]) == "not-found"


def excerpt_for(api, query, **options):
    hit = api.post("/search", query=query)["hits"][0]
    return api.post("/excerpt", selections=[{"sessionId": hit["sessionId"], "hitIds": [hit["id"]]}], **options)["text"]


def test_a_hit_comes_with_the_reply_that_ends_its_turn(home, api):
    log = Log("s", "/w").prompt("kiwi crashes " + "trace " * 5000).title("Quince")
    for number in range(30):
        log.shell(f"step{number}", "noise " * 500)
    log.reply("Raise the limit.").prompt("thanks").reply("Welcome.")
    log.prompt("mango fails").shell("make").prompt("go on").shell("make").reply("Pin the version.").save(home)
    sync()
    for query in ("kiwi", "quince", "step3"):
        text = excerpt_for(api, query)
        assert "[assistant] Raise the limit." in text and "Welcome" not in text
    assert excerpt_for(api, "mango").endswith("[user] go on\n[assistant] Pin the version.")
    assert "Raise" not in excerpt_for(api, "kiwi", contextRadius=0)


def test_chinese_costs_more_tokens_than_english():
    assert (estimate_tokens("x" * 100), estimate_tokens("字" * 100)) == (30, 100)


def test_a_timeline_sorts_the_work_into_stages(home, api, project):
    log = Log("s", project).put("a.py", "1").prompt("It crashes").read("a.py").shell("pytest -q", "1 failed", 1)
    log.edit("a.py", "1", "2").shell("git diff").shell("npm run test", "ok").reply("Fixed.").save(home)
    sync()
    stages = {stage["stage"]: stage["items"] for stage in api.post("/timeline", sessionId="s")["stages"]}
    assert [(name, [item["text"] for item in items]) for name, items in stages.items()] == [
        ("problem", ["It crashes"]),
        ("investigation", ["a.py", "git diff"]),
        ("files", ["a.py", "a.py"]),
        ("edits", ["a.py"]),
        ("tests", ["pytest -q", "npm run test"]),
        ("result", ["Fixed."]),
    ]
    assert [(item["messageId"], item["failed"]) for item in stages["tests"]] == [("s:4", True), ("s:10", False)]


def test_the_title_of_a_session_without_messages_gives_its_heading(home, api):
    Log("parent", "/w").prompt("go").save(home)
    put_record(home, "parent", children=["quince-counter"])
    put_record(home, "quince-counter")
    Log("blank", "/w").title("Quinces for jam").save(home)
    sync()
    for session_id, title in [("quince-counter", "quince-counter"), ("blank", "Quinces for jam")]:
        excerpt = api.post("/excerpt", selections=[{"sessionId": session_id, "hitIds": [f"{session_id}:0"]}])
        assert excerpt["text"].startswith(f"## {session_id} · ") and excerpt["text"].endswith(title)
