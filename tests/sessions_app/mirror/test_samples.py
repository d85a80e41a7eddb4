"""Homes that the real DSH wrote, against what their scripts are known to have done."""

import json
import re
from collections import Counter

import pytest

from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.samples import SAMPLE_NAMES, _frames, digests, sample_files


def tokens(figures):
    return {"input": figures["input"], "cache_read": figures["cacheRead"], "output": figures["output"]}


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_every_session_matches_and_no_byte_changes(name, stage, home, api):
    expected = stage(name)
    before = digests(home.root)
    sync()

    assert api.get("/sessions", all=True)["total"] == len(expected)
    assert api.get("/sessions")["total"] == sum(session["origin"] is None for session in expected)
    for wanted in expected:
        got, own = api.get("/session", sessionId=wanted["id"])["session"], wanted["own"]
        kind = "subagent" if wanted["origin"] else "fork" if wanted["parent"] else "root"
        assert (got["title"], got["cwd"], got["parentSession"]) == (wanted["title"], wanted["cwd"], wanted["parent"])
        assert (got["kind"], got["formatVersion"], got["problems"]) == (kind, wanted["format_version"], [])
        assert (got["archived"], got["pinned"]) == (wanted["archived"], wanted["pinned"])
        assert (got["prompts"], got["toolCalls"]) == (own["human_messages"], own["tool_calls"])
        assert (got["label"], got["uploads"]) == (wanted.get("description"), len(wanted.get("attachments", [])))
        assert (tokens(got["tokens"]), tokens(got["compactionTokens"])) == (own["tokens"], own["compaction_tokens"])
        assert got["blank"] == (wanted["label"] == "never-prompted")
        uses = Counter({"/".join(filter(None, [i["name"], i["detail"]])): i["callCount"] for i in got["integrations"]})
        assert uses == Counter(own["skills"] | own["mcp_calls"])

        row = Session.objects.get(session_id=wanted["id"])
        counts = (own["assistant_messages"], own["tool_errors"], own["compactions"], wanted["turn_left_open"])
        assert (row.replies, row.tool_errors, row.compactions, row.turn_open) == counts
        messages = [m for m in api.get("/session/history", sessionId=wanted["id"])["messages"] if not m["inherited"]]
        assert [m["text"] for m in messages if m["kind"] == "prompt"] == wanted["prompts"]
        commands = [m["text"] for m in messages if (m["kind"], m["name"]) == ("tool-call", "bash")]
        assert len(commands) == len(own["commands"])
        assert all(command in text for command, text in zip(own["commands"], commands, strict=True))
    assert digests(home.root) == before


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_file_roles_match_and_only_created_files_are_deletable(name, stage, api):
    expected = {session["id"]: session for session in stage(name)}
    sync()

    for session_id in expected:
        got = api.get("/session", sessionId=session_id)["session"]
        tree = [expected[member["sessionId"]]["own"]["files"] for member in [got, *got["children"]]]
        for role in ("created", "modified", "read"):
            listed = {file["path"] for file in got["files"] if role in file["roles"]}
            assert listed == {path for files in tree for path in files[role]}
        deletable = {file["path"] for file in got["files"] if file["deletable"] and file["kind"] == "file"}
        assert deletable <= {path for files in tree for path in files["created"]}
        probable = {
            f["path"] for f in got["files"] if f["source"] == "session-projection-created" and f["kind"] == "file"
        }
        assert probable == {path for files in tree for path in files["created_by_shell"]}
        assert got["cwd"] not in [file["path"] for file in got["files"]]


def test_a_file_that_another_session_went_on_to_edit_is_kept(stage, api):
    sessions = {session["label"]: session["id"] for session in stage("v4-everyday")}
    sync()

    def file(label, ending):
        files = api.get("/session", sessionId=sessions[label])["session"]["files"]
        return next(file for file in files if file["path"].endswith(ending))

    assert file("skill-and-mcp", "BULLETIN.md")["deletable"]
    assert "other-session" in file("fix-bug", "calibration.md")["reasonCodes"]
    assert file("cjk-workspace-attachments", "水量 2027.csv")["reasonCodes"] == ["shared-attachment"]


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_a_sample_holds_no_prompt_of_dsh_and_no_path_of_a_real_machine(name):
    files = sample_files(name)
    text = b"".join(b"".join(_frames(data)) if path.endswith(".zstd") else data for path, data in files.items())
    assert set(re.findall(rb"(?<![\w./*-])/(?:home|tmp|var|root|usr|opt|Users)/\w+", text)) == {b"/home/demo"}
    assert re.findall(rb"You are an? |DeepSeek Harness|127\.0\.0\.1", text) == []
    headers = [line.decode() for line in text.split(b"\n") if line.startswith(b'{"type":"request/header"')]
    assert {tool["description"] for line in headers for tool in json.loads(line)["data"]["header"]["tools"]} <= {
        "(blanked)",
        "",
    }
