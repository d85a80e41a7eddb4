import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log, blocks, line
from sessions_app.dsh.fold.fold import RULES, Fold
from sessions_app.dsh.fold.harvest import Summary
from sessions_app.dsh.home.layout import escape, slug, unescape
from sessions_app.lib.tokens import Tokens
from tests.support.fuzzing import check_events, memory_cap

_KEYS = """content source kind text type message name arguments callId meta path usage inputTokens attachment
    attachmentId title cwd reason error summary stream chunk inherited childId isError file_path command"""
KEYS = _KEYS.split()
WORDS = ["user", "text", "tool-result", "write", "bash", "skill", "image", "mcp__a__b", '{"file_path": "\\ud83d"}']
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.sampled_from(WORDS), st.text(st.characters(), max_size=5)),
    lambda inner: st.one_of(st.lists(inner, max_size=3), st.dictionaries(st.sampled_from(KEYS), inner, max_size=4)),
    max_leaves=12,
)


def folded(*rows, version=4):
    fold = Fold(Summary())
    header = {"type": "session", "version": version, "id": "s", "createdAt": 1, "cwd": "/w"}
    numbered = [{"type": kind, "seq": seq, "time": 5, "data": data} for seq, (kind, data) in enumerate(rows)]
    fold.feed([line(row).strip() for row in [header, *numbered]])
    assert not fold.summary.problems
    return fold


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(sorted(RULES)), VALUES), max_size=5), st.binary(max_size=30))
def test_any_event_can_be_folded(rows, junk):
    lines = [line({"type": kind, "seq": seq, "time": 1, "data": data}) for seq, (kind, data) in enumerate(rows)]
    with memory_cap():
        check_events(b"".join(lines) + junk)


def test_deep_nesting_is_one_bad_line():
    fold = Fold(Summary())
    fold.feed([b'{"type":"tool/call","seq":0,"data":{"name":"x","arguments":' + b"[" * 10**5 + b"]" * 10**5 + b"}}"])
    assert [problem.fault for problem in fold.summary.problems] == ["bad-line"]


def test_key_order_and_spacing_do_not_matter():
    log = Log("s", "/w").prompt("hello").shell("ls", "a.txt").title("Listing").reply("done")
    usual, sorted_keys = Fold(Summary()), Fold(Summary())
    usual.feed([row.strip() for row in log.lines])
    sorted_keys.feed([json.dumps(json.loads(row), sort_keys=True).encode() for row in log.lines])
    assert (sorted_keys.summary, sorted_keys.harvest) == (usual.summary, usual.harvest)


def test_the_earliest_shapes_are_read():
    created = blocks("<path>/w/a.txt</path>\n<type>file</type>\n<content>\nCreated file\n</content>")
    fold = folded(
        ("steering/message", {"content": blocks("wait")}),
        ("assistant/message", {"content": blocks("ok")}),
        ("tool/call", {"callId": "c", "name": "write", "arguments": "{not json"}),
        ("tool/result", {"callId": "c", "content": created, "isError": False}),
        (
            "tool/code-dispatch",
            {"name": "bash", "arguments": {"command": "ls"}, "content": blocks("x\n[exit code: 2]")},
        ),
        ("compact/summary", {"summary": blocks("short")}),
        version=1,
    )
    kinds = ["prompt", "reply", "tool-call", "tool-result", "tool-call", "tool-result", "compaction"]
    assert [entry.kind for entry in fold.harvest.entries] == kinds
    assert list(fold.harvest.touches) == [("/w/a.txt", "created")]
    assert fold.harvest.failures == {("tool", "bash", ""): 1}


@pytest.mark.parametrize(("tool", "failed", "roles"), [("read", False, ["read"]), ("write", True, [])])
def test_only_a_successful_write_creates(tool, failed, roles):
    words = blocks("<path>/w/a</path>\n<type>file</type>\n<content>\nCreated file\n</content>")
    result = {"message": {"source": {"callId": "c"}, "content": words, "isError": failed}}
    fold = folded(("tool/call", {"callId": "c", "name": tool, "arguments": "{}"}), ("tool/result", result))
    assert [role for _, role in fold.harvest.touches] == roles


def test_a_result_that_two_calls_could_own_creates_nothing():
    fold = folded(
        ("tool/call", {"callId": "c", "name": "read", "arguments": {"file_path": "/w/a"}}),
        (
            "tool/call",
            {"callId": "c", "name": "str_replace_editor", "arguments": {"command": "create", "path": "/w/a"}},
        ),
        ("tool/result", {"callId": "c", "content": blocks("ok")}),
    )
    assert list(fold.harvest.touches) == [("/w/a", "modified")]


def test_a_fork_that_lost_the_end_of_its_seed_still_counts_only_its_own(project):
    fork = Log("source", project).prompt("one").write("a.txt", "1").reply("ok").fork("fork").prompt("two").reply("ok")
    fold = Fold(Summary())
    fold.feed([row.strip() for row in fork.lines if b"end-seed" not in row])
    assert (fold.summary.counts.prompts, fold.summary.counts.tokens.input, fold.harvest.touches) == (1, 900, {})


def test_a_failed_attempt_that_was_billed_counts():
    fold = folded(("assistant/attempt", {"stream": [{"chunk": {"usage": {"inputTokens": 7, "outputTokens": 2}}}]}))
    assert fold.summary.counts.tokens == Tokens(input=7, output=2)


@given(st.text(min_size=1))
def test_an_escaped_id_is_one_safe_name_and_comes_back(session_id):
    name = escape(session_id)
    assert unescape(name) == session_id
    assert name not in (".", "..") and not set(name) & set("/\\:\0")


def test_folders_are_named_as_dsh_names_them():
    assert escape("a/b #😀") == "a~002Fb~0020~0023~D83D~DE00"
    assert [slug(cwd) for cwd in ("D:\\x\\项", "/", "")] == ["--D-x-~9879--", "--root--", "_no-cwd"]
