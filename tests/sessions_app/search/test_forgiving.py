import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.search import forgiving, ranking
from sessions_app.search.modes import MODES
from sessions_app.search.results import search
from sessions_app.search.scope import Scope
from sessions_app.search.snippets import without_marks
from tests.bench import recall
from tests.support.mirror import sync

TURNS = {
    "flaky": ("CI keeps retrying", "Retrying hides the **flakiness** of `test_pay`."),
    "split": ("the walrus is slow", "Add an index on tusks."),
    "linker": ("ld: cannot find -lssl", "Install the headers."),
    "lost": ("cannot find my keys", "Look for django-lssl."),
    "errno": ("getaddrinfo: errno -2", "The name is unknown."),
    "pool": ("连接数据库时总是超时", "加大连接池，问题就没了。"),
    "memory": ("伺服器記憶體洩漏", "請重新啟動。"),
    "cluster": ("kubernetes rollout of postgresql", "Add a health check to the websocket."),
    "names": ("set maxRetries in C++", "Seen EQUAGGA_7741."),
}


@pytest.fixture
def turns(home):
    for name, (prompt, reply) in TURNS.items():
        Log(name, f"/w/{name}").prompt(prompt).reply(reply).save(home)
    sync()


def ask(api, query, **more):
    return api.post("/search", query=query, mode="forgiving", **more)


def sessions_of(reply):
    return [group["sessionId"] for group in reply["results"]]


def marked(hit):
    return [hit["snippet"][start:end] for start, end in hit["highlights"]]


def test_each_kind_of_loose_wording_is_forgiven_and_told(turns, api):
    expected = {
        "flaky retry": ("flaky", "forms", ["Retrying", "flakiness"]),
        "walrus tusks": ("split", "session", ["walrus"]),
        "how did I fix that slow walrus problem last month": ("split", "words", ["walrus", "slow"]),
        "slow walrus zeppelin": ("split", "partial", ["walrus", "slow"]),
        "kuberentes": ("cluster", "spelling", ["kubernetes"]),
        "ukbernetes": ("cluster", "spelling", ["kubernetes"]),
        "instaling haeders": ("linker", "forms spelling", ["Install", "headers"]),
        "hidden flaky": ("flaky", "forms", ["hides", "flakiness"]),
        "postgres": ("cluster", "forms", ["postgresql"]),
        "healthcheck": ("cluster", "forms", ["health check"]),
        "web socket": ("cluster", "forms", ["websocket"]),
        "max_retries": ("names", "forms names", ["maxRetries"]),
        "EQUAGGA_77": ("names", "forms", ["EQUAGGA_7741"]),
        "数据库连接超时": ("pool", "words", ["连接数据库", "超时"]),
        "連接池": ("pool", "script", ["连接池"]),
        "問題": ("pool", "script", ["问题"]),
        "服务器内存": ("memory", "script", ["伺服器記憶體"]),
    }
    found = {}
    for query in expected:
        assert api.post("/search", query=query)["total"] == 0
        reply = ask(api, query)
        found[query] = (" ".join(sessions_of(reply)), " ".join(reply["widened"]), marked(reply["hits"][0]))
    assert found == expected


def test_what_is_meant_exactly_is_not_widened(turns, api):
    for query in ('"flaky retry"', '"walrus tusks" slow index', "7742", "C# maxRetries", "walrus zeppelin", "-walrus"):
        assert ask(api, query)["total"] == 0, query
    assert ask(api, "flaky -retrying")["total"] == 0


def test_pasted_text_is_tried_literally_and_first(turns, api):
    reply = ask(api, "cannot find -lssl")
    assert (sessions_of(reply)[:2], reply["without"]) == (["linker", "lost"], ["lssl"])
    assert (reply["widenedTo"], marked(reply["hits"][0])) == ({"literal": ["-lssl"]}, ["cannot", "find", "-lssl"])
    assert [sessions_of(ask(api, query)) for query in ("errno -2", "-lssl")] == [["errno"], ["linker"]]


def test_an_arrow_is_no_minus(home, api):
    Log("s", "/w").prompt("node->next").save(home)
    sync()
    assert marked(ask(api, "->")["hits"][0]) == ["->"]


def test_or_joins_its_neighbours_but_not_for_scripts(turns, api):
    assert sorted(sessions_of(ask(api, "walrus OR errno OR C++"))) == ["errno", "names", "split"]
    assert sessions_of(ask(api, "slow walrus OR errno")) == ["split"]
    assert api.post("/search", query="walrus OR errno")["total"] == 0


def test_exact_hits_come_first_and_many_need_no_widening(home, api):
    Log("loose", "/w").prompt("retrying").title("retrying").save(home)
    Log("exact", "/w").prompt("run it").shell("make", "retry").reply("Two retries.").save(home)
    sync()
    assert [marked(hit) for hit in ask(api, "retry")["hits"]] == [["retry"], ["retrying"], ["retrying"], ["retries"]]
    assert sessions_of(ask(api, "retry")) == ["exact", "loose"]
    for number in range(10):
        Log(f"more{number}", "/w").prompt("retry").save(home)
    sync()
    assert (ask(api, "retry")["widened"], ask(api, "retry")["total"]) == ([], 11)


def test_one_talkative_session_buries_no_other_and_pages_join_up(home, api, monkeypatch):
    monkeypatch.setattr(forgiving, "_MOST_REGROUPED", 44)
    monkeypatch.setattr(ranking, "SCORED_TOGETHER", 42)
    log = Log("talkative", "/w")
    for _ in range(40):
        log.prompt("kiwi")
    log.save(home)
    log = Log("quiet", "/w").prompt("a word on the kiwi, among others")
    for _ in range(9):
        log.reply("no kiwi here, only many other things")
    log.save(home)
    sync()
    assert sessions_of(ask(api, "kiwi", limit=5)) == ["talkative", "quiet"]
    for mode in MODES.keys() & {"exact", "forgiving"}:
        pages = [api.post("/search", query="kiwi", mode=mode, limit=7, offset=at) for at in range(0, 56, 7)]
        ids = [hit["id"] for page in pages for hit in page["hits"]]
        assert (len(ids), len(set(ids)), {page["total"] for page in pages}) == (50, 50, {50})


@pytest.mark.parametrize("hide", ["exclude", "trash", "scope"])
def test_no_spelling_is_suggested_from_a_session_that_is_hidden(turns, api, hide):
    if hide == "exclude":
        api.post("/exclude", sessionId="cluster")
    elif hide == "trash":
        api.post("/sessions/delete", sessionId="cluster", confirm="DELETE SESSION cluster")
    reply = ask(api, "kuberentes postgres", filters={"excludeSessions": ["cluster"]} if hide == "scope" else None)
    assert (reply["total"], reply["widened"], reply["widenedTo"]) == (0, [], {})


def test_a_scope_that_is_excluded_says_so(turns, api):
    api.post("/exclude", workspace="/w/split")
    for filters in ({"sessions": ["split"]}, {"workspaces": ["split"]}, {"projectPath": "/w/split/src"}):
        assert len(ask(api, "walrus", filters=filters)["excludedScopes"]) == 1
    assert ask(api, "walrus", filters={"projectPath": "/w", "workspaces": ["flaky"]})["excludedScopes"] == []


def test_the_command_is_forgiving_unless_it_prints_json(turns, run):
    printed = run("search", "flaky", "retry")
    assert "Retrying hides the flakiness of test_pay." in printed.stdout
    assert "Also other forms: flakiness, retrying." in printed.stderr
    assert json.loads(run("search", "flaky", "retry", "--json").stdout)["total"] == 0


def test_no_input_breaks_a_mode(turns):
    pieces = ["OR", "-", '"', "*", " ", "=>", "{}", "用", "的", "the", "retry", "a", "_", "é", "🚀", "ภา", "\u0301"]

    @settings(max_examples=150)
    @given(st.lists(st.sampled_from(pieces) | st.characters(), max_size=8).map("".join))
    def check(text):
        exact, loose = (search(text, Scope(), MODES[mode], limit=100) for mode in ("exact", "forgiving"))
        assert "OR" in text or {hit.session.pk for hit in exact.hits} <= {hit.session.pk for hit in loose.hits}

    check()


def test_symbols_are_found_as_a_scan_would_find_them(home):
    texts = ["a => b", "a ==> b", "x === y", "x = > y", "用户＝＞好", "f() {}", "好 🚀", "a → b", "<!-- x -->", "===="]
    log = Log("s", "/w")
    for text in texts:
        log.prompt(text)
    log.save(home)
    sync()
    for symbols in ("=>", "==", "===", "====", "==>", "{}", "🚀", "→", "<!--", "()"):
        holders = [at for at, text in enumerate(texts, 1) if symbols in text.replace("＝＞", "=>")]
        assert [hit.position for hit in search(symbols, Scope()).hits] == holders, symbols


def test_markdown_loses_its_marks_and_nothing_else():
    for markdown, plain in {
        "## Fix\n- **use** `a*b*c` and [the docs](https://x.test/a_b)": "Fix\nuse a*b*c and the docs",
        "**注意：**这是 _slanted_ ~~gone~~": "注意：这是 slanted gone",
        "```py\n# note\nx = 2 ** 3 ** 4\n```": "# note\nx = 2 ** 3 ** 4\n",
        "| a | **b** |\n|---|---|": " a · b \n",
    }.items():
        assert without_marks(markdown) == plain
    for text in ("__init__ and snake_case_name", "2 * 3 * 4, a*b*c, *.py", "-lssl #12 a[0](x y)"):
        assert without_marks(text) == text
    assert "kiwi" in without_marks("|" * 2000 + "kiwi" + "|" * 2000)


def test_a_rare_word_is_not_buried_under_a_common_one_that_looks_like_it(home, api):
    for number in range(20):
        Log(f"filler{number}", "/w").prompt("strip each planet").reply("Dropped the duplicate.").save(home)
    Log("billing", "/w").prompt("Stripe charged them twice").reply("Change the plan.").save(home)
    sync()
    for query in ("stripe duplicate", "duplicate plan", "stripe"):
        assert sessions_of(ask(api, query))[0] == "billing", query
    assert "strip" not in ask(api, "stripe")["widenedTo"].get("forms", [])


def test_each_word_of_a_name_is_found_in_any_style(home, api):
    log = Log("camel", "/w").prompt("an import, a report, a portal" + " and so on" * 40 + " in 旧的serverPort里")
    log.shell("ls", "loadInvoiceFromWarehouse parseHTTPResponse uploadToS3 utf8Decode due_date_of").save(home)
    sync()
    expected = {
        "warehouse": ["Warehouse"],
        "warehouses": ["Warehouse"],
        "warehuose": ["Warehouse"],
        "invoice warehouse": ["Invoice", "Warehouse"],
        "fromWarehouse": ["FromWarehouse"],
        "invoice_from_warehouse": ["InvoiceFromWarehouse"],
        "dueDateOf": ["due_date_of"],
        "http response": ["HTTPResponse"],
        "load invoice": ["loadInvoice"],
        "s3": ["S3"],
        "decode": ["Decode"],
    }
    assert {query: marked(ask(api, query)["hits"][0]) for query in expected} == expected
    assert marked(ask(api, "port")["hits"][0]) == ["Port"]
    assert ask(api, "warehouse")["widenedTo"] == {"names": ["warehouse"]}
    for query in ("house", "warehouseInvoice", '"warehouse"'):
        assert ask(api, query)["total"] == 0, query
    assert [api.post("/search", query=query)["total"] for query in ("warehouse", "utf8decode -warehouse")] == [0, 1]


def test_a_word_inside_a_name_ranks_by_its_source_among_many_exact_hits(home, api):
    for number in range(12):
        Log(f"plain{number}", "/w").prompt("the port").save(home)
        Log(f"output{number}", "/w").prompt("run").shell("ls", "port").save(home)
    Log("camel", "/w").prompt("import serverPort").save(home)
    sync()
    reply = ask(api, "port")
    assert (sessions_of(reply)[12], marked(reply["hits"][12]), reply["widened"]) == ("camel", ["Port"], ["names"])


def test_the_labelled_queries_find_their_session_first_and_its_fix(home, api):
    labelled = json.loads(Path(recall.__file__).with_name("recall-words.json").read_text("utf-8"))
    ids = recall.plant(labelled["sessions"], home, seed=1)
    sync()
    for query in labelled["queries"]:
        hit = ask(api, query["text"])["hits"][0]
        assert hit["sessionId"] == ids[query["session"]], query
        if "fix" in query:
            selection = {"sessionId": hit["sessionId"], "hitIds": [hit["id"]]}
            assert query["fix"] in api.post("/excerpt", selections=[selection])["text"], query
