import os
import re
import shutil

import pytest

from dshadmin.demo.log import Log, logged_hunks
from tests.sessions_app.changes.test_changes import LINES, TAB, mirrored
from tests.support.clients import logged_in
from tests.support.random_patches import KEY, git, try_patches
from tests.support.samples import digests


def assert_the_patch_leads_here(pages, original, project, top=None):
    before, patch = digests(original), pages.get(f"{TAB}patch/").content
    for options, expected in (([], digests(project)), (["-R"], before)):
        applied = git(original, "apply", *options, given=patch, top=top)
        assert (applied.returncode, digests(original)) == (0, expected), applied.stderr


def left_out(api, **fields):
    files = api.get("/session/changes", sessionId="s", **fields)["files"]
    return {re.split(r"[/\\]", file["path"])[-1]: file["leftOut"] for file in files if file["leftOut"]}


def test_git_takes_the_patch(home, project, pages, tmp_path):
    log = Log("s", project).put("whole", LINES).put("unread", LINES).put("unended", LINES.rstrip()).prompt("x")
    original = shutil.copytree(project, tmp_path / "original")
    log.read("whole").edit("whole", "line 1\n", "").edit("whole", "line 60\n", "end")
    log.read("unended").edit("unended", "line 58", "near the end")
    for old, new in [("line 50", "fifty"), ("line 10\n", ""), ("fifty", "50"), ("line 45", "45"), ("line 2\n", "2\n")]:
        log.edit("unread", old, new)
    log.write("子目录/a b.txt", "一\r\n二").write("empty", "").write("../outside", "1\n")
    mirrored(log, home)
    assert_the_patch_leads_here(pages, original, project)


@pytest.mark.parametrize("line", ["line 57", "line 59", "line 60"])
def test_a_patch_keeps_the_endings_of_a_file_that_has_changed_since(home, project, pages, tmp_path, line):
    log = Log("s", project).put("f", LINES.rstrip().replace("\n", "\r\n")).prompt("x")
    original = shutil.copytree(project, tmp_path / "original")
    mirrored(log.read("f").edit("f", line, "new"), home)
    changed = shutil.copytree(project, tmp_path / "changed")
    (project / "f").write_bytes((project / "f").read_bytes().replace(b"new", b"by hand"))
    assert_the_patch_leads_here(pages, original, changed)


def test_a_private_key_on_the_disk_neither_shifts_a_patch_nor_widens_it(home, project, pages):
    body = "".join(f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK{n}\n" for n in range(5))
    text = f"never logged\n-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n{LINES}"
    log = Log("s", project).put("far", text).put("near", text).prompt("x")
    mirrored(log.edit("far", "line 30", "thirty").edit("near", "line 1\n", "one\n"), home)
    patch = pages.get(f"{TAB}patch/").text
    assert "@@ -35,7 +35,7 @@" in patch and "# far" not in patch
    assert "+one" in patch and "never logged" not in patch and "MIIEvQ" not in patch


def test_an_edit_by_hand_between_calls_is_not_the_sessions(home, project, pages):
    log = Log("s", project).put("f", LINES).prompt("x").read("f").edit("f", "line 10", "ten")
    log.put("f", (project / "f").read_text().replace("line 30", "by hand")).read("f").edit("f", "line 50", "fifty")
    mirrored(log, home)
    assert re.findall(r"^\+(\w+)", pages.get(f"{TAB}patch/").text, re.MULTILINE) == ["ten", "fifty"]


@pytest.mark.parametrize("in_git", [False, True])
def test_a_random_patch_is_exact_or_left_out(home, project, admin, tmp_path, in_git):
    (scratch := tmp_path / "scratch").mkdir()
    outcomes = try_patches(range(40), home, project, scratch, admin, in_git)
    assert not [outcome for outcome in outcomes if outcome[1].isupper()]
    exact = sum(count for (_, outcome, _), count in outcomes.items() if outcome == "exact")
    assert exact / outcomes.total() > (0.7 if in_git else 0.25)


def test_a_twin_is_not_patched_when_the_lines_have_moved_since(home, project, pages, tmp_path):
    before = "".join(f"def {name}():\n a\n b\n c\n check\n d\n e\n f\n" for name in ("view", "delete"))
    log = Log("s", project).put("f", before).prompt("x").read("f")
    mirrored(log.edit("f", "view():\n a\n b\n c\n check\n", "view():\n a\n b\n c\n"), home)
    after, imports = (project / "f").read_text(), "import x\n" * 6
    (project / "f").write_bytes((imports + after).encode())
    patch = pages.get(f"{TAB}patch/").content
    (tmp_path / "f").write_bytes(before.encode())
    assert git(tmp_path, "apply", given=patch).returncode == 0 and (tmp_path / "f").read_text() == after


@pytest.mark.parametrize("name", ["made.txt", "app/made.txt", "__init__.py"])
def test_the_workspace_may_be_a_subfolder_of_a_repository(home, project, pages, tmp_path, name):
    log = Log("s", workspace := project / "app").put("old.txt", LINES).prompt("x")
    git(project, "init")
    copy = shutil.copytree(project, tmp_path / "copy")
    mirrored(log.read("old.txt").edit("old.txt", "line 9\n", "").write(name, "1\n" * ("made" in name)), home)
    assert_the_patch_leads_here(pages, copy / "app", workspace, top=copy)


def test_git_tells_the_endings_that_an_overwrite_or_an_edit_dropped(home, project, pages, tmp_path):
    workspace = project / "w"
    log = Log("s", workspace).put("crlf", "a\r\nb").put("bom", f"\ufeff{LINES}").prompt("x")
    original = shutil.copytree(workspace, tmp_path / "original")
    for command in ("init", "add .", "commit -m start"):
        git(project, *command.split())
    mirrored(log.read("crlf").write("crlf", "a\nc\n").read("bom").edit("bom", "line 2\n", ""), home)
    assert_the_patch_leads_here(pages, original, workspace)


def test_what_is_not_exact_is_left_out_by_name_everywhere(home, project, pages, api, run):
    log = Log("s", project).prompt("x").put("other", "a\r\nb\r\n")
    for name in ("gone", "kept", "sed"):
        log.put(name, LINES).read(name).edit(name, "line 30", "thirty")
    log.put("crlf", "a\r\nb\r\n").read("crlf").write("crlf", "a\nc\n").write("../outside", "1\n")
    log.write("build/made", "1\n").shell("sed -i s/1/2/ sed; rm -r build").put("sed", "2\n")
    mirrored(log.write("env", f"KEY={KEY}\n").write("redacted", "KEY=[redacted]\n"), home)
    for name in ("gone", "build/made", "redacted"):
        (project / name).unlink()
    (project / "kept").write_bytes((project / "kept").read_bytes().replace(b"line 32", b"by hand"))
    expected = {"gone": "endings", "crlf": "endings", "outside": "outside", "sed": "command", "made": "command"}
    expected |= {"env": "credential", "redacted": "redacted"}
    why, page, printed = left_out(api), pages.get(TAB).text, run("changes", "s")
    assert why.keys() == expected.keys() and all(word in why[name] for name, word in expected.items())
    assert "leaves out 7 files" in page and all(f"{name} is left out" in printed.stderr for name in expected)
    assert re.findall(r"^\+\+\+ b/(.*)", printed.stdout, re.MULTILINE) == ["kept"] and "by hand" not in printed.stdout
    assert "with its credentials" in page and "with its credentials" not in logged_in("viewer").get(TAB).text
    assert f"+KEY={KEY}" in pages.get(f"{TAB}patch/?reveal=1").text


def test_context_stops_short_of_a_credential(home, project, pages, tmp_path):
    log = Log("s", project).put("f", LINES.replace("line 28", f"KEY={KEY}")).prompt("x")
    original = shutil.copytree(project, tmp_path / "original")
    mirrored(log.read("f").edit("f", "line 30", "thirty"), home)
    assert "KEY" not in pages.get(f"{TAB}patch/").text
    assert_the_patch_leads_here(pages, original, project)


def test_apply_patch_is_listed_patched_and_rolled_back(home, project, pages, api, tmp_path):
    log, after = Log("s", project).put("f", LINES).prompt("x"), LINES.replace("line 30", "thirty")
    original = shutil.copytree(project, tmp_path / "original")
    text = "*** Begin Patch\n*** Update File: f\n@@\n-line 30\n+thirty\n*** Add File: new\n+1\n+\n*** End Patch"
    output = f"Success. Updated the following files:\nA {project / 'new'}\nM {project / 'f'}"
    log.call("apply_patch", {"input": text}, output, {"diffs": logged_hunks(project / "f", LINES, after)})
    mirrored(log.put("f", after).put("new", "1\n\n"), home)
    assert "2 files changed" in pages.get(TAB).text
    assert_the_patch_leads_here(pages, original, project)
    api.post("/files/rollback", sessionId="s", confirm="ROLL BACK 2 FILES")
    assert digests(project) == digests(original)


def test_what_apply_patch_removed_or_renamed_is_named(home, project, api):
    text = "*** Begin Patch\n*** Delete File: a\n*** Update File: b\n*** Move to: c\n-1\n+2\n*** End Patch"
    diffs = [{"path": "a", "oldText": "1\n", "newText": ""}]
    output = "Success. Updated the following files:\nM c\nD a"
    mirrored(Log("s", project).prompt("x").call("apply_patch", {"input": text}, output, {"diffs": diffs}), home)
    assert left_out(api).keys() == {"a", "b", "c"}


def unrecorded(api, project):
    files = api.get("/session/changes", sessionId="s")["unrecorded"]
    return {file["path"][len(str(project)) + 1 :].replace("\\", "/") for file in files}


def test_programs_and_terminals_may_change_files(home, project, api):
    log = Log("s", project).prompt("x").call("run_code", {"code": 'await tools.read({file_path: "no.txt"})'}, "")
    log.call("run_code", {"code": '(await import("node:fs")).writeFileSync("a.txt", "")'}, "")
    log.call("terminal_open", {"type": "shell", "cwd": "web"}, "started terminal session pty-1 [type: shell]\n")
    for terminal, text in [("pty-1", "cd src"), ("pty-1", "rm b.txt"), ("pty-2", "rm c.txt")]:
        log.call("terminal_send", {"sessionId": terminal, "text": text}, "")
    mirrored(log.shell("cd sub").shell("rm d.txt"), home)
    assert unrecorded(api, project) == {"a.txt", "web/src/b.txt", "c.txt", "d.txt"}


def test_a_terminal_that_is_sent_only_keys_shows_the_command_in_its_echo(home, project, api):
    log = Log("s", project).prompt("x").call("terminal_send", {"text": "\x1b[A"}, "ada@box:~$ rm a.txt\r\nrm b.txt")
    mirrored(log.call("terminal_send", {"text": "cat notes"}, "rm c.txt"), home)
    assert unrecorded(api, project) == {"a.txt"}


@pytest.mark.skipif(os.name == "nt", reason="Windows itself suggests other endings")
@pytest.mark.parametrize(
    ("name", "hint"),
    [("b.py", "a\r\n"), ("../.gitattributes", "* text eol=crlf\n"), (".editorconfig", "[*]\nend_of_line = CRLF\n")],
)
def test_an_overwrite_is_left_out_on_any_sign_of_other_endings(home, project, api, name, hint):
    mirrored(Log("s", project).put("a.py", LINES).prompt("x").read("a.py").write("a.py", "new\n"), home)
    assert not left_out(api)
    Log("s", project).put(name, hint)
    assert "endings" in left_out(api)["a.py"]


@pytest.mark.parametrize("old", ["a\r\nb\r\n", "a\nb", "\ufeffa\nb\n"])
@pytest.mark.parametrize("new", ["a\nc\n", "c\nb\n", "a\nb\nc\n"])
def test_git_rejects_an_overwrite_whose_endings_nothing_gave_away(home, project, pages, tmp_path, old, new):
    log = Log("s", project).put("f", old).prompt("x")
    original = shutil.copytree(project, tmp_path / "original")
    mirrored(log.read("f").write("f", new), home)
    applied = git(original, "apply", given=pages.get(f"{TAB}patch/").content)
    assert (original / "f").read_bytes().decode() == (old if applied.returncode else new)


def test_the_minimal_presets_shell_keeps_its_directory_until_it_is_reset(home, project, api):
    log = Log("s", project, agentPreset="minimal").prompt("x").shell("cd sub; (cd deep)")
    log.shell("cd typo", "bash: cd: typo: No such file or directory").shell("rm a.txt")
    mirrored(log.shell("exit", "[shell exited: code 0]\nThe persistent bash shell was reset").shell("rm b.txt"), home)
    assert unrecorded(api, project) == {"sub/a.txt", "b.txt"}
    listed = api.get("/session", sessionId="s")["session"]["files"]
    assert str(project / "sub" / "a.txt") in [file["path"] for file in listed]
