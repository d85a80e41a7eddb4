"""A value that is recognised once is masked on every route."""

import json
import os
import random
import stat

import pytest
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.dsh.fold import reader as logs
from sessions_app.dsh.secrets.credentials import credentials_in_log
from sessions_app.mirror.index import parts
from sessions_app.models import MaskedValue, Message, Session
from sessions_app.sql import execute
from tests.support.clients import logged_in
from tests.support.mirror import append, found_in, snapshot, sync

VALUE = "Zq8w07Lm4Tx7Rb2Kd9"
TELLING = f"my password is {VALUE}"


def all_that_a_viewer_sees(api, session_id):
    viewer, pages = api.as_role("viewer"), logged_in("viewer")
    replies = [viewer.get(route, sessionId=session_id) for route in ("/sessions", "/session", "/session/history")]
    replies += [viewer.get("/session/note", sessionId=session_id), viewer.post("/timeline", sessionId=session_id)]
    found = viewer.post("/search", query="kiwi")
    hit_ids = [hit["id"] for hit in found["hits"] if hit["sessionId"] == session_id]
    selections = [{"sessionId": session_id, "hitIds": hit_ids}]
    replies += [found, viewer.post("/excerpt", selections=selections, contextRadius=3)]
    exports = [
        viewer.send("GET", "/session/export", sessionId=session_id, format=name) for name in ("md", "html", "json")
    ]
    addresses = [f"session/{session_id}/{page}" for page in ("", "timeline/", "outline/", "files/")]
    addresses += ["sessions_app/session/", "sessions_app/sessionfile/", "search/?q=kiwi", "doctor/"]
    shown = [pages.get(f"/admin/{address}") for address in addresses]
    assert {response.status_code for response in shown + exports} == {200}
    texts = [response.getvalue().decode() + response.get("Content-Disposition", "") for response in shown + exports]
    return "\n".join([json.dumps(replies), *texts])


def assert_hidden(api, session_id):
    seen = all_that_a_viewer_sees(api, session_id)
    assert "kiwi" in seen and VALUE[:7].lower() not in seen.lower()
    assert found_in(api, VALUE) == found_in(api, VALUE[:9]) == []


def is_in_index(word):
    """Deleting a word only adds a mark that names it again. It is gone once its part has been merged."""
    blocks = execute(parts.union("SELECT block FROM {index}_data"))
    return any(word.lower()[2:].encode() in block for (block,) in blocks)


def mention(log):
    """Use the value in every place, and in none so that it could be recognised."""
    log.prompt(f"kiwi {VALUE}").title(f"kiwi {VALUE[:9]}")
    path = f"{log.cwd}/{VALUE}.txt"
    log.call("write", {"file_path": path, "content": VALUE}, "ok", {"operation": "create", "path": path})
    log.call("skill", {"name": VALUE}, "ok").call(f"mcp__db__{VALUE}", {VALUE: [VALUE]}, f"a{VALUE}z", thought=VALUE)
    return log.reply(f"See `out/{VALUE}.log`.")


def test_a_value_is_masked_in_earlier_messages_and_everything_made_from_them(home, api):
    mention(Log("s", "/w")).prompt(TELLING).reply("ok").save(home)
    sync()
    api.post("/sessions/note", sessionId="s", text=f"kiwi {VALUE}")
    assert_hidden(api, "s")
    assert VALUE in Message.objects.of(Session.objects.get()).first().unmasked


def test_a_value_that_a_later_turn_gives_away_is_masked_in_what_was_stored(home, api):
    log = mention(Log("s", "/w"))
    path = log.save(home)
    sync()
    assert found_in(api, VALUE)
    append(log.prompt(TELLING).reply("ok"), path)
    sync()
    assert_hidden(api, "s")
    append(log.prompt(f"again {VALUE}").reply("ok"), path)
    sync()
    assert_hidden(api, "s")
    grown = snapshot()
    sync(full=True)
    assert snapshot() == grown


def test_a_value_that_is_found_late_leaves_the_index_for_good(home, api):
    log = Log("s", "/w").prompt("kiwi").shell("cat notes", f"kiwi {VALUE} and {VALUE}", thought=VALUE).reply("ok")
    path = log.save(home)
    sync()
    assert is_in_index(VALUE)
    append(log.prompt(TELLING).reply("ok"), path)
    sync()
    assert_hidden(api, "s")
    assert not is_in_index(VALUE)
    assert VALUE in Message.objects.get(kind="tool-result").unmasked


def test_a_value_that_a_later_stretch_gives_away_is_masked(home, api, monkeypatch):
    monkeypatch.setattr(logs, "STRETCH_BYTES", 1)
    mention(Log("s", "/w")).prompt(TELLING).reply("ok").save(home)
    sync()
    assert_hidden(api, "s")


@pytest.mark.parametrize("teller", ["root", "child", "fork"])
def test_subagents_and_forks_share_what_any_of_them_gives_away(home, api, teller):
    root = mention(Log("root", "/w"))
    family = {"root": root, "fork": mention(root.fork("fork"))}
    family["child"] = mention(root.prompt("go").subagent("child", f"kiwi {VALUE}"))
    paths = {name: log.save(home) for name, log in family.items()}
    sync()
    append(family[teller].prompt(TELLING).reply("ok"), paths[teller])
    sync()
    for name in family:
        assert_hidden(api, name)


def test_a_sync_that_finds_nothing_new_reads_no_log_again(home, monkeypatch):
    root = Log("root", "/w").prompt(TELLING)
    mention(root.subagent("child", "look")).save(home)
    root.save(home)
    sync()
    monkeypatch.setattr(Message.objects, "of", None)
    assert sync().read == 0


def test_an_ordinary_word_and_another_session_are_left_alone(home, api):
    Log("s", "/w/shop2024").prompt(f"DB_PASSWORD=postgres PASSWORD=shop2024 {TELLING}").reply("postgres shop2024").save(
        home
    )
    Log("other", "/w").prompt(f"kiwi {VALUE}").save(home)
    sync()
    prompt, reply = (message["text"] for message in api.get("/session/history", sessionId="s")["messages"])
    assert prompt.count("[masked password]") == 3 and reply == "postgres shop2024"
    assert found_in(api, VALUE) == ["other"]


@pytest.mark.usefixtures("no_keep")
def test_a_relative_keeps_no_value_that_its_own_log_lacks(home):
    source = Log("source", "/w").prompt("hello").reply("hi")
    source.fork("fork").prompt("more").save(home)
    path = source.prompt(TELLING).save(home)
    sync()
    path.unlink()
    sync()
    assert list(Session.objects.values_list("session_id", "secrets", "secrets_mark")) == [("fork", None, "")]


def purge(api, session_id):
    api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")
    purge_the_trash(api)


def purge_the_trash(api):
    ids = [entry["id"] for entry in api.get("/trash")["entries"]]
    api.post("/trash/permanently-delete-batch", ids=ids, confirm=f"PURGE {len(ids)} ITEMS")


def fork_that_needs_its_source(home, source):
    source.fork("fork").prompt("more").reply("ok").save(home)
    source.prompt(TELLING).reply("ok").save(home)
    sync()


def test_a_forks_mask_outlasts_its_source_and_a_rebuild(home, api):
    fork_that_needs_its_source(home, mention(Log("source", "/w")))
    purge(api, "source")
    sync()
    assert_hidden(api, "fork")
    grown = snapshot()
    sync(full=True)
    assert_hidden(api, "fork")
    assert snapshot() == grown
    assert VALUE[1:5] not in str(list(MaskedValue.objects.values()))


def test_a_notes_mask_outlasts_the_source_and_goes_with_the_value(home, api):
    fork_that_needs_its_source(home, Log("source", "/w").prompt("kiwi").reply("ok"))
    api.post("/sessions/note", sessionId="fork", text=f"try {VALUE}")
    purge(api, "source")
    sync(full=True)
    assert_hidden(api, "fork")
    api.post("/sessions/redact", detected=True, confirm="REDACT 1 SESSIONS")
    assert api.get("/session/note", sessionId="fork")["note"]["text"] == "try [redacted]"
    assert not MaskedValue.objects.exists()


def lose_source(api, tmp_path):
    purge(api, "source")


def import_fork_alone(api, tmp_path):
    (backup := tmp_path / "fork.zip").write_bytes(api.send("POST", "/backup", sessionIds=["fork"]).getvalue())
    purge(api, "source")
    purge(api, "fork")
    assert not MaskedValue.objects.exists()
    api.post("/backup/import", path=str(backup), confirm="IMPORT 1 SESSIONS")


@pytest.mark.parametrize("parting", [lose_source, import_fork_alone])
@pytest.mark.parametrize("place", ["prompt", "edit", "note"])
def test_a_fork_stays_masked_alone_wherever_it_holds_the_value(home, project, api, tmp_path, place, parting):
    held = {each: VALUE if each == place else "nothing" for each in ("prompt", "edit", "note")}
    source = Log("source", project).prompt("kiwi").reply("ok")
    fork = source.fork("fork").prompt(f"see {held['prompt']}").put("run", f"PORT=1\nconnect {held['edit']}\n")
    fork.edit("run", "PORT=1", "PORT=2").reply("ok").save(home)
    sync()
    api.post("/sessions/note", sessionId="fork", text=f"try {held['note']}")
    source.prompt(TELLING).reply("ok").save(home)
    sync()
    parting(api, tmp_path)
    for full in (False, True):
        assert_hidden(api, "fork")
        assert VALUE not in str(api.as_role("viewer").get("/session/changes", sessionId="fork"))
        sync(not full)
    assert api.post("/sessions/redact", detected=True)["count"] == 1


@pytest.mark.parametrize("is_redacted", [False, True])
def test_what_is_remembered_of_a_value_goes_with_its_last_copy(home, api, is_redacted):
    fork_that_needs_its_source(home, Log("source", "/w").prompt(VALUE).reply("ok"))
    purge(api, "source")
    if is_redacted:
        api.post("/sessions/redact", detected=True, confirm="REDACT 1 SESSIONS")
    else:
        api.post("/sessions/delete", sessionId="fork", confirm="DELETE SESSION fork")
    sync(full=True)
    assert MaskedValue.objects.exists()
    purge_the_trash(api)
    assert not MaskedValue.objects.exists()


@pytest.mark.parametrize("is_told_late", [False, True])
def test_a_masked_path_stays_masked_in_the_trash_and_the_audit(home, project, api, is_told_late):
    def assert_masked():
        viewer, pages = api.as_role("viewer"), logged_in("viewer")
        seen = [json.dumps(viewer.get(route)) for route in ("/trash", "/audit")]
        seen += [pages.get(reverse(f"admin:trash_app_{name}_changelist")).text for name in ("trashentry", "auditrow")]
        assert "[masked password].txt" in seen[1] and not [text for text in seen if VALUE in text]

    log = Log("s", project).prompt("go" if is_told_late else TELLING).write(f"{VALUE}.txt", "x\n").reply("ok")
    path = log.save(home)
    [entry_id] = api.post("/files/rollback", sessionId="s", confirm="ROLL BACK 1 FILES")["entryIds"]
    if is_told_late:
        append(log.prompt(TELLING).reply("ok"), path)
        sync()
    (in_the_way := project / f"{VALUE}.txt").write_text("new")
    assert_masked()
    in_the_way.unlink()
    [session] = api.post("/sessions/delete", sessionId="s", confirm="DELETE SESSION s")["entryIds"]
    api.post("/trash/permanently-delete", id=session, confirm=f"PURGE {session}")
    sync(full=True)
    assert_masked()
    api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")
    assert (project / f"{VALUE}.txt").exists()
    assert_masked()


def test_a_subagents_masked_path_stays_masked_when_its_root_is_rolled_back(home, project, api):
    root = Log("root", project).prompt("go")
    root.subagent("child", "look").prompt(TELLING).write(f"{VALUE}.txt", "x\n").reply("ok").save(home)
    root.reply("ok").save(home)
    api.post("/files/rollback", sessionId="root", confirm="ROLL BACK 1 FILES")
    seen = json.dumps([api.get("/trash"), api.get("/audit")])
    assert "[masked password].txt" in seen and VALUE not in seen


def test_a_title_in_the_trash_is_masked_when_a_relative_gives_it_away(home, api):
    source = mention(Log("source", "/w"))
    source.save(home)
    path = (fork := source.fork("fork").prompt("more").reply("ok")).save(home)
    api.post("/sessions/delete", sessionId="source", confirm="DELETE SESSION source")
    append(fork.prompt(TELLING).reply("ok"), path)
    for full in (False, True):
        sync(full)
        seen = json.dumps(api.get("/trash"))
        assert "kiwi [masked password]" in seen and VALUE[:9] not in seen


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_FAMILY_SEEDS", 2))))
def test_however_a_family_grows_and_shrinks_its_mirror_equals_a_fresh_one(home, api, seed):
    rng, values = random.Random(seed), [VALUE, VALUE[::-1], "Tr0ub4dor!x"]
    logs = {"s": Log("s", "/w").prompt("go").reply("ok")}
    paths = {"s": logs["s"].save(home)}
    for step in range(14):
        name, value, choice = rng.choice(sorted(logs)), rng.choice(values), rng.random()
        if choice < 0.25:
            logs[f"f{step}"] = logs[name].fork(f"f{step}").prompt("on").reply("ok")
            paths[f"f{step}"] = logs[f"f{step}"].save(home)
        elif choice < 0.4 and len(logs) > 1:
            purge(api, name)
            del logs[name]
        else:
            said = rng.choice([f"see {value}", f"see {value}", f"my password is {value}"])
            append(logs[name].prompt(said).shell(f"run {rng.choice(values)}").reply("ok"), paths[name])
        sync()
    grown = snapshot()
    sync(full=True)
    assert snapshot() == grown


def test_a_value_keeps_its_first_kind_however_the_log_was_read(home):
    path = (log := Log("s", "/w").prompt(TELLING).reply(VALUE)).save(home)
    sync()
    append(log.prompt(f"BOT_TOKEN={VALUE}").reply(VALUE), path)
    sync()
    grown = snapshot()
    sync(full=True)
    assert snapshot() == grown


def test_a_value_in_the_lines_around_an_edit_is_detected_and_masked_in_other_diffs(home, project, api):
    log = Log("s", project).put(".env", f"PORT=1\nDB_PASSWORD={VALUE}\n").put("run", f"PORT=1\nconnect {VALUE}\n")
    log.prompt("kiwi").edit(".env", "PORT=1", "PORT=2").edit("run", "PORT=1", "PORT=2").reply("ok").save(home)
    sync()
    assert Session.objects.get().credentials == {"password": 1}
    assert VALUE not in str(api.as_role("viewer").get("/session/changes", sessionId="s"))
    assert api.post("/sessions/redact", detected=True)["count"] == 1


def ask(log, question, answer):
    questions = [{"id": "q1", "question": question}, {"id": "q2", "question": "Which database?"}]
    answers = [{"id": "q1", "selected": [], "custom": answer}, {"id": "q2", "selected": [], "custom": "kiwi2024"}]
    return log.call("ask_user_question", {"questions": questions}, json.dumps({"answers": answers}))


@pytest.mark.parametrize(
    "answered",
    [
        lambda log: ask(log, "What is the password for the staging server?", VALUE),
        lambda log: ask(log, "请提供数据库的密码", f"用{VALUE}吧"),
        lambda log: log.reply("I need the API key for the staging server. Could you paste it?").prompt(VALUE),
        lambda log: log.reply("What is the password?").prompt("one sec").reply("Take your time.").prompt(VALUE),
        lambda log: log.reply("What is its password?").prompt(f"sure, it's {VALUE}, and be careful with it"),
        lambda log: log.call("terminal_send", {"text": "sudo ls"}, "[sudo] password for ada: ").call(
            "terminal_send", {"text": VALUE}, "ok"
        ),
    ],
)
def test_a_credential_that_is_given_in_answer_is_masked(home, api, answered):
    answered(Log("s", "/w").prompt("kiwi")).reply(f"I used {VALUE} on kiwi2024.").save(home)
    sync()
    assert_hidden(api, "s")
    assert Session.objects.get().secrets.keys() == {VALUE}


@pytest.mark.parametrize(("answer", "values"), [(VALUE, [VALUE]), ("skip", []), ("never mind, run python3 now", [])])
def test_a_question_is_remembered_until_the_next_prompt(home, answer, values):
    path = (log := Log("s", "/w").prompt("deploy").reply("Which password shall I use?")).save(home)
    sync()
    append(log.prompt(answer).reply("ok").prompt("Release2024").reply("ok"), path)
    sync()
    assert list(Session.objects.get().secrets or {}) == values


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("The password reset works. Which branch shall I push to?", []),
        ("密码重置已修复。推到哪个分支？", []),
        ("That password was refused. Which one shall I try?", ["kiwi-2.4b"]),
        ("What is the password? And which host?", ["kiwi-2.4b"]),
    ],
)
def test_an_answer_to_another_question_is_no_credential(home, question, values):
    Log("s", "/w").prompt("go").reply(question).prompt("kiwi-2.4b").save(home)
    sync()
    assert list(Session.objects.get().secrets or {}) == values


PRINTING = {
    "cat ~/.vault-token": "{}",
    'cd /srv && echo "${DB_PASSWORD}"': "{}\n",
    "printenv DB_HOST API_KEY": "kiwi-db-01\n{}\n",
    "whoami; echo $PASSWORD; git rev-parse --short HEAD": "kiwi2024\n{}\n3fa9c1d2",
    "printenv API_KEY || echo missing; ls -l": "{}\ntotal 0\nkiwi2024",
    "docker exec db cat /run/secrets/pg 2>/dev/null": "{}",
    "ssh web 'sudo cat /etc/app/db_password.txt'": "{}",
    "kubectl get secret pg -o jsonpath='{.data.password}' -n shop | base64 -d": "{}",
    "grep ^DB_PASSWORD= .env | cut -d= -f2": "{}",
    "curl -s localhost/login | jq -r .access_token": "{}",
    "vault kv get -field=password kv/shop": "{}",
    "aws ecr get-login-password --region eu-west-1": "{}",
    "gh auth token": "{}",
    "pass show work/db": "{}",
    "python -c \"import os; print(os.environ['API_KEY'])\"": "{}",
    "aws ssm get-parameter --name /prod/db/password --query Parameter.Value": "{}",
    "$env:DEPLOY_TOKEN": "{}\r\n",
    "Get-Content C:\\keys\\api_key.txt": "{}\r\n",
}
NOT_PRINTING = {
    "echo $PWD": "/Users/Ada/shop2024",
    "echo $TOKEN_URL": "{}",
    "git show -s --format=%H feature/token": "{}",
    "redis-cli get last_key": "{}",
    "echo $PASSWORD | md5sum | cut -c1-18": "{}",
    "echo $PASSWORD > .kept; git describe": "{}",
    "echo $PASSWORD | docker login --password-stdin": "{}",
    "git log -1 --format=%H -- secrets/token": "{}",
    "kubectl get secret db-password -o jsonpath={.metadata.uid}": "{}",
    "cat src/token.ts": "export{{}};",
    "printenv API_KEY": "(no output)",
}


def test_a_bare_value_is_masked_when_its_command_names_it(home):
    for number, (command, output) in enumerate((PRINTING | NOT_PRINTING).items()):
        Log(f"s{number}", "/w").prompt("go").title(command).shell(command, output.format(VALUE)).save(home)
    sync()
    found = {each.unmasked_title or each.title: list(each.secrets or {}) for each in Session.objects.all()}
    assert found == {command: [VALUE] * (command in PRINTING) for command in PRINTING | NOT_PRINTING}


@pytest.mark.parametrize(
    "shown",
    [
        lambda log: log.put("config/master.key", f"{VALUE}\n").read("config/master.key"),
        lambda log: log.put("d.yaml", f"# - name: DB_PASSWORD\n#   value: {VALUE}\n").read("d.yaml"),
        lambda log: log.write("secrets/db_password.txt", f"{VALUE}\n"),
        lambda log: log.call("terminal_send", {"text": "echo $PASSWORD"}, f"$ echo $PASSWORD\n{VALUE}\nada@web:~$ "),
    ],
)
@pytest.mark.parametrize("stretch_bytes", [1, logs.STRETCH_BYTES])
def test_a_bare_value_is_masked_in_other_tools_too(home, project, api, monkeypatch, shown, stretch_bytes):
    monkeypatch.setattr(logs, "STRETCH_BYTES", stretch_bytes)
    shown(Log("s", project).prompt("kiwi")).reply("ok").save(home)
    sync()
    assert_hidden(api, "s")


def test_masked_json_hides_ordinary_words_where_markdown_does(home, api):
    log = Log("s", "/w").prompt("in compose: MYSQL_ROOT_PASSWORD: sunflower")
    log.call("edit", {"file_path": "c.yml", "old_string": "x", "new_string": "password moonriver"}, "kiwi")
    log.call("login", {"user": {"pass": "bluebird", "password": 4815162}}, "ok").save(home)
    sync()
    seen = all_that_a_viewer_sees(api, "s")
    assert [word for word in ("sunflower", "moonriver", "bluebird", "4815162", "kiwi") if word in seen] == ["kiwi"]


def test_a_raw_logs_values_can_be_listed(home):
    log = Log("s", "/w").prompt(f"{TELLING} and DB_PASSWORD=postgres")
    path = log.call("connect", {"api_key": VALUE[::-1]}, "ok").save(home)
    assert credentials_in_log(str(path)) == {VALUE: "password", VALUE[::-1]: "api-key"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_a_raw_export_is_for_its_owner_only_even_over_an_existing_file(home, run, tmp_path):
    Log("s", "/w").prompt(TELLING).save(home)
    target = tmp_path / "out.md"
    target.write_text("old")
    target.chmod(0o644)
    run("export", "s", "--raw", "-o", str(target))
    assert stat.S_IMODE(target.stat().st_mode) == 0o600 and VALUE in target.read_text("utf-8")


def test_what_only_the_projection_cache_knows_is_masked_too(home, api):
    Log("s", "/w").prompt(f"kiwi, {TELLING}").save(home)
    catalog = {"head": {"values": [{"childId": "child", "label": f"kiwi {VALUE}"}]}}
    records = {
        "s": {"title": {"val": f"kiwi {VALUE[:9]}…"}, "subagentCatalog": {"val": catalog}},
        "child": {"turnOutline": {"val": {"turns": [{"response": f"I wrote `out/{VALUE}.txt`."}]}}},
    }
    home.projections.mkdir(parents=True)
    for name, rows in records.items():
        record = {"identity": {"cwd": "/w", "createdAt": 1}, "rows": rows}
        (home.projections / f"{name}.json").write_text(json.dumps({"record": record}))
    sync()
    assert sorted(map(str, Session.objects.all())) == ["kiwi [masked password]", "kiwi [masked password]…"]
    assert_hidden(api, "s")


@pytest.mark.parametrize("is_tagged_first", [True, False])
def test_a_value_that_is_typed_as_a_tag_is_masked_and_the_tag_still_works(home, api, is_tagged_first):
    log, shown = Log("s", "/w").prompt("kiwi").reply("ok"), "try [masked password]"
    log.fork("fork").prompt("kiwi again").reply("ok").save(home)
    Log("stranger", "/w").prompt("kiwi").reply("ok").save(home)
    (log if is_tagged_first else log.prompt(TELLING).reply("ok")).save(home)
    sync()
    api.post("/sessions/tag", sessionIds=["fork", "stranger"], add=[f"try {VALUE}", "bug"])
    if is_tagged_first:
        log.prompt(TELLING).reply("ok").save(home)
        sync()
    assert_hidden(api, "fork")
    viewer = api.as_role("viewer")
    assert viewer.get("/tags")["tags"] == [{"name": name, "sessions": 2} for name in ("bug", shown)]
    assert [len(viewer.get("/sessions", tag=tag)["sessions"]) for tag in (shown, f"try {VALUE}")] == [2, 0]
    purge(api, "s")
    assert_hidden(api, "fork")
    reply = api.post("/sessions/tag", sessionIds=["fork", "stranger"], remove=[shown])
    assert (reply["tags"], MaskedValue.objects.exists()) == ({"fork": ["bug"], "stranger": ["bug"]}, False)
