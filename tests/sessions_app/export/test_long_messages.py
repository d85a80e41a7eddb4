"""A message that is too long to format is exported whole and masked, as plain text."""

import json
import tracemalloc

from markdown_it import MarkdownIt
from markupsafe import escape

from dshadmin.demo.log import Log, blocks
from sessions_app.access import local_actor
from sessions_app.export.files import export_session
from sessions_app.models import Session
from sessions_app.transcript.items import LONG_BYTES
from sessions_app.transcript.terminal import conversation
from tests.support.mirror import sync

KEY = "sk-" + "9c4e7a1f" * 4
LINE = 'print("<b>\\n") # ```` 用户 😀 and some words after them\n'
LONG = f"{LINE * (LONG_BYTES // len(LINE))}key {KEY} at the end"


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
        assert fenced == [f"file_path a\ncontent call {text}\n", f"result {text}\n", f"reply {text}\n"]
        assert tokens[-2].content == "afterwards"
        page = exported("html", raw)
        places = [page.find(escape(f"{kind} {text}")) for kind in ("call", "result", "reply")]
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
