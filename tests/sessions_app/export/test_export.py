import csv
import io
import json
import re
import zipfile
from itertools import pairwise

import pytest

from dshadmin.demo.log import Log, blocks
from tests.support.clients import logged_in
from tests.support.mirror import sync

KEY = "sk-" + "9c4e7a1f" * 4
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
PASSWORD = "Zqcorrecthorse"


@pytest.fixture
def log(home):
    rows = ["-----BEGIN PRIVATE KEY-----", KEY_LINE, "-----END PRIVATE KEY-----"]
    log = Log("s", "/w").prompt(f"请用 {KEY}").title(f"Key {KEY}")
    log.call("read", {"file_path": "id"}, "\n".join(rows), {"lines": [{"text": row} for row in rows]})
    log.call("mcp__db__connect", {"options": {"password": PASSWORD}}, "connected")
    log.reply(f"I used `{KEY}`.\n\n```python\nprint(1)\n```").save(home)
    sync()
    return log


def exported(api, **options):
    response = api.send("GET", "/session/export", sessionId="s", **options)
    assert response["Content-Disposition"].startswith("attachment")
    return response.getvalue().decode()


def assert_no_secret(text):
    assert not any(piece in text for piece in ("9c4e7a", "a1f9c4", KEY_LINE[:20], PASSWORD[:5]))


@pytest.mark.parametrize(
    ("format", "count"),
    [("md", "Credentials masked: 5"), ("html", "Credentials masked</dt> <dd> 5"), ("json", '"maskedCredentials":7')],
)
def test_an_export_is_masked_and_says_how_many(log, api, format, count):
    text = exported(api.as_role("viewer"), format=format)
    assert_no_secret(text)
    assert count in " ".join(text.split()) and "请用" in text and "connected" in text


def test_raw_json_equals_the_decoded_log_and_needs_an_operator(log, api):
    header, *events = map(json.loads, log.lines)
    assert json.loads(exported(api.as_role("operator"), format="json", raw=True)) == {
        "header": header,
        "events": events,
    }
    for route in ("/session/export", "/session/history"):
        assert api.as_role("viewer").refused("GET", route, sessionId="s", raw=True) == "forbidden"


def test_pages_and_api_text_are_masked_until_an_operator_reveals_them(log, api):
    viewer, operator = logged_in("viewer"), logged_in("operator")
    for address in (
        "sessions_app/session/",
        "session/s/",
        "session/s/timeline/",
        "session/s/outline/",
        "search/?q=key",
    ):
        assert_no_secret(viewer.get(f"/admin/{address}").text)
    assert_no_secret(
        json.dumps([api.get(route, sessionId="s") for route in ("/sessions", "/session", "/session/history")])
    )
    for address in ("/admin/session/s/", "/admin/session/s/more/", "/admin/session/s/message/1/"):
        assert viewer.get(address, {"reveal": 1}).status_code == 403
        assert KEY in operator.get(address, {"reveal": 1}).text


def test_an_event_too_deep_to_mask_is_left_out(home, api):
    log = Log("s", "/w")
    log.add("tool/call", {"name": "x", "arguments": '{"a":' + "[" * 700 + f'"{KEY}"' + "]" * 700 + "}"})
    log.save(home)
    sync()
    assert_no_secret(exported(api, format="json"))


def test_an_export_past_the_limit_is_refused(log, api, settings):
    settings.MAX_EXPORT_BYTES = 300
    assert api.refused("GET", "/session/export", sessionId="s") == "too-large"


def test_a_reply_cannot_break_out_of_its_place_in_markdown(home, api):
    Log("s", "/w").prompt("```\nnever closed").reply("![x](http://example.com/x)").save(home)
    sync()
    text = exported(api)
    assert "````text\n```\nnever closed\n````" in text
    assert "```markdown\n![x](http://example.com/x)\n```" in text


def test_several_sessions_make_a_zip_with_a_file_each(log, home, pages):
    Log("t", "/w").title(f"Key {KEY}").save(home)
    sync()
    response = pages.post("/admin/sessions/export/", {"session": ["s", "t"], "format": "html"})
    with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
        assert len(set(archive.namelist())) == 2
        assert_no_secret(str(archive.namelist()) + "".join(archive.read(name).decode() for name in archive.namelist()))


def test_the_filtered_list_exports_as_json_and_csv(home, pages):
    for name in ("季度报告", "other"):
        Log(name, "/w").title(name).save(home)
    sync()
    assert [s["title"] for s in pages.get("/admin/sessions/list.json", {"q": "报告"}).json()["sessions"]] == [
        "季度报告"
    ]
    table = pages.get("/admin/sessions/list.csv", {"q": "报告"}).content.decode("utf-8-sig")
    assert [row["title"] for row in csv.DictReader(io.StringIO(table))] == ["季度报告"]
    heading = next(csv.reader(io.StringIO(table)))
    assert [heading.index(name) for name in ("formatVersion", "blank", "outputTokens", "size")] == [8, 18, 31, 32]


def test_the_command_writes_to_standard_output_or_a_file_but_never_among_the_logs(log, run, home, tmp_path):
    assert "请用" in run("export", "s", PYTHONIOENCODING="ascii").stdout
    run("export", "s", "--raw", "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text("utf-8"))["header"]["id"] == "s"
    run("export", "s", "-o", home.sessions / "--w--" / "out.jsonl", status=1)
    assert run("export", "nobody", status=1).stderr.count("\n") == 1


@pytest.mark.parametrize("raw", [False, True])
def test_json_holds_the_turns_that_only_an_older_generation_has(home, api, raw):
    log = Log("s", "/w").prompt("shared turn").reply("ok")
    log.save(home)
    log.prompt(f"later turn {KEY}").reply("late reply").save(home, "session.v3.jsonl.zstd")
    sync()

    document = json.loads(exported(api, format="json", raw=raw))

    older = json.dumps(document["olderGenerations"]["session.v3.jsonl.zstd"])
    assert "late reply" in older and "late reply" in exported(api, format="md")
    assert "shared turn" not in older and "late reply" not in json.dumps(document["events"])
    assert (KEY in older) == raw


@pytest.mark.parametrize("ending", ["attempt", "step/end", "next request", "end of log"])
def test_masked_json_holds_a_reply_that_exists_only_in_pieces(home, api, ending):
    log = Log("s", "/w").prompt("go")
    chunks = [{"type": "text-delta", "index": 0, "text": text} for text in ("Try ", KEY[:9], KEY[9:], " ne")]
    if ending == "attempt":
        log.add("assistant/attempt", {"stream": [{"type": "chunk", "chunk": chunk} for chunk in chunks]})
    else:
        following = [{"type": "finish"}, {"type": "text-delta", "index": 0, "text": "Whole"}]
        for chunk in chunks + (following if ending == "next request" else []):
            log.add("assistant/chunk", {"chunk": chunk})
    if ending == "step/end":
        log.add("step/end", {"turn": 1, "step": 1})
    (log.reply("Whole") if ending == "next request" else log).save(home)
    sync()

    text = exported(api, format="json")

    attempts = [event["data"]["content"] for event in json.loads(text)["events"] if event["type"].endswith("attempt")]
    assert attempts == [[{"type": "text", "text": "Try [masked api-key] ne"}]]
    assert "Try [masked api-key] ne" in exported(api, format="md")
    assert_no_secret(text)


def test_masked_json_hides_a_value_that_only_the_unsynced_end_of_the_log_gives_away(home, api):
    log = Log("s", "/w").prompt(f"try {PASSWORD}7").reply("ok")
    log.save(home)
    sync()
    log.prompt(f"DB_PASSWORD={PASSWORD}7").reply("ok").save(home)
    text = exported(api, format="json")
    assert_no_secret(text)
    assert json.loads(text)["maskedCredentials"] == text.count("[masked password]") == 4


@pytest.mark.parametrize("format", ["md", "json", "html"])
@pytest.mark.parametrize("control", "\x07\x7f\x85\x9f\u202a\u202e\u2066\u2069")
def test_no_export_holds_a_character_that_steers_a_terminal(home, api, format, control):
    Log("s", "/w").prompt(f"before{control}after").save(home)
    sync()
    text = exported(api, format=format, raw=True)
    assert "before" in text and control not in text


@pytest.mark.parametrize("format", ["md", "html"])
def test_calls_made_side_by_side_keep_their_results_in_a_long_export(home, api, format):
    log = Log("s", "/w").prompt("go")
    for step in range(30):
        names = [f"{step}-{number}" for number in range(4)]
        for name in names:
            log.add("tool/call", {"callId": name, "name": "grep", "arguments": json.dumps({"pattern": f"<{name}>"})})
        for name in names:
            message = {"source": {"kind": "tool", "callId": name}, "content": blocks(f"found <{name}>")}
            log.add("tool/result", {"message": message}, surfaceOp="append")
    log.save(home)
    sync()
    mentions = re.findall(r"(found )?(?:<|&lt;)(\d+-\d)", exported(api, format=format))
    results = [(earlier[1], name) for earlier, (is_result, name) in pairwise(mentions) if is_result]
    assert len(results) == 120 and all(call == name for call, name in results)
