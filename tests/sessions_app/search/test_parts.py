import json
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.fold.harvest import Source
from sessions_app.mirror.index import parts
from sessions_app.mirror.index.table import sessions_naming
from sessions_app.search import ranking
from sessions_app.sql import execute
from tests.support.mirror import found_in, sync
from tests.support.stores import files_holding


def give_next_session(pk):
    execute("UPDATE mirror.sqlite_sequence SET seq = ? WHERE name = 'sessions_app_session'", [pk - 1])


def save_as(pk, log, home):
    give_next_session(pk)
    path = log.save(home)
    sync()
    return path


def stored(part):
    return execute(parts.for_part("SELECT * FROM {index}_data", part)).fetchall()


@pytest.fixture
def logs(home):
    """Three parts, and a session whose range goes round to the second of them."""
    said = {"a": "kiwi {} aardvark", "b": "kiwi lychee zebrawood", "c": "kiwi {} connection", "d": "kiwi lychee"}
    pks = [1, parts.SESSIONS_PER_PART, 2 * parts.SESSIONS_PER_PART, 33 * parts.SESSIONS_PER_PART]
    logs = {name: Log(name, f"/{name}").prompt("hello").reply(text) for name, text in said.items()}
    return {name: save_as(pk, log, home) for pk, (name, log) in zip(pks, logs.items(), strict=True)}


@pytest.mark.parametrize(
    ("query", "filters", "expected"),
    [
        ("kiwi", {}, "abcd"),
        ("kiwi -lychee", {}, "ac"),
        ("{}", {}, "ac"),
        ("{} -connection", {}, "a"),
        ("kiwi", {"workspaces": ["/b", "/c"]}, "bc"),
        ("kiwi", {"after": "2001-01-01"}, "abcd"),
        ("kiwi", {"before": "2001-01-01"}, ""),
        ("kiwi", {"projectPath": "/nowhere"}, ""),
    ],
)
def test_a_search_asks_every_part(logs, api, query, filters, expected):
    assert parts.existing() == [0, 1, 2]
    assert "".join(sorted(found_in(api, query, **filters))) == expected


def test_spellings_and_mentions_come_from_every_part(logs, api):
    for misspelt, session in (("aardvrak", "a"), ("xebrawood", "b"), ("connecting", "c")):
        assert [hit["sessionId"] for hit in api.post("/search", query=misspelt, mode="forgiving")["hits"]] == [session]
    assert len(sessions_naming("kiwi", [Source.ASSISTANT])) == 4


def test_pages_join_up_across_parts(logs, api, monkeypatch):
    monkeypatch.setattr(ranking, "SCORED_TOGETHER", 3)
    paged = [api.post("/search", query="kiwi", limit=1, offset=offset)["hits"][0]["sessionId"] for offset in range(4)]
    assert paged == found_in(api, "kiwi") and sorted(paged) == list("abcd")


def test_a_passing_mention_gains_nothing_from_being_alone_in_its_part(home, api):
    about, passing = Log("about", "/w").prompt("hello"), Log("passing", "/w").prompt("hello")
    for _ in range(9):
        about.reply("kiwi kiwi kiwi")
        passing.reply("three other words")
    save_as(1, about, home)
    save_as(parts.SESSIONS_PER_PART, passing.reply("a kiwi once"), home)
    assert found_in(api, "kiwi") == ["about"] * 9 + ["passing"]


@pytest.mark.usefixtures("no_keep")
def test_a_removal_wipes_its_words_and_rewrites_no_other_part(logs, api):
    others = stored(0), stored(2)
    assert any(b"zebrawood" in block for _, block in stored(1))
    shutil.rmtree(logs["b"].parent)
    sync()
    assert (stored(0), stored(2)) == others and found_in(api, "lychee") == ["d"]
    assert files_holding("zebrawood") == []


def test_an_exclusion_wipes_its_words_from_its_part(logs, api):
    api.post("/exclude", sessionId="b")
    assert not any(b"zebrawood" in block for _, block in stored(1))


def test_a_part_that_another_process_adds_is_searched(home, api, run):
    save_as(1, Log("first", "/w").prompt("kiwi"), home)
    assert found_in(api, "kiwi") == ["first"]
    give_next_session(parts.SESSIONS_PER_PART)
    Log("second", "/w").prompt("kiwi").save(home)
    run.apart("sync")
    assert sorted(found_in(api, "kiwi")) == ["first", "second"]


def test_a_subagent_without_a_log_can_be_the_first_of_its_part(home, api):
    save_as(1, Log("parent", "/w").prompt("hello"), home)
    give_next_session(parts.SESSIONS_PER_PART)
    catalog = {"head": {"values": [{"childId": "child", "label": "kiwi"}]}}
    home.projections.mkdir(parents=True)
    for name, rows in {"parent": {"subagentCatalog": {"val": catalog}}, "child": {}}.items():
        record = {"identity": {"cwd": "/w", "createdAt": 1}, "rows": rows}
        (home.projections / f"{name}.json").write_text(json.dumps({"record": record}))
    sync()
    assert found_in(api, "kiwi") == ["child"]


def test_a_part_is_merged_when_the_second_after_it_begins(home):
    segments = []
    for pk in (1, 2, parts.SESSIONS_PER_PART, 2 * parts.SESSIONS_PER_PART):
        save_as(pk, Log(f"s{pk}", "/w").prompt("hello").reply("zebrawood"), home)
        segments.append(sum(b"zebrawood" in block for _, block in stored(0)))
    assert segments == [1, 2, 2, 1]
