import json
import re
import shutil
import subprocess
import sys

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.models import Note, Session, Tag
from tests.support.clients import ROOT
from tests.support.faults import FAIL, KILL, every_step
from tests.support.mirror import sync
from tests.support.samples import digests
from tests.support.traces import content_of, events_of, traces
from trash_app.mending.redact.actions import redact
from trash_app.mending.redact.target import Wanted
from trash_app.trash.change import Change
from trash_app.trash.plans.plan import YES, Consent

ROUTE = "/sessions/redact"
KEY = "sk-9fQ2xLm7Vb4Tz8Kd1Rw6Yh3Nc5Jp0Gs"
# Nothing recognises this one, so it is stored in clear and indexed.
PLAIN = "zq81vexkolbruntafw77"
AWKWARD = 'Tr"ub\\4dor&密码-x91'


def write_record(home, session_id, **rows):
    home.projections.mkdir(parents=True, exist_ok=True)
    record = {"identity": {"formatVersion": 4}, "rows": {name: {"ver": 1, "val": val} for name, val in rows.items()}}
    home.projection_file(session_id).write_text(json.dumps({"version": 7, "record": record}))


def leak(home, project, secret):
    """It is in `root`, its subagent, its fork and an older generation, and not in `other`."""
    root = Log("root", project).prompt(f"Deploy with {secret} today").title(f"Deploy with {secret[:9]}")
    root.shell(f"deploy {secret}", f"used {secret}", thought=f"They gave me {secret}.")
    root.subagent("child", "Helper").prompt(f"check {secret}").reply("fine").save(home)
    root.reply(f"Done with {secret}.").save(home)
    root.save(home, "session.v3.jsonl.zstd")
    root.fork("fork").prompt("again").reply("ok").save(home)
    Log("other", project).prompt("unrelated").reply("ok").save(home)
    write_record(home, "root", title=f"Deploy with {secret[:9]}", turnOutline={"turns": [{"prompt": secret}]})
    sync()


def carry_out(api, **request):
    return api.post(ROUTE, **request, confirm=api.post(ROUTE, **request)["confirm"])


def statuses(reply):
    return {session["sessionId"]: session["code"] or session["status"] for session in reply["sessions"]}


def logs(home):
    return {path.relative_to(home.sessions): content_of(path) for path in home.sessions.rglob("*.zstd")}


def test_the_preview_shows_where_it_spread_and_changes_nothing(home, project, api):
    leak(home, project, PLAIN)
    before = digests(home.root)

    plan = api.post(ROUTE, text=f"\ufeff {PLAIN}\r\n")

    assert (plan["dryRun"], plan["confirm"]) == (True, "REDACT 3 SESSIONS")
    in_log = {"prompts": 2, "titles": 1, "replies": 6, "calls": 1, "results": 1}
    root = in_log | {"olderLogs": 11, "cache": 2}
    assert plan["places"] == {"root": root, "fork": in_log, "child": {"prompts": 2}}
    assert "already sent it" in plan["advice"][0]
    assert PLAIN[:8] not in json.dumps(plan)
    assert api.refused("POST", ROUTE, text=PLAIN, confirm="REDACT 1 SESSIONS") == "confirm-mismatch"
    assert digests(home.root) == before


@pytest.mark.parametrize("wrapping", ['"{}" \r\n', "\ufeff\ufeff{}\r\n", "`{}`", "\u200b{}\xa0", "“{}”"])
def test_a_secret_is_found_as_it_is_pasted_or_piped(home, project, api, wrapping):
    Log("a", project).prompt(f"use {PLAIN}").reply("ok").save(home)
    assert api.post(ROUTE, text=wrapping.format(PLAIN))["count"] == 1
    assert api.refused("POST", ROUTE, text=PLAIN.encode("utf-16-le").decode()) == "bad-request"


@pytest.mark.parametrize(("secret", "detected"), [(PLAIN, False), (AWKWARD, False), (KEY, False), (KEY, True)])
@pytest.mark.parametrize("at_once", [True, False])
def test_no_trace_is_left_after_the_purge(home, project, api, settings, secret, detected, at_once):
    leak(home, project, secret)
    write_record(home, "orphan", title=f"Old {secret}")
    task = {"sessionId": "gone", "record": {"id": "t", "prompt": f"renew {secret}"}}
    (home.root / "storages" / "schedule.json").write_text(json.dumps({"tables": {"tasks": {"t": task}}}))
    for session_id in ("root", "other", "gone"):
        Note.objects.create(session_id=session_id, text=f"was {secret}", author="a", updated_at="2027-01-01T00:00Z")
        Tag.objects.create(session_id=session_id, name=secret)
    sync()
    assert {"session.v4.jsonl.zstd", "root.json"} < set(traces(secret, home.root))
    assert traces(secret, settings.DATA_DIR)

    reply = carry_out(api, **({"detected": True} if detected else {"text": secret}), purge=at_once)

    assert set(statuses(reply).values()) == {"done"}
    assert reply["purged"] == at_once == (not reply["entryIds"])
    if ids := reply["entryIds"]:
        assert traces(secret, home.trash)
        assert not traces(secret, home.sessions, home.root / "storages")
        api.post("/trash/permanently-delete-batch", ids=ids, confirm=f"PURGE {len(ids)} ITEMS")
    assert traces(secret, home.root, settings.DATA_DIR) == []
    assert set(Note.objects.values_list("text", flat=True)) == {"was [redacted]"}
    assert (Note.objects.count(), Tag.objects.filter(name="[redacted]").count()) == (3, 3)
    assert api.get("/session", sessionId="root")["session"]["title"] == "Deploy with [redacted]"
    assert "Deploy with [redacted]" in home.projection_file("root").read_text()
    assert api.post("/search", query="redacted")["total"]
    assert not Session.objects.filter(credentials__isnull=False)
    assert api.post(ROUTE, text=secret)["sessions"] == []


def test_a_secret_that_is_only_in_a_note_leaves_the_database_files(home, project, api, settings):
    Log("a", project).prompt("x").reply("y").save(home)
    Note.objects.create(session_id="a", text=PLAIN, author="a", updated_at="2027-01-01T00:00Z")
    assert statuses(carry_out(api, text=PLAIN)) == {"a": "done"}
    assert traces(PLAIN, home.root, settings.DATA_DIR) == []
    assert [line.action for line in read_audit(home).lines] == ["session-redacted"]


def test_undo_brings_back_every_byte(home, project, api):
    leak(home, project, KEY)
    before = logs(home), home.projection_file("root").read_bytes()
    for entry_id in carry_out(api, text=KEY)["entryIds"]:
        api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")
    assert (logs(home), home.projection_file("root").read_bytes()) == before


def test_what_it_cannot_reach_is_named(home, project, api, settings):
    leak(home, project, PLAIN)
    Log("stranger", project).prompt(PLAIN).reply("ok").save(home)
    Log("binned", project).prompt(PLAIN).reply("ok").save(home)
    api.post("/sessions/delete", sessionId="binned", confirm="DELETE SESSION binned")
    (upload := home.attachments / "files" / "ab" / "abc" / "prod.env").parent.mkdir(parents=True)
    for path in (upload, settings.DATA_DIR / "corrupt-1.sqlite3"):
        path.write_text(PLAIN)

    reply = carry_out(api, text=PLAIN, sessionIds=["root"], purge=True)

    assert statuses(reply) == dict.fromkeys(["root", "child", "fork"], "done")
    assert [remnant["kind"] for remnant in reply["remains"]] == ["session", "trash", "upload", "file"]
    assert [entry["id"] for entry in api.get("/trash")["entries"]] == [reply["remains"][1]["id"]]
    assert PLAIN not in json.dumps(reply)


def leak_into_the_trash(home, project, api):
    """It is in `root`, in the version of it that a move left, and in a trashed fork. `clean` is trashed too."""
    root = Log("root", project).prompt(f"use {KEY}").reply("ok")
    for log in (root, root.fork("fork").prompt("again").reply("ok"), Log("clean", project).prompt("x").reply("ok")):
        log.save(home)
    (project / "new").mkdir()
    api.post("/sessions/move", sessionIds=["root"], to=str(project / "new"), confirm="MOVE 1 SESSIONS")
    api.post("/sessions/delete-batch", sessionIds=["fork", "clean"], confirm="DELETE 2 SESSIONS")


@pytest.mark.parametrize("afterwards", [False, True])
@pytest.mark.parametrize("wanted", [{"text": KEY}, {"detected": True}, {"detected": True, "sessionIds": ["root"]}])
def test_a_purge_takes_every_copy_in_the_trash_and_nothing_else(home, project, api, settings, wanted, afterwards):
    leak_into_the_trash(home, project, api)
    if afterwards:
        carry_out(api, **wanted)
    plan, before = api.post(ROUTE, **wanted, purge=True), digests(home.root)
    rewriting, purging = ("REDACT 0 SESSIONS", 3) if afterwards else ("REDACT 1 SESSIONS", 2)
    assert plan["confirm"] == f"{rewriting} AND PURGE {purging} ITEMS"
    assert [remnant["purgeable"] for remnant in plan["remains"]] == [True] * purging
    assert api.refused("POST", ROUTE, **wanted, purge=True, confirm=rewriting) == "confirm-mismatch"
    assert digests(home.root) == before

    reply = api.post(ROUTE, **wanted, purge=True, confirm=plan["confirm"])

    assert (reply["purged"], reply["remains"], traces(KEY, home.root, settings.DATA_DIR)) == (True, [], [])
    assert [entry["sessionId"] for entry in api.get("/trash")["entries"]] == ["clean"]


def test_on_the_page_one_tick_takes_every_copy(home, project, api, visit, settings):
    leak_into_the_trash(home, project, api)
    page = visit(reverse("redact") + "?detected=true")
    page.get_by_label("Also delete every copy in the trash permanently").check()
    page.get_by_label("Type REDACT 1 SESSIONS AND PURGE 2 ITEMS to confirm").fill("REDACT 1 SESSIONS AND PURGE 2 ITEMS")
    page.get_by_role("button", name="Replace it with [redacted]").click()
    expect(page.get_by_text("Its copies in the trash are deleted permanently.")).to_be_visible()
    assert traces(KEY, home.root, settings.DATA_DIR) == []


def test_what_is_detected_in_one_session_can_go_from_all_and_other_credentials_stay(home, project, api):
    for name, prompt in {"a": f"DB_PASSWORD={PLAIN}", "b": f"try {PLAIN} or {KEY}", "c": KEY}.items():
        Log(name, project).prompt(prompt).reply("ok").save(home)
    reply = carry_out(api, detected=True, sessionIds=["a"], everywhere=True)
    assert statuses(reply) == {"a": "done", "b": "done"}
    assert (len(traces(PLAIN, home.sessions)), len(traces(KEY, home.sessions))) == (0, 2)


def use_words_as_passwords(home, project, word):
    """`a` and its fork use the word as a password, `b` only as a word, and all three hold a random key."""
    first = Log("a", project).prompt(f"DB_PASSWORD={word} API_KEY={PLAIN}").reply("ok")
    first.fork("fork").prompt(f"connect {word}").reply("ok").save(home)
    first.save(home)
    Log("b", project).prompt(f"how do I tune {word}? See {PLAIN}").reply("ok").save(home)


def sessions_holding(home, text):
    return sorted(path.parent.name for path, content in logs(home).items() if text.encode() in content)


@pytest.mark.parametrize("word", ["postgresql", "mailbox", "postgresql15", "Summer2024!", "0123456789abcdef"])
@pytest.mark.parametrize("scope", [{}, {"sessionIds": ["a"], "everywhere": True}])
def test_a_detected_value_leaves_its_own_family_only_if_it_looks_random(home, project, api, word, scope):
    use_words_as_passwords(home, project, word)
    Note.objects.create(session_id="b", text=word, author="a", updated_at="2027-01-01T00:00Z")
    plan = api.post(ROUTE, detected=True, **scope)
    listed = [(value["hint"][:2], value["sessions"], value["copies"], value["everywhere"]) for value in plan["values"]]
    assert listed == [("zq", 3, 6, True), (word[:2], 2, 6, False)]
    assert word[:5] not in json.dumps(plan["values"])

    carry_out(api, detected=True, purge=True, **scope)

    assert (sessions_holding(home, word), sessions_holding(home, PLAIN)) == (["b"], [])
    assert Note.objects.get().text == word


@pytest.mark.parametrize("word", ["postgresql", "dragon"])
def test_a_detected_value_can_be_left_out_by_its_id(home, project, api, word):
    use_words_as_passwords(home, project, word)
    _, value = api.post(ROUTE, detected=True)["values"]
    assert api.refused("POST", ROUTE, detected=True, leaveOut=["0000"], confirm="REDACT 3 SESSIONS") == "bad-request"

    reply = carry_out(api, detected=True, leaveOut=[value["id"]])

    assert reply["values"][1] == value | {"leftOut": True}
    assert (sessions_holding(home, word), sessions_holding(home, PLAIN)) == (["a", "b", "fork"], [])


def test_a_shared_file_that_keeps_a_word_is_named(home, project, api):
    use_words_as_passwords(home, project, "postgresql")
    (reminders := home.root / "storages" / "schedule.json").parent.mkdir(exist_ok=True)
    task = {"sessionId": "gone", "record": {"id": "t", "prompt": "restart postgresql"}}
    reminders.write_text(json.dumps({"tables": {"tasks": {"t": task}}}))
    reply = carry_out(api, detected=True)
    assert "postgresql" in reminders.read_text() and str(reminders) in reply["remains"][0]["message"]


def test_the_command_leaves_a_value_out(home, project, run):
    use_words_as_passwords(home, project, "postgresql")
    [value_id] = re.findall(r"Recognised\t(\w+)\tpos•+l\t", run("redact", "--detected").stdout)
    run("redact", "--detected", "--leave-out", value_id, "--yes")
    assert (len(sessions_holding(home, "postgresql")), sessions_holding(home, PLAIN)) == (3, [])


def test_on_the_page_a_tick_leaves_a_value_out(home, project, visit):
    use_words_as_passwords(home, project, "postgresql")
    page = visit(reverse("redact") + "?detected=true")
    page.locator(".detected li", has_text="zq81").get_by_label("Leave out").check()
    expect(page.locator(".plan-going > li")).to_have_count(2)
    page.get_by_role("button", name="Replace it with [redacted]").click()
    expect(page.get_by_text("Sessions redacted: 2.")).to_be_visible()
    assert (sessions_holding(home, "postgresql"), len(sessions_holding(home, PLAIN))) == (["b"], 3)


def test_a_value_that_is_detected_after_the_preview_is_not_erased_unseen(home, project, api):
    log = Log("a", project).prompt(KEY).reply("ok")
    log.save(home)
    confirm = api.post(ROUTE, detected=True)["confirm"]
    log.prompt("DB_PASSWORD=postgresql").reply("ok").save(home)
    assert api.refused("POST", ROUTE, detected=True, confirm=confirm) == "confirm-mismatch"


def test_a_retry_finds_the_value_in_a_session_that_was_skipped(home, project, api):
    Log("teller", project).prompt(f"DB_PASSWORD={PLAIN}").reply("ok").save(home)
    path = Log("open", project).prompt(PLAIN).reply("ok").save(home)
    with hold_writer_locks([path.parent]):
        replies = [api.post(ROUTE, detected=True), carry_out(api, detected=True, purge=True)]
    assert PLAIN not in json.dumps(replies) and sessions_holding(home, PLAIN) == ["open"]

    carry_out(api, detected=True, purge=True)

    assert sessions_holding(home, PLAIN) == []


def test_an_open_or_damaged_session_is_refused_and_the_others_go(home, project, api):
    paths = {name: Log(name, project).prompt(KEY).reply("ok").save(home) for name in ("open", "damaged", "sound")}
    paths["damaged"].write_bytes(paths["damaged"].read_bytes() + b"rubbish" * 9)
    with hold_writer_locks([paths["open"].parent]):
        reply = carry_out(api, text=KEY)
    assert statuses(reply) == {"open": "session-running", "damaged": "upstream-error", "sound": "done"}


def test_a_secret_in_a_sessions_folder_name_is_kept_out_of_the_audit_file(home, project, api):
    Log("a", project / PLAIN).prompt(PLAIN).reply("ok").save(home)
    assert statuses(carry_out(api, text=PLAIN)) == {"a": "bad-request"}
    assert not home.audit_file.exists()


@pytest.mark.parametrize("request_", [{"detected": True}, {"text": "typed"}])
def test_a_private_key_goes_from_numbered_lines(home, project, api, request_):
    body = [(f"{KEY[3:]}{n}" * 2)[n:][:64].ljust(64, "Q") for n in range(4)]
    pem = "\n".join(["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"])
    meta = {"lines": [{"number": n, "text": line} for n, line in enumerate(pem.split("\n"))]}
    shown = "\n".join(f"{line['number']}: {line['text']}" for line in meta["lines"])
    Log("a", project).prompt("read it").call("read", {"file_path": "k"}, shown, meta).reply("ok").save(home)
    carry_out(api, **(request_ if "detected" in request_ else {"text": pem.replace("\n", "\r\n")}), purge=True)
    assert traces(KEY, home.root) == []


@pytest.mark.parametrize(
    "request_",
    [{}, {"text": " abc "}, {"text": "redacted"}, {"text": KEY, "detected": True}, {"text": KEY, "sessionIds": []}],
)
def test_a_request_that_could_do_harm_is_refused(home, api, request_):
    assert api.refused("POST", ROUTE, **request_) == "bad-request"


@pytest.mark.slow
@pytest.mark.parametrize("fault", [KILL, FAIL])
def test_a_redaction_that_is_cut_short_is_whole_and_audited_or_absent(home, project, admin, stopped_dsh, fault):
    def start_afresh():
        shutil.rmtree(home.root)
        root = Log("root", project).prompt(KEY)
        root.subagent("child", "Helper").prompt(KEY).reply("ok").save(home)
        root.reply("ok").save(home)
        write_record(home, "root", title=KEY)

    def act():
        redact(admin, home, Wanted(KEY), Consent("REDACT 2 SESSIONS"), purge=True)

    start_afresh()
    original = logs(home)
    act()
    whole, outcomes = logs(home), set()
    for trial in every_step(fault):
        start_afresh()
        trial.run(act)
        # Only the originals may hold it, wherever they are by now: never the journal or the audit file.
        assert all(re.match(r"session\.v4|root\.json|scratch-", name) for name in traces(KEY, home.root))
        sync()
        actions = [line.action for line in read_audit(home).lines]
        assert logs(home) == (whole if actions else original)
        assert bool(traces(KEY, home.projections)) == (not actions)
        assert bool(traces(KEY, home.root)) == (len(actions) < 2)
        outcomes.add(len(actions))
    assert outcomes == {0, 1, 2}


def test_the_command_takes_the_secret_from_standard_input(home, project, run):
    def command(*arguments):
        line = [sys.executable, ROOT / "manage.py", "redact", *arguments]
        done = subprocess.run(line, input=f"{AWKWARD}\r\n".encode(), env=run.environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        return (done.stdout + done.stderr).decode()

    leak(home, project, AWKWARD)
    preview = command()
    assert '--confirm "REDACT 3 SESSIONS"' in preview
    outcome = command("--confirm", "REDACT 3 SESSIONS")
    assert "already sent it" in outcome
    assert re.search(r"dshadmin trash purge \w{16} \w{16}\s", outcome)
    assert AWKWARD[:5] not in preview + outcome
    assert traces(AWKWARD, home.sessions) == []


def test_a_confirmation_holds_only_for_the_secret_that_was_previewed(home, project, pages):
    path = Log("a", project).prompt(f"{KEY} {PLAIN}").reply("ok").save(home)
    before, preview = events_of(path), pages.post(reverse("redact-plan"), {"secret": KEY})
    form = {"secret": PLAIN, "confirm": "REDACT 1 SESSIONS", "fingerprint": preview.context["plan"].fingerprint}
    assert pages.post(reverse("redact-plan"), form).status_code == 400
    assert events_of(path) == before


def test_on_the_pages_from_the_doctor_to_undo_and_from_a_session_to_the_purge(home, project, visit, settings):
    leak(home, project, KEY)
    page, addresses = visit(reverse("doctor")), []
    page.on("request", lambda request: addresses.append(request.url))
    page.locator("#credentials li", has_text="root").get_by_role("link", name="Redact…").click()
    page.get_by_role("button", name="Replace it with [redacted]").click()
    expect(page.get_by_text("Sessions redacted: 3.")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Restored 2 items.")).to_be_visible()

    page.goto(Session.objects.get(session_id="root").get_absolute_url())
    page.get_by_role("link", name="Redact…").click()
    page.get_by_label("A secret that I type or paste").check()
    page.get_by_label("The secret", exact=True).fill(KEY)
    with page.expect_response(re.compile("redact/plan")):
        page.get_by_role("button", name="Show where it is").click()
    expect(page.get_by_role("button", name="Show where it is")).to_be_enabled()
    page.get_by_role("button", name="Replace it with [redacted]").click()
    page.get_by_role("button", name="Delete every copy in the trash…").click()
    page.locator("#dialog [name=confirm]").fill("PURGE 2 ITEMS")
    page.locator("#dialog").get_by_role("button", name="Delete permanently").click()
    expect(page.get_by_text("Deleted 2 items permanently.")).to_be_visible()

    assert traces(KEY, home.root, settings.DATA_DIR) == []
    assert not [address for address in addresses if KEY[3:11] in address]


def test_a_trashed_older_log_and_a_copy_beside_the_log_are_named(home, project, api):
    log = Log("a", project).prompt(f"use {PLAIN} {'and go on ' * 50}").reply("ok")
    log.save(home, "session.v3.jsonl.zstd")
    path = log.save(home)
    shutil.copy(path, copy := f"{path}.bak")
    [older] = api.post("/cleanup/leftovers", confirm="DELETE 1 LEFTOVERS")["entryIds"]

    in_trash, beside = carry_out(api, text=PLAIN)["remains"]

    assert (in_trash["id"], beside["message"]) == (older, f"This file holds it: {copy}")


def test_a_subagent_without_a_log_stays_with_its_parent(home, project, api):
    Log("root", project).prompt(f"use {PLAIN}").reply("ok").save(home)
    write_record(home, "root", subagentCatalog={"head": {"values": [{"childId": "cached", "label": f"Try {PLAIN}"}]}})
    write_record(home, "cached", title="Remote")

    carry_out(api, text=PLAIN, purge=True)

    assert Session.objects.get(session_id="cached").parent_session == "root"
    assert PLAIN not in home.projection_file("root").read_text() + Session.objects.get(session_id="cached").label


def test_a_log_that_is_damaged_after_the_plan_is_not_passed_off_as_redacted(home, project, admin, monkeypatch):
    log, approves = Log("s", project).prompt(f"use {PLAIN}").reply("ok").save(home), Change.approves

    def damage_then_approve(*arguments):
        log.write_bytes(log.read_bytes() + b"not a frame" * 9)
        return approves(*arguments)

    monkeypatch.setattr(Change, "approves", damage_then_approve)
    [item] = redact(admin, home, Wanted(text=PLAIN), YES).items
    assert item.status == "refused"
