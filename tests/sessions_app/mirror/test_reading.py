"""Nothing dropped and nothing invented, however a log is cut into reads."""

import json

import pytest
from django.db import transaction
from django.urls import reverse

from dshadmin.demo.log import Log, blocks
from sessions_app.dsh.fold.fields import GivenAnswer, result_of
from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.fold.tools import shell_failure
from sessions_app.mirror import store
from sessions_app.mirror.index.exclusions import Exclusions
from sessions_app.mirror.rows import Job, read_jobs
from sessions_app.models import Message, Session, Usage
from sessions_app.sql import execute
from tests.support.mirror import rows_of, sync

ASKED = ("request/header", {"header": {"config": {"provider": "office", "model": "m"}}})
START, END = ("turn/start", {}), ("turn/end", {"reason": {"kind": "completed"}})
FAILED = ("assistant/chunk", {"chunk": {"type": "finish", "reason": {"kind": "error"}}})
CLAIMED = ("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []})
RESET = "\nThe persistent bash shell was reset; the next bash call starts from the workspace."


def prompt(text, **source):
    return "user/message", {"id": text, "content": blocks(text), "source": source or {"kind": "user"}}


def queued(text, start=0):
    return "agent/inbox/spliced", {"target": "next-turn", "start": start, "inserted": [prompt(text)[1]]}


def reply(text, **data):
    return "assistant/message", {"message": {"content": blocks(text)}} | data


def used(count):
    return "assistant/chunk", {"chunk": {"type": "usage", "usage": {"inputTokens": count}}}


def said(text):
    return "assistant/chunk", {"chunk": {"type": "text-delta", "index": 0, "text": text}}


def call(name, **arguments):
    return "tool/call", {"callId": "c", "name": name, "arguments": json.dumps(arguments)}


def result(text, failed=False):
    return "tool/result", {"message": {"source": {"callId": "c"}, "content": blocks(text), "isError": failed}}


def log_of(events, session_id="s", **header):
    log = Log(session_id, "/w", **header)
    for kind, data in events:
        log.add(kind, data)
    log.flush()
    return log


def save(home, *events, version=4, **header):
    name = f"session.v{version}.jsonl" if version else "session.jsonl"
    path = log_of(events, version=version, **header).save(home, name)
    sync()
    return path


def transcript():
    return [(message.kind, message.text) for message in Message.objects.order_by("id")]


def spent():
    return sorted(Usage.objects.values_list("provider", "model", "input"))


def found(api, words, **scope):
    return api.post("/search", query=words, filters=scope)["total"]


@pytest.mark.parametrize(
    ("events", "tokens"),
    [
        ([used(700), reply("ok", usage={"inputTokens": 700})], 700),
        ([used(5), used(700), reply("ok")], 700),
        ([used(700), FAILED], 700),
        ([FAILED, used(700), END], 700),
        ([used(700), FAILED, ("llm/retry", {}), used(40), reply("ok", usage={"inputTokens": 40})], 740),
        ([used(700), FAILED, said("ok"), used(40), reply("ok", usage={"inputTokens": 40})], 740),
        ([reply("ok", stream=[{"type": "chunk", **used(700)[1]}])], 700),
        ([("assistant/attempt", {"stream": [{"type": "chunk", **used(700)[1]}]})], 700),
    ],
)
def test_usage_counts_once_for_the_model_that_was_asked(home, events, tokens):
    save(home, START, prompt("go"), ASKED, *events, version=0)
    assert (Session.objects.get().input_tokens, spent()) == (tokens, [("office", "m", tokens)])


def test_one_model_behind_two_providers_is_two_rows(home, api, pages):
    for provider, count in (("office", 100), ("personal", 900)):
        early = reply("ok", usage={"inputTokens": count}, provenance={"provider": provider, "model": "m"})
        save(home, START, prompt(f"{provider} task"), early, END, session_id=provider)
    rows = [(row["provider"], row["model"], row["totalTokens"]) for row in api.get("/stats")["models"]]
    assert rows == [("personal", "m", 900), ("office", "m", 100)]
    links = [row["url"] for row in pages.get(reverse("admin:index")).context["models"]]
    page = pages.get(links[0]).content.decode()
    assert "personal task" in page and "office task" not in page


def test_a_reply_that_broke_off_is_shown_and_found(home, api):
    run = ("text-chunks", {"index": 0, "texts": ["li", "can"]})
    attempt = ("assistant/attempt", {"stream": [{"type": "text-chunks", "index": 0, "texts": ["wal", "rus"]}]})
    save(home, START, said("pe"), run, END, START, attempt, said("whole"), reply("whole"), END, version=0)
    assert transcript() == [("reply", "pelican"), ("reply", "walrus"), ("reply", "whole")]
    assert [message.detail for message in Message.objects.order_by("id")] == [{"interrupted": True}] * 2 + [None]
    assert found(api, "pelican") == found(api, "walrus") == 1


def test_only_prompts_neither_delivered_nor_withdrawn_are_added(home, api):
    withdrawn = (CLAIMED[0], CLAIMED[1] | {"outcome": "canceled"})
    events = [queued("first"), START, CLAIMED, prompt("first"), END, queued("lost"), START, CLAIMED, END]
    save(home, *events, queued("regretted"), queued("pelican", 1), withdrawn)
    shown = [(each.text, (each.detail or {}).get("undelivered")) for each in Message.objects.order_by("id")]
    assert shown == [("first", None), ("lost", True), ("pelican", True)]
    assert (Session.objects.get().prompts, found(api, "pelican", source="user")) == (1, 1)


def mirrored():
    session = Session.objects.values().get()
    del session["cursor"]
    words = ("pelican", "pel", "walrus", "heron")
    hits = [execute("SELECT rowid FROM search_index_0(?)", [word]).fetchall() for word in words]
    return session, rows_of(Message.objects.order_by("id")), spent(), hits


def test_reading_on_gives_what_reading_from_the_start_does(home):
    answered = reply("pelican", usage={"inputTokens": 9}, provenance={"provider": "other", "model": "n"})
    events = [queued("walrus"), START, CLAIMED, prompt("walrus"), ASKED, said("pel"), queued("heron PASSWORD=hunter22")]
    events += [used(7), said("ican"), answered, ASKED, said("pel"), used(3), FAILED, END, START, CLAIMED, END]
    log = log_of(events, version=0)
    path = log.save(home, "session.jsonl")
    path.write_bytes(b"")

    for line in log.lines:
        with path.open("ab") as file:
            file.write(line)
        sync()
        read_on = mirrored()
        # The read from the start is rolled back, so that the next sync reads on once more.
        with transaction.atomic():
            Session.objects.update(stamp="", cursor=None)
            store.write(read_jobs([Job(read_on[0]["id"], current_log(str(path.parent)), "")])[0], Exclusions())
            assert mirrored() == read_on
            transaction.set_rollback(True)
    assert spent() == [("office", "m", 3), ("other", "n", 9)]


def test_a_persons_replacing_prompt_is_shown_and_dshs_copy_is_not(home):
    log = Log("s", "/w")
    for kind, data in (prompt("again"), prompt("copy", kind="compact-checkpoint")):
        log.add(kind, data, surfaceOp={"op": "replace", "startSeq": 0, "endSeq": 0})
    log.save(home)
    sync()
    assert transcript() == [("prompt", "again")]


def test_a_prompt_with_invalid_utf8_is_no_damage(home):
    path = log_of([START, prompt("caf? pelican"), END]).save(home, "session.v4.jsonl")
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert not sync().damaged
    assert transcript() == [("prompt", "caf\ufffd pelican")]


def test_injected_messages_are_found_under_their_older_names(home, api):
    sources = [{"kind": "coordinator"}, {"kind": "subagent-report"}, {"kind": "plugin", "plugin": "tool-jobs"}]
    boilerplate = prompt("pelican", kind="plugin", plugin="time-context")
    save(home, *(prompt("pelican", **source) for source in sources), boilerplate, version=0)
    assert found(api, "pelican") == 3


def test_turns_appended_to_an_older_generation_follow_the_logs_own(home, api):
    def turn(text):
        return [START, prompt(text), ASKED, reply("ok", usage={"inputTokens": 10}), END]

    def prompts():
        return [text for kind, text in transcript() if kind != "reply"]

    save(home, *turn("shared"), version=0)
    converted = [*turn("shared"), ("session/end-seed", {}), *turn("new")]
    save(home, *converted)
    assert prompts() == ["shared", "new"]
    save(home, *turn("shared"), *turn("pelican"), version=0)
    assert prompts() == ["shared", "new", "session.jsonl", "pelican"]
    save(home, *converted, *turn("newer"))
    assert prompts() == ["shared", "new", "newer", "session.jsonl", "pelican"]
    assert (found(api, "pelican"), spent(), Session.objects.get().problems) == (1, [("office", "m", 40)], None)


def test_an_untitled_session_is_named_by_its_first_words_masked_before_they_are_cut(home, api):
    save(home, START, prompt("pelican\n" + "x" * 60 + " sk-" + "a1B2" * 8), prompt("later"))
    assert str(Session.objects.get()) == "pelican " + "x" * 60 + " [masked api…"
    assert found(api, "pelican") == 1


def test_goals_feedback_and_answers_are_the_users_words(home, api):
    answers = json.dumps({"answers": [{"id": "a", "selected": ["Red"], "custom": "pelican\n5"}, {"id": "b"}]})
    save(
        home,
        ("command/run", {"name": "goal", "args": " feed the pelican"}),
        ("command/run", {"name": "feedback"}),
        ("feedback/record", {"text": "good pelican"}),
        call("ask_user_question", questions=[]),
        result(answers),
        prompt(answers, kind="user-question-reply"),
        call("exit_plan_mode", plan="# Plan"),
        result("Error: The user chose to keep planning; their feedback: more pelican", failed=True),
    )
    assert (str(Session.objects.get()), found(api, "pelican", source="user")) == ("feed the pelican", 5)
    assert transcript()[:2] == [("command", "/goal feed the pelican"), ("command", "/feedback good pelican")]
    answer, review = Message.objects.filter(kind="tool-result").order_by("id")
    assert result_of(answer.text, answer.detail).answers == {"a": GivenAnswer(["Red"], "pelican\n5")}
    assert review.detail["review"] == "revise"


APPROVAL = ("approval/asked", {"id": "a", "toolName": "bash", "callId": "c", "reason": "It leaves the sandbox"})


@pytest.mark.parametrize(
    ("events", "awaited"),
    [
        ([call("bash"), APPROVAL], "approval"),
        ([call("bash"), APPROVAL, ("approval/decided", {"id": "a", "outcome": "rejected"})], ""),
        ([call("ask_user_question")], "question"),
        ([call("exit_plan_mode")], "plan"),
        ([call("exit_plan_mode"), result("Plan approved")], ""),
        ([call("ask_user_question"), APPROVAL, END], ""),
    ],
)
def test_what_a_session_waits_on(home, events, awaited):
    save(home, START, *events)
    assert Session.objects.get().waiting_on == awaited


@pytest.mark.parametrize(
    ("output", "failure"),
    [
        ("x\n[Command finished with exit code 2]", "2"),
        ("x\n[Command finished with exit code 0]", ""),
        ("[shell exited: code 3]" + RESET, "3"),
        ("[shell killed by signal: SIGKILL]" + RESET, "killed by signal: SIGKILL"),
        ("Your command timed out after 5 seconds or experienced an OOM error." + RESET, "timed out after 5 seconds"),
        ("[exit code: 1]\nwas what the log said", ""),
    ],
)
def test_the_minimal_presets_failures(output, failure):
    assert shell_failure(output) == failure


@pytest.mark.parametrize("version", [0, 4])
def test_an_intact_seed_mark_beats_the_clock(home, version):
    copied = [START, prompt("copied"), END]
    seed = {"isSeeded": True} if version else {"seedLength": 3}
    mark = [("session/end-seed", {"inherited": True})] * bool(version)
    save(home, *copied, *mark, START, prompt("own"), END, version=version, parentSession="p", createdAt=2e12, **seed)
    fork = Session.objects.get()
    assert (fork.inherited_count, fork.prompts, fork.turns, fork.title) == (1, 1, 1, "own")
