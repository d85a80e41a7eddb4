import hashlib
import json
import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sessions_app.dsh.home.audit import append_lines
from tests.support.needs import need_links
from trash_app.trash.disk.entries import find_unaccounted


def plugin_moves(world, source, group, stamp="2026-10-31T03-12-44-918Z", digest=None):
    digest = digest or hashlib.sha256(str(source).encode()).hexdigest()[:12]
    destination = world.home.trash / stamp / group / f"{source.name}-{digest}"
    destination.parent.mkdir(parents=True, exist_ok=True)
    return str(source.rename(destination))


def record(world, action, **fields):
    append_lines(world.home, [{"at": "2026-10-31T03:12:44.918Z", "action": action, "sessionId": "s", **fields}])


def edit_line(world, change):
    line = json.loads(world.home.audit_file.read_bytes())
    change(line)
    world.home.audit_file.write_text(json.dumps(line) + "\n")


def test_our_names_and_lines_are_the_plugins(world):
    world.add_session("s")
    path = world.write("report.md")
    world.trash(world.cargo("s", files=[path]))
    line = json.loads(world.home.audit_file.read_bytes())
    stamp, group, name = os.path.relpath(line["files"][0]["destination"], world.home.trash).split(os.sep)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z", stamp)
    assert (group, name) == ("files-s", f"report.md-{hashlib.sha256(str(path).encode()).hexdigest()[:12]}")
    assert line["sessions"][0]["source"] == str(world.directory("s"))
    assert (line["action"], line["actor"], line["childSessionCount"]) == ("session-tree-trash", "ada", 0)


def test_what_the_plugin_trashed_is_listed_and_restored(world):
    world.add_session("child")
    world.add_session("s")
    report, note = world.write("out/report.md"), world.write("note")
    before = world.in_place()
    sessions = [
        {"sessionId": name, "source": str(source), "destination": plugin_moves(world, source, "sessions-s", stamp)}
        for name, stamp in [("child", "2026-10-31T03-12-44-901Z"), ("s", "2026-10-31T03-12-44-902Z")]
        if (source := world.directory(name))
    ]
    sessions[1]["title"] = "Old title"
    files = [{"path": str(report.parent), "destination": plugin_moves(world, report.parent, "files-s")}]
    record(world, "session-tree-trash", sessions=sessions, files=files)
    record(world, "files-trash-or-hide", files=[{"path": str(note), "movedTo": plugin_moves(world, note, "files-s")}])
    assert [(entry.kind, entry.source, entry.title) for entry in world.entries()] == [
        ("session", str(world.directory("s")), "Old title"),
        ("directory", str(report.parent), ""),
        ("file", str(note), ""),
    ]
    assert not world.restore().refused
    assert world.in_place() == before


def test_a_name_with_another_hash_is_restored_only_into_the_sessions_own_workspace(world):
    note = world.write("note")
    moved = plugin_moves(world, note, "files-s", digest="0" * 12)
    record(world, "files-trash-or-hide", files=[{"path": str(note), "movedTo": moved}])
    assert world.restore().refused
    assert not world.restore(known_workspace=str(world.workspace)).refused


def test_content_whose_line_was_lost_is_unaccounted_for(world):
    world.trash_paths(world.write("lost"))
    [lost] = world.entries()
    world.home.audit_file.write_bytes(world.home.audit_file.read_bytes()[:-20])
    world.trash_paths(world.write("kept"))
    (world.home.trash / "dropped.txt").touch()
    (world.home.trash / ".DS_Store").touch()
    contents = world.contents()
    assert (len(contents.entries), list(contents.problems)) == (1, [1])
    assert find_unaccounted(world.home, contents) == [lost.destination, str(world.home.trash / "dropped.txt")]


@pytest.mark.parametrize(
    "destination",
    [
        "{workspace}/precious/a",
        "{trash}",
        "{trash}/audit.jsonl",
        "{stamp}",
        "{group}",
        "{group}/..",
        "{group}/.",
        "{group}/",
        "{group}/../../../{workspace.name}",
        "{stamp}/link/a",
        "{entry}/inner",
    ],
)
def test_an_edited_destination_is_no_entry(world, destination):
    need_links()
    precious = world.write("precious/a")
    world.trash_paths(world.write("folder/inner").parent)
    entry = world.entries()[0].destination
    group = os.path.dirname(entry)
    stamp = os.path.dirname(group)
    os.symlink(precious.parent, os.path.join(stamp, "link"), target_is_directory=True)
    edited = destination.format(
        workspace=world.workspace, trash=world.home.trash, stamp=stamp, group=group, entry=entry
    )
    edit_line(world, lambda line: line["files"][0].update(movedTo=edited))
    assert world.entries() == []
    assert "not an entry of this trash" in str(world.contents().problems[1])


@pytest.mark.parametrize("source", ["elsewhere/a", "home/profiles/a", "项目 one/.git/a", "项目 one/b", "项目 one/../a"])
def test_an_edited_source_is_not_restored(world, source):
    world.trash_paths(world.write("a"))
    before = world.in_place()
    edit_line(world, lambda line: line["files"][0].update(path=str(world.base / source)))
    [refusal] = world.restore(known_workspace=str(world.workspace)).refused.values()
    assert (refusal.code, world.in_place()) == ("protected-path", before)


@pytest.mark.parametrize("source", ["s", "home/sessions/s", "home/sessions/.trash/s", "home/sessions/--other--/s"])
def test_a_session_is_restored_nowhere_but_to_its_own_directory(world, source):
    world.add_session("s")
    world.trash(world.cargo("s"))
    before = world.in_place()
    edit_line(world, lambda line: line["sessions"][0].update(source=str(world.base / source)))
    [refusal] = world.restore(known_workspace=str(world.workspace)).refused.values()
    assert (refusal.code, world.in_place()) == ("protected-path", before)


def test_a_line_cannot_claim_the_content_of_another(world):
    world.trash_paths(world.write("a"))
    [entry], honest = world.entries(), world.home.audit_file.read_bytes()
    edit_line(world, lambda line: line["files"][0].update(path=str(world.workspace / "b")))
    forged = world.home.audit_file.read_bytes()
    world.home.audit_file.write_bytes(forged + honest + forged + honest)
    assert [found.source for found in world.entries()] == [entry.source]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(["\0", "/\0", "/\ud800", "/"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["path", "source", "destination", "movedTo", "sessionId"]), inner)
    ),
    max_leaves=6,
)


def test_a_line_of_any_shape_harms_no_other(world):
    world.trash_paths(world.write("a"))
    [entry], honest = world.entries(), world.home.audit_file.read_bytes()

    @settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.dictionaries(st.sampled_from(["sessionId", "cwd", "sessions", "files", "projections"]), VALUES))
    def check(fields):
        world.home.audit_file.write_bytes(honest)
        record(world, "session-tree-trash", **fields)
        assert world.entries() == [entry]

    check()
