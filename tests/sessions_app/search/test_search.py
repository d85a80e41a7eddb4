import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.search.results import search
from sessions_app.search.scope import Scope
from tests.support.fuzzing import check_query, memory_cap
from tests.support.mirror import found_in, sync

TEXTS = {
    "mixed": "修改youer服务端",
    "comma": "使用，户口",
    "user": "新用户登录",
    "wide": "ＡＰＩ ｶﾞｲﾄﾞ",
    "korean": "사용자가 로그인",
    "code": "call foo_bar in src/cart.py → ENOENT: C++ --force",
    "words": "foo bar went to src and cart py by force",
    "accents": "Café-bar Straße Привет",
    "coloured": '\x1b[31mEACCES\x1b[0m {"m": "failed\\nECONNRESET by peer"} in C:\\new',
    "symbols": "a => b, shipped🚀",
}


@pytest.fixture
def texts(home):
    for name, text in TEXTS.items():
        Log(name, "/w").prompt(text).save(home)
    sync()


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("youer", "mixed"),
        ("服务端", "mixed"),
        ("youer 服务端", "mixed"),
        ("改YOUER服", "mixed"),
        ("用户", "user"),
        ("户", "comma user"),
        ("使用，户口", "comma"),
        ("用户 -登录", ""),
        ("api ガイド", "wide"),
        ("사용자", "korean"),
        ("foo_bar", "code"),
        ("ｆｏｏ＿ｂａｒ", "code"),
        ("src/cart.py", "code"),
        ("src\\cart.py", "code"),
        ("enoent?", "code"),
        ("c++", "code"),
        ("--force", "code"),
        ("bar foo", "code words"),
        ('"bar went"', "words"),
        ("“went bar”", ""),
        ("foo -went", "code"),
        ('foo -"bar went"', "code"),
        ("ENO*", "code"),
        ("ENO", ""),
        ("cafe STRASSE привет", "accents"),
        ("cafe-bar", "accents"),
        ("eacces new", "coloured"),
        ('"econnreset by peer"', "coloured"),
        ("foo -foo_bar", "words"),
        ("shipped -🚀", ""),
        ("=> -shipped", ""),
        ("=>", "symbols"),
        ("🚀", "symbols"),
        ("shipped", "symbols"),
        ("foo AND", "words"),
        ("-foo", ""),
        ('"', ""),
    ],
)
def test_a_query_finds_what_people_mean(texts, api, query, ids):
    assert sorted(found_in(api, query)) == ids.split()


def test_cjk_results_equal_a_substring_scan(home):
    letters = "用户使口あカー한글𠀀"
    corpus = st.lists(st.text(letters + "，。 \na1・", min_size=1, max_size=12), min_size=8, max_size=20)

    @settings(max_examples=25)
    @given(corpus, st.lists(st.text(letters, min_size=1, max_size=3), min_size=10, max_size=10))
    def check(texts, words):
        log = Log("s", "/w")
        for text in texts:
            log.prompt(text)
        shutil.rmtree(log.save(home).parent)
        sync()
        log.save(home)
        sync()
        for word in words:
            hits = search(word, Scope(), limit=100).hits
            assert sorted(hit.position for hit in hits) == [at for at, text in enumerate(texts, 1) if word in text]

    check()


@settings(max_examples=400)
@given(st.text(st.one_of(st.sampled_from('"*-():^+ \\\0NEAROR用¦ß'), st.characters()), max_size=25))
def test_no_input_is_a_syntax_error(text):
    with memory_cap():
        check_query(text)


@pytest.fixture
def work(home, project):
    log = Log("s", project).prompt("kiwi in a prompt").inject("skill-catalog", "kiwi boilerplate").title("kiwi title")
    log.shell("grep kiwi", "x " * 50_000 + "kiwi output", thought="kiwi thought").shell("make", "kiwi broke", 2)
    log.write("kiwi.txt", "1").reply("kiwi reply").save(home)
    sync()


def test_every_source_is_covered_and_people_rank_above_tools(work, api, project):
    reply = api.post("/search", query="kiwi")
    sources = [hit["source"] for hit in reply["hits"]]
    assert sorted(sources[:3]) == ["assistant", "title", "user"]
    assert sorted(sources[3:]) == ["command", "error", "file", "reasoning", "tool", "tool"]
    assert all(hit["snippet"][slice(*hit["highlights"][0])] == "kiwi" for hit in reply["hits"])
    (group,) = reply["results"]
    assert (group["files"], group["commands"]) == ([str(project / "kiwi.txt")], ["grep kiwi", "make"])
    (error,) = api.post("/search", query="kiwi", filters={"source": "error"})["hits"]
    assert (error["contextBefore"], error["contextAfter"]) == ("bash make", "write kiwi.txt 1")


def test_pages_of_hits_join_up_across_ranks(work, api):
    whole = [hit["id"] for hit in api.post("/search", query="kiwi")["hits"]]
    pages = [api.post("/search", query="kiwi", limit=2, offset=offset) for offset in range(0, 10, 2)]
    assert [hit["id"] for page in pages for hit in page["hits"]] == whole
    assert {page["total"] for page in pages} == {9}


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({"projectPath": "/a/b"}, "b child inner"),
        ({"projectPath": "/a/b/", "excludeWorkspaces": ["/a/b/c"]}, "b child"),
        ({"workspaces": ["/a/bc", "/a/b/c"]}, "bc inner"),
        ({"sessions": ["b"]}, "b child"),
        ({"sessions": ["child"]}, "child"),
        ({"sessions": ["nobody"]}, ""),
        ({"excludeSessions": ["b"]}, "bc inner"),
        ({"before": "2024-01-01"}, "bc"),
        ({"after": 1_750_000_000_000, "before": "2030-01-01T00:00:00Z"}, "b child inner"),
    ],
)
def test_scopes(home, api, filters, ids):
    root = Log("b", "/a/b").prompt("kiwi")
    for log in (root.subagent("child", "Help"), Log("inner", "/a/b/c"), Log("bc", "/a/bc", 1_600_000_000_000)):
        log.prompt("kiwi").save(home)
    root.save(home)
    sync()
    assert sorted(found_in(api, "kiwi", **filters)) == ids.split()


def test_inherited_text_is_found_once_whoever_is_left_to_hold_it(home, api):
    source = Log("source", "/w").prompt("kiwi").title("lime").reply("ok")
    first = source.fork("first").prompt("plum").reply("ok")
    logs = [source, first, first.fork("second"), source.prompt("late").reply("ok").fork("sibling")]
    folders = {log.id: log.save(home).parent for log in logs}

    def holders():
        sync()
        return [found_in(api, word) for word in ("kiwi", "lime", "plum", "late")]

    assert holders() == [["source"], ["source"], ["first"], ["source"]]
    assert [found_in(api, word, sessions=["second"]) for word in ("kiwi", "plum", "late")] == [
        ["source"],
        ["first"],
        [],
    ]
    shutil.rmtree(folders["source"])
    assert holders() == [["first"], ["first"], ["first"], ["sibling"]]
    shutil.rmtree(folders["first"])
    source.save(home)
    assert holders() == [["source"], ["source"], ["second"], ["source"]]


def test_no_prefix_can_spell_out_a_credential(home, api):
    Log("s", "/w").prompt("deploy with sk-" + "9c4e7a1f" * 4 + " today").save(home)
    sync()
    assert [found_in(api, query) for query in ("9*", "sk-9*", "9c4e7a1f*", '"with sk"')] == [[]] * 4
    assert api.post("/search", query="deploy")["hits"][0]["snippet"] == "deploy with [masked api-key] today"


def test_the_command_prints_the_reply_of_the_api(work, api, run):
    printed = json.loads(run("search", "kiwi", "--json", "--source", "error", "--source", "USER").stdout)
    assert printed == api.post("/search", query="kiwi", filters={"source": ["error", "user"]})
    assert "kiwi broke" in run("search", "kiwi", "broke").stdout
    assert "[error] kiwi broke" in run("search", "broke", "--excerpt").stdout
