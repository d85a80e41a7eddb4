import base64
import json
import tracemalloc
from itertools import pairwise
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.dsh.log.writer import encode, intact_lines, write_log
from sessions_app.dsh.secrets.logs import LogRedactor, SecretPlace, file_holds
from sessions_app.dsh.secrets.redactor import Redactor

KEY = "q7Zp2LmX9vKd4RtB8wYc3NfH6jSa"
AWKWARD = "p\"a\\s/s&w'örd 密码<9431>"


def redacted(rows, *values, detects=False):
    lines = [row if isinstance(row, bytes) else encode(row) for row in rows]
    return [json.loads(line) for line in LogRedactor(Redactor(values, detects)).redact(lines)]


def lines_of(log):
    log.flush()
    return [line.rstrip(b"\n") for line in log.lines]


def chunk(**fields):
    return {"type": "assistant/chunk", "seq": 1, "time": 1, "data": {"turn": 1, "step": 1, "chunk": fields}}


@pytest.mark.parametrize(
    "spelling",
    [
        AWKWARD,
        json.dumps(AWKWARD)[1:-1],
        json.dumps(json.dumps(AWKWARD, ensure_ascii=False)[1:-1])[1:-1],
        json.dumps(AWKWARD)[1:-1].replace("/", "\\/"),
        quote(AWKWARD, safe=""),
        quote(AWKWARD, safe="!'()*"),
        AWKWARD.replace("'", "'\\''"),
        base64.b64encode(AWKWARD.encode()).decode().rstrip("="),
    ],
)
def test_every_spelling_goes_from_a_prompt_a_call_and_its_pieces(spelling):
    log = Log("a", "/w").prompt(f"use {spelling} now").shell(f"login {spelling} -v")
    events = redacted(lines_of(log), AWKWARD)
    [prompt, reply, call] = [
        e["data"] for e in events if e["type"] in ("user/message", "assistant/message", "tool/call")
    ]
    assert prompt["content"][0]["text"] == "use [redacted] now"
    assert json.loads(call["arguments"]) == {"command": "login [redacted] -v"}
    [row] = reply["stream"]
    assert reply["message"]["content"][0]["arguments"] == call["arguments"] == "".join(row["args"])
    assert len(row["args"]) == len(row["dt"]) + 1


@given(st.lists(st.integers(0, 40), max_size=12), st.booleans())
def test_a_reply_that_broke_off_is_redacted_however_it_was_split(cuts, is_format_0):
    text, edges = f"it is {KEY}, ok?", [0, *sorted(cuts), 99]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    rows = [chunk(type="text-delta", index=0, text=piece) for piece in pieces]
    if is_format_0:
        title = {"type": "session/title", "seq": 2, "data": {"title": "In between"}}
        chunks = [event["data"] for event in redacted([rows[0], title, *rows[1:]], KEY) if event != title]
    else:
        [event] = redacted([{"type": "assistant/attempt", "data": {"stream": [row["data"] for row in rows]}}], KEY)
        chunks = event["data"]["stream"]
    assert len(chunks) == len(pieces)
    assert "".join(each["chunk"]["text"] for each in chunks) == "it is [redacted], ok?"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"cut {KEY[:14]}", "cut [redacted]"),
        (f"{KEY[:14]}\n\n[... pruned ...]\n\n{KEY[-13:]} end", "[redacted]\n\n[... pruned ...]\n\n[redacted] end"),
        (f"{KEY}{KEY} {KEY}", "[redacted][redacted] [redacted]"),
        (f"a sibling {KEY[:14]}0000 stays", None),
        (f"too little {KEY[:6]}", None),
    ],
)
def test_a_part_of_a_secret_goes_only_where_the_text_was_cut(text, expected):
    assert Redactor([KEY]).replace(text)[0] == (expected or text)


def test_a_short_stump_goes_from_a_title_only_if_the_log_holds_the_secret():
    for prompt, title in [(KEY, "Use [redacted]"), ("nothing", f"Use {KEY[:5]}")]:
        log = Log("a", "/w").prompt(prompt).title(f"Use {KEY[:5]}")
        assert redacted(lines_of(log), KEY)[-1]["data"]["title"] == title


@pytest.mark.parametrize(
    "word", ["assistant/message", "surfaceOp", "completed", "next-turn", "file_path", "my-session"]
)
def test_structure_stays_while_the_same_word_goes_from_the_text(word):
    def lines(said):
        return lines_of(Log("my-session", "/w").prompt(said).call("read", {"file_path": "a"}, said).reply("ok"))

    redactor = LogRedactor(Redactor([word]))
    assert list(redactor.redact(lines(word))) == lines("[redacted]")
    assert redactor.is_in_structure


@pytest.mark.parametrize(
    ("secret", "arguments", "expected"),
    [
        ("48151623", '{"pin": 48151623, "n": 1.50}', '{"pin": "[redacted]", "n": 1.50}'),
        ("nabcdef", '{"a": "x\\nabcdef"}', '{"a": "x\\nabcdef"}'),
        ("abcdef\\", '{"a": "abcdef\\\\"}', '{"a": "[redacted]"}'),
        (KEY, f'{{"id": {{"{KEY}": true}}, "name": "{KEY}"}}', '{"id": {"[redacted]": true}, "name": "[redacted]"}'),
        (KEY, f'{{"unfinished": "{KEY}', '{"unfinished": "[redacted]'),
    ],
)
def test_arguments_stay_json(secret, arguments, expected):
    [event] = redacted([{"type": "tool/call", "data": {"arguments": arguments}}], secret)
    assert event["data"]["arguments"] == expected


def test_odd_lines_lose_the_secret_and_nothing_else():
    deep = b'{"type":"x","seq":1,"data":' + b"[" * 5000 + b'"%s"' + b"]" * 5000 + b"}"
    lines = [b"not json %s", deep, b'{"type":"x","data":{"text":"\\ud83d %s"}}', b'["%s"]']
    untouched = b'{"type": "x",  "data": {"text": "\xff"}}\r'
    redactor = LogRedactor(Redactor([KEY]))
    result = list(redactor.redact([*(line % KEY.encode() for line in lines), untouched]))
    assert result == [*(line % b"[redacted]" for line in lines), untouched]
    assert redactor.places == {SecretPlace.OTHER_EVENTS: 4}


def test_a_password_that_could_be_a_word_goes_only_where_it_is_recognised():
    log = Log("a", "/w").prompt("PASSWORD=dragon\nA dragon flew.").call("login", {"password": "dragon"}, "ok")
    text = json.dumps(redacted(lines_of(log), detects=True))
    assert text.count("dragon") == text.count("A dragon flew.") == 2


def test_a_secret_across_two_reads_of_a_file_is_found(tmp_path):
    (path := tmp_path / "upload").write_bytes(b"." * (2**20 - 9) + KEY.encode())
    assert file_holds(path, Redactor([KEY]))
    assert not file_holds(path, Redactor([KEY[::-1]]))


@pytest.mark.parametrize("kind", ["tool/result", "assistant/chunk"])
def test_memory_does_not_follow_the_log(tmp_path, kind):
    source, target = tmp_path / "a.jsonl", tmp_path / "b.jsonl.zstd"
    request = [{"type": kind, "seq": 1, "data": {"text": KEY + " word" * 20_000}}, {"type": "step/end", "seq": 2}]
    write_log(source, list(map(encode, request)) * 400)
    redactor = LogRedactor(Redactor([KEY]))
    tracemalloc.start()
    write_log(target, redactor.redact(intact_lines(source)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert redactor.places.total() == 400
    assert peak < source.stat().st_size / 5


@pytest.mark.parametrize("is_format_0", [False, True])
@pytest.mark.parametrize(("thought", "is_signed"), [(f"They gave me {KEY}.", False), ("Let me see.", True)])
def test_reasoning_that_changes_loses_its_signature_in_every_copy(thought, is_signed, is_format_0):
    state = {"blocks": [{"type": "reasoning", "thinkingSignature": "c2lnbmVk"}, {"type": "text"}]}
    content = [{"type": "reasoning", "text": thought}, {"type": "text", "text": KEY}]
    rows = [chunk(type="reasoning-delta", index=0, text=thought), chunk(type="finish", replayState=state)]
    data = {"message": {"content": content, "source": {"kind": "model", "replayState": state}}}
    stream = {} if is_format_0 else {"stream": [row["data"] for row in rows]}
    reply = {"type": "assistant/message", "seq": 2, "data": data | stream}
    text = json.dumps(redacted([*rows, reply] if is_format_0 else [reply], KEY))
    assert KEY not in text
    assert text.count("replayState") == (2 if is_signed else 0)
