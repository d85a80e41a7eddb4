"""A sync derives only for the sessions that changed and their kin, and ends where one that looked at all would."""

import random
import shutil

import pytest
from django.db.models import F

from dshadmin.demo.log import Log
from sessions_app.mirror import kin
from sessions_app.mirror.index import coverage
from sessions_app.models import Charge, Session, Withheld
from tests.support.leftovers import put_record
from tests.support.mirror import found_in, snapshot, sync
from tests.support.registry import save_registry

PASSWORD = "Zq8vLm2pX9wT"
DEEDS = [*["fork", "trash"] * 2, "child", "grow", "secret", "remove", "record", "registry", "exclude", "entry"]


@pytest.fixture
def looked_at(monkeypatch):
    """The ids of the sessions whose rows a derive step has loaded."""
    ids, rows_of = set(), kin.rows_of

    def noting(pks, columns):
        ids.update(Session.with_trashed.filter(pk__in=pks).values_list("session_id", flat=True))
        return rows_of(pks, columns)

    monkeypatch.setattr(kin, "rows_of", noting)
    return ids


def start(name, number, cwd="/w"):
    return Log(name, cwd, 1_790_000_000_000 + number * 10**6).prompt(f"word{name}").reply("Done.")


def test_only_the_kin_of_a_changed_session_are_looked_at(home, looked_at):
    source = start("source", 1)
    source.subagent("child", "Helper").prompt("help").reply("helped").save(home)
    source.reply("Helped.").save(home)
    fork = source.fork("fork").prompt("again").reply("ok")
    for log in (fork, start("stranger", 2), Log("blank", "/w")):
        log.save(home)
    sync()
    sync()
    looked_at.clear()
    sync()
    assert looked_at == set()
    fork.prompt("more").reply("ok").save(home)
    sync()
    assert looked_at == {"source", "child", "fork"}


def test_cousins_that_share_only_a_beginning_are_kin(home, api):
    source = start("source", 1)
    elder = source.fork("elder").prompt("one").save(home)
    source.fork("unsaved").fork("cousin").prompt("two").save(home)
    sync()
    sync()
    assert found_in(api, "wordsource") == ["elder"]
    shutil.rmtree(elder.parent)
    sync()
    assert found_in(api, "wordsource") == ["cousin"]


def test_a_sync_that_fails_while_deriving_leaves_the_work_to_the_next(home, api, monkeypatch):
    source = start("source", 1)
    source.save(home)
    sync()
    source.fork("fork").prompt("axolotl").reply("ok").save(home)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(coverage, "reconcile", lambda *_: 1 / 0)
        sync()
    assert found_in(api, "axolotl") == []
    assert sync().read == 0
    assert found_in(api, "axolotl") == ["fork"]


def test_kin_are_found_by_ids_that_json_would_cut_short(home):
    parent = start("odd\0one", 1)
    parent.subagent("odd\0two", "Helper").save(home)
    parent.save(home)
    sync()
    assert Session.objects.get(is_primary=True).child_count == 1


def test_a_long_line_of_subagents_is_followed_from_its_end(home, monkeypatch):
    monkeypatch.setattr(kin, "_TIES_PER_QUERY", 2)
    logs = [start("s0", 1)]
    for number in range(1, 8):
        logs.append(logs[-1].subagent(f"s{number}", "Helper").prompt("help"))
    for log in logs:
        log.save(home)
    sync()
    assert kin.of_session("s7") == sorted(Session.objects.values_list("pk", flat=True))


class Household:
    """Does to a home what DSH and its user might."""

    def __init__(self, home, api, seed):
        self.home, self.api, self.rng = home, api, random.Random(seed)
        self.logs, self.paths = [], {}

    def save(self, log):
        if log not in self.logs:
            self.logs.append(log)
        self.paths[log.id] = log.save(self.home)

    def attempt(self, route, **fields):
        assert self.api.send("POST", route, **fields).status_code in (200, 400)

    def act(self, number):
        rng, name = self.rng, f"s{number}"
        if len(self.logs) < 3 or rng.random() < 0.1:
            self.save(start(name, number, rng.choice(["/w", "/private"])))
            return
        log = rng.choice(self.logs)
        is_present = self.paths[log.id].exists() and Session.objects.filter(session_id=log.id).exists()
        entries = [entry["id"] for entry in self.api.get("/trash")["entries"]]
        match rng.choice(DEEDS):
            case "fork":
                self.save(log.fork(name).prompt(f"word{name} {PASSWORD}").reply("ok"))
            case "child":
                self.save(log.subagent(name, "Helper").prompt(f"word{name} {PASSWORD}").reply("ok"))
            case "grow":
                self.save(log.prompt(f"word{name}").reply("ok"))
            case "secret":
                self.save(log.prompt(f"DB_PASSWORD={PASSWORD}").reply("ok"))
            case "remove":
                shutil.rmtree(self.paths[log.id].parent, ignore_errors=True)
            case "record":
                put_record(self.home, log.id, [f"delegated{number}"])
                put_record(self.home, f"delegated{number}")
            case "registry":
                save_registry(self.home, {log.cwd: [log.id]}, archived=[rng.choice(self.logs).id])
            case "exclude" if is_present:
                whom = rng.choice([{"sessionId": log.id}, {"workspace": log.cwd}])
                self.attempt("/exclude", **whom, excluded=rng.random() < 0.7)
            case "trash" if is_present:
                self.api.post("/sessions/delete", sessionId=log.id, confirm=f"DELETE SESSION {log.id}")
            case "entry" if entries:
                verb, route = rng.choice([("RESTORE", "restore"), ("PURGE", "permanently-delete")])
                self.attempt(f"/trash/{route}", id=entries[0], confirm=f"{verb} {entries[0]}")


def all_that_is_derived():
    charges = sorted(Charge.objects.values_list("spender", "root_pk", "currency", "amount"), key=str)
    return snapshot(), list(Session.with_trashed.values()), list(Withheld.objects.values()), charges


@pytest.mark.parametrize("seed", range(3))
def test_looking_at_every_session_finds_nothing_left_to_do(home, api, seed):
    household = Household(home, api, seed)
    for number in range(40):
        household.act(number)
        sync()
        derived = all_that_is_derived()
        Session.with_trashed.update(stamp=F("stamp"))
        sync()
        assert all_that_is_derived() == derived, number
        # That second sync may have left notes, which must not do the next one's work for it.
        sync()
