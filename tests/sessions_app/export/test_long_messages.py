"""A message that is too long to hold as one string is exported whole, masked, and in little memory."""

import html
import json
import tracemalloc

import pytest
from markdown_it import MarkdownIt

from dshadmin.demo.log import Log, blocks
from sessions_app.access import local_actor
from sessions_app.dsh.log import long_texts
from sessions_app.dsh.log.long_texts import LONG_BYTES
from sessions_app.dsh.secrets import credentials
from sessions_app.dsh.secrets.credentials import EventMask
from sessions_app.export.files import FORMATS, export_session
from sessions_app.export.masked_events import masked_events
from sessions_app.lib.masking import Secrets
from sessions_app.models import Session
from sessions_app.transcript.terminal import conversation
from tests.support.mirror import sync

KEY = "sk-" + "9c4e7a1f" * 4
VALUE = "Zq7horse4Battery"
LINE = 'print("<b>\\n") # ```` 用户 😀 and some words after them\n'
LONG = f"{LINE * (LONG_BYTES // len(LINE))}key {KEY} at the end"


def with_reply(log, text):
    """Without the streamed copy, which would double the line."""
    log.add("assistant/message", {"message": {"role": "assistant", "content": blocks(text)}}, surfaceOp="append")
    return log


def exported(format, raw=False):
    with export_session(local_actor(), Session.objects.get(), format, raw).file as file:
        return file.read().decode()


def test_each_kind_of_long_message_is_whole_and_in_its_place(home, pages):
    log = Log("s", "/w").prompt("go").call("write", {"file_path": "a", "content": f"call {LONG}"}, f"result {LONG}")
    log.reply(f"reply {LONG}").prompt("afterwards").save(home)
    sync()
    for raw, text in ((True, LONG), (False, LONG.replace(KEY, "[masked api-key]"))):
        tokens = MarkdownIt().disable("inline").parse(exported("md", raw))
        fenced = [token.content for token in tokens if token.type == "fence"]
        assert fenced == [f"write\na\ncall {text}\n", f"result {text}\n", f"reply {text}\n"]
        assert tokens[-2].content == "afterwards"
        page = exported("html", raw)
        places = [page.find(html.escape(f"{kind} {text}")) for kind in ("call", "result", "reply")]
        assert 0 < places[0] < places[1] < places[2] and "<b>\\n" not in page
        events = {event["type"]: event["data"] for event in json.loads(exported("json", raw))["events"]}
        assert events["tool/result"]["message"]["content"] == blocks(f"result {text}")
        assert events["assistant/message"]["message"]["content"] == blocks(f"reply {text}")
        assert ("stream" in events["assistant/message"]) == raw
    printed = "\n".join(conversation(Session.objects.get(), in_full=True))
    assert printed.count(LINE) == 3 * LONG.count(LINE) and KEY not in printed
    for address in ("/admin/session/s/", "/admin/session/s/?at=4"):
        assert pages.get(address).text.count("Show all of it") == 2
    assert pages.get("/admin/session/s/message/2/").text.count("at the end") == 2


@pytest.mark.parametrize("ensure_ascii", [False, True])
@pytest.mark.parametrize("secrets", ["", f"{VALUE} 密{KEY[:9]}\x1b[31m{KEY[9:]} password=sunflower7 "])
def test_masking_in_pieces_gives_what_masking_whole_does(monkeypatch, ensure_ascii, secrets):
    text = "".join(f"{'é' * (number % 7)}{LINE}\x1b[0m{secrets}" for number in range(700))
    event = {"type": "tool/result", "data": {"content": blocks(text), "meta": {"lines": [{"text": "x"}]}}}

    def masked():
        mask = EventMask(Secrets({VALUE: "password"}))
        (pieces,) = masked_events([json.dumps(event, ensure_ascii=ensure_ascii).encode()], mask)
        pieces = list(pieces)
        return len(pieces), (b"".join(pieces), mask.kinds, mask.found)

    _, whole = masked()
    monkeypatch.setattr(long_texts, "LONG_BYTES", 1000)
    monkeypatch.setattr(credentials, "_PIECE_BYTES", 37)
    count, in_pieces = masked()
    assert count > 3 and in_pieces == whole


def peak_memory_of(format):
    tracemalloc.start()
    try:
        export_session(local_actor(), Session.objects.get(), format, raw=False).file.close()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_prompt_of_one_long_line_takes_little_memory(home):
    line = "word " * 200_000
    Log("s", "/w").prompt(line).save(home)
    sync()
    assert peak_memory_of("md") < 20 * len(line)


def test_an_emoji_does_not_multiply_the_memory_that_an_export_takes(home):
    text = "😀 " + "words that fill a long line of the reply, again and again\n" * 250_000 + KEY
    with_reply(Log("s", "/w").prompt("go"), text).save(home)
    sync()
    for format in FORMATS:
        assert peak_memory_of(format) < 4 * len(text), format
