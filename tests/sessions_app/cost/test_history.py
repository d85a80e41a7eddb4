"""Spending is history: nothing that happens to a log afterwards lowers it or counts it twice."""

import random
import shutil

import pytest

from dshadmin.demo.log import Log
from dshadmin.stores import mirror
from sessions_app.cost import charges
from sessions_app.lib.times import from_millis
from sessions_app.models import Spending
from tests.support.mirror import append, sync
from tests.support.spending import EVENING, MILLION, millis, spend, spender

LATER = "2026-11-03T12:00Z"


@pytest.fixture
def log(home, project):
    """It and a bystander have each spent $0.15."""
    log = spender("s", project).title("Secret plans")
    log.folder = log.save(home).parent
    spender("other", project).save(home)
    sync()
    return log


def spent(api):
    cost = api.get("/stats")["cost"]
    return cost["amount"], cost["removedAmount"]


def trash(api, session_id="s"):
    api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")


def on_entry(api, route, verb):
    entry = api.get("/trash")["entries"][0]["id"]
    api.post(route, id=entry, confirm=f"{verb} {entry}")


def restore(api):
    on_entry(api, "/trash/restore", "RESTORE")


def purge(api):
    on_entry(api, "/trash/permanently-delete", "PURGE")


def confirmed(api, route, **fields):
    return api.post(route, confirm=api.post(route, **fields)["confirm"], **fields)


def rebuild():
    mirror.erase()
    sync()


def test_trash_restore_purge_rebuild_and_import(log, api, tmp_path):
    backup = tmp_path / "b.zip"
    backup.write_bytes(api.send("POST", "/backup", sessionIds=["s"]).getvalue())
    trash(api)
    assert spent(api) == (0.30, 0.15)
    restore(api)
    assert spent(api) == (0.30, 0)
    trash(api)
    purge(api)
    assert spent(api) == (0.30, 0.15)
    rebuild()
    assert spent(api) == (0.30, 0.15)
    confirmed(api, "/backup/import", path=str(backup))
    assert spent(api) == (0.30, 0)


def test_what_is_kept_holds_no_title_or_text(log, api, project):
    trash(api)
    purge(api)
    usage = '[[1793620800,"deepseek-official","deepseek-flash",[1000000,0,0,0],524288,1793620800000]]'
    assert Spending.objects.values_list().get(session_id="s")[1:] == ("s", 0, str(project), usage, 0)


@pytest.mark.parametrize("look_again", [sync, lambda: sync(full=True), rebuild])
def test_a_session_deleted_behind_our_back(log, api, look_again):
    shutil.rmtree(log.folder)
    look_again()
    assert spent(api) == (0.30, 0.15)


def test_a_session_that_was_in_the_trash_before_its_cost_was_known(log, api):
    trash(api)
    Spending.objects.all().delete()
    rebuild()
    assert spent(api) == (0.30, 0.15)


def test_lost_history_is_read_from_the_mirror_again(log, api):
    Spending.objects.all().delete()
    sync()
    assert Spending.objects.count() == 2


def test_a_sync_that_dies_between_the_two_databases_doubles_nothing(log, api, home, monkeypatch):
    append(spend(log, LATER), next(log.folder.iterdir()))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(charges, "_charge_rows", lambda *_: 1 / 0)
        sync()
    sync()
    assert spent(api) == (0.45, 0)


def test_a_fork_pays_only_for_its_own_turns_even_when_its_source_is_purged(log, api, home):
    spend(log.fork("fork"), LATER).save(home)
    sync()
    assert spent(api) == (0.45, 0)
    trash(api)
    purge(api)
    rebuild()
    assert spent(api) == (0.45, 0.15)


@pytest.mark.parametrize("moment", [EVENING, LATER])
def test_a_repaired_fork_gives_back_what_it_seemed_to_have_spent_while_it_had_no_header(log, api, home, moment):
    fork = spend(log.fork("fork"), moment)
    fork.save(home).write_bytes(b"".join(fork.frames[1:]))
    confirmed(api, "/sessions/repair", sessionIds=["fork"])
    assert spent(api) == (0.45, 0)


def test_a_repair_adds_nothing(log, api, home):
    log.pending.append(b'{"type":"user/mess\n')
    spend(log, LATER).save(home)
    assert confirmed(api, "/sessions/repair", sessionIds=["s"])["entryIds"]
    assert spent(api) == (0.45, 0)


def test_a_second_folder_with_the_same_id_adds_nothing(log, api, home):
    shutil.copytree(log.folder, home.sessions / "elsewhere" / "s")
    sync()
    assert spent(api) == (0.30, 0)


def test_a_moved_session_counts_once_and_follows_its_workspace(log, api, project):
    def by_workspace():
        return {row["path"]: row["amount"] for row in api.get("/stats")["cost"]["workspaces"]}

    project.with_name("moved").mkdir()
    moved = str(project.with_name("moved"))
    confirmed(api, "/sessions/move", sessionIds=["s"], to=moved)
    assert (spent(api), by_workspace()) == ((0.30, 0), {str(project): 0.15, moved: 0.15})
    rebuild()
    assert (spent(api), by_workspace()) == ((0.30, 0), {str(project): 0.15, moved: 0.15})
    restore(api)
    assert (spent(api), by_workspace()) == ((0.30, 0), {str(project): 0.30})
    purge(api)
    assert spent(api) == (0.30, 0)


def test_a_redaction_adds_nothing(log, api):
    confirmed(api, "/sessions/redact", text="question about kiwis")
    assert "kiwis" not in api.send("GET", "/session/export", sessionId="s").getvalue().decode()
    assert spent(api) == (0.30, 0)


def test_turns_that_are_cut_off_a_log_stay_paid_as_the_session_goes_on(log, api, home):
    kept = len(log.lines)
    spend(log, LATER).save(home)
    sync()
    next(log.folder.glob("session.*")).unlink()
    (log.folder / "session.v4.jsonl").write_bytes(b"".join(log.lines[:kept]))
    sync()
    assert spent(api) == (0.45, 0)
    for day, total in ((4, 0.60), (5, 0.75)):
        start = len(log.lines)
        with (log.folder / "session.v4.jsonl").open("ab") as file:
            file.writelines(spend(log, f"2026-11-0{day}T12:00Z").lines[start:])
        sync()
        assert spent(api) == (total, 0)


def test_a_request_seen_while_it_streamed_is_paid_once_though_it_ends_in_the_next_quarter_hour(home, project, api):
    log = spender("s", project, "2026-11-02T12:14:59Z")
    log.add("assistant/chunk", {"chunk": {"type": "usage", "usage": {"inputTokens": MILLION}}})
    path = log.save(home)
    sync()
    assert spent(api) == (0.30, 0)
    log.time += 2000
    append(log.reply("Done"), path)
    sync()
    assert spent(api) == (0.30, 0)
    assert [turn["requests"] for turn in api.get("/session/cost", sessionId="s")["turns"]] == [2]


def test_a_changed_price_reaches_purged_sessions(log, api):
    trash(api)
    purge(api)
    price = {"model": "DeepSeek-Flash ", "currency": "usd", "start": "2026/11/1", "output": 0}
    api.post("/prices", input=2, **price)
    assert spent(api) == (4, 2)
    saved = api.post("/prices", input=3, **price)
    assert spent(api) == (6, 3)
    assert api.get("/sessions")["sessions"][0]["cost"] == {
        "amount": 3,
        "currency": "USD",
        "tokens": MILLION,
        "unpricedTokens": 0,
    }
    assert api.post("/prices/delete", priceId=saved["priceId"])["prices"] == []
    assert spent(api) == (0.30, 0.15)


def minute(number):
    return f"2026-11-02T12:{number:02}Z"


def rewrite(folder, lines):
    for file in folder.glob("session.*"):
        file.unlink()
    (folder / "session.v4.jsonl").write_bytes(b"".join(lines))


@pytest.mark.parametrize("is_fork", [False, True])
@pytest.mark.parametrize("after_the_cut", [sync, rebuild, lambda: None])
def test_turns_lost_within_one_quarter_hour_stay_paid_and_the_next_ones_add(log, api, home, is_fork, after_the_cut):
    log = spend(log.fork("fork") if is_fork else log, minute(1))
    kept = list(log.lines)
    folder = spend(spend(log, minute(2)), minute(3)).save(home).parent
    sync()
    assert spent(api) == (0.75, 0)
    rewrite(folder, kept)
    after_the_cut()
    assert spent(api) == (0.75, 0)
    start = len(log.lines)
    rewrite(folder, kept + spend(log, minute(4), inputTokens=3 * MILLION).lines[start:])
    for look_again in (sync, rebuild):
        look_again()
        assert spent(api) == (1.20, 0)


def test_a_fork_that_loses_its_header_later_does_not_pay_for_its_source(log, api, home):
    fork = spend(log.fork("fork"), minute(1))
    path = fork.save(home)
    sync()
    path.write_bytes(b"".join(fork.frames[1:]))
    for look_again in (sync, rebuild, lambda: confirmed(api, "/sessions/repair", sessionIds=["fork"])):
        look_again()
        assert spent(api) == (0.45, 0)


def test_spending_as_release_0_2_0_stored_it_carries_over(log, api, home):
    """The fork has since lost one of its two turns, and `gone` has no log at all."""
    spend(log.fork("fork"), minute(1)).save(home)
    Spending.objects.all().delete()
    for session_id, millions in (("s", 1), ("fork", 2), ("gone", 4)):
        usage = f'[[1793620800,"deepseek-official","deepseek-flash",[{millions * MILLION},0,0,0]]]'
        Spending.objects.create(session_id=session_id, workspace="/w", usage=usage)
    for _ in range(2):
        rebuild()
        assert spent(api) == (1.20, 0.60)


def test_a_long_request_pays_its_tier_in_every_figure_and_after_a_purge(home, project, api):
    log = Log("s", project)
    log.provider = "anthropic"
    spend(log, EVENING, "claude-sonnet-4-5", inputTokens=200_000)
    spend(log, EVENING, "claude-sonnet-4-5", inputTokens=100_000, cacheReadTokens=100_001, outputTokens=1000).save(home)
    sync()
    short, long = 0.2 * 3, 0.1 * 6 + 0.100001 * 0.6 + 0.001 * 22.5
    turns = api.get("/session/cost", sessionId="s")["turns"]
    assert [turn["amount"] for turn in turns] == pytest.approx([short, long])
    assert spent(api) == pytest.approx((short + long, 0))
    trash(api)
    purge(api)
    rebuild()
    assert spent(api) == pytest.approx((short + long, short + long))


@pytest.mark.parametrize("seed", range(2))
def test_every_turn_that_a_sync_has_seen_is_paid_once_whatever_becomes_of_the_log(log, api, home, seed):
    chance, moment, tokens = random.Random(seed), millis(EVENING), 2 * MILLION
    log = log.fork("fork") if seed % 2 else log
    folder, versions = log.save(home).parent, [list(log.lines)]
    lines = versions[0]
    for _ in range(25):
        step = chance.choice(["turn", "turn", "older copy", "rebuild"])
        if step == "turn":
            moment += chance.randrange(1000, 400_000)
            start, size = len(log.lines), chance.randrange(1, 300_000)
            lines = lines + spend(log, from_millis(moment).isoformat(), inputTokens=size).lines[start:]
            versions.append(lines)
            tokens += size
        elif step == "older copy":
            lines = chance.choice(versions)
        rewrite(folder, lines)
        rebuild() if step == "rebuild" else sync()
        assert api.get("/stats")["cost"]["tokens"] == tokens
