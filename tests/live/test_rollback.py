"""Roll back what the real DSH did. ROLLBACK_SEED, ROLLBACK_FILES and ROLLBACK_AFTERNOONS try others, and more."""

import os
import random
from collections import Counter
from pathlib import Path

from sessions_app.changes.turns import Turns
from sessions_app.dsh.recordings.settings import switch
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.random_edits import Story, judge_every_turn, share_refused
from tests.support.random_shell import Afternoon, picture
from tests.support.waiting import eventually
from trash_app.rollback.actions import RollbackRequest, roll_back
from trash_app.trash.plans.plan import PREVIEW, YES
from trash_app.trash.restores import restore_entries

SEED, FILES = int(os.environ.get("ROLLBACK_SEED", "0")), int(os.environ.get("ROLLBACK_FILES", "6"))
AFTERNOONS = int(os.environ.get("ROLLBACK_AFTERNOONS", "1"))
TURNS, FILES_IN_A_SESSION = 4, 6


def have_made(dsh, session_id, turn, calls):
    # The model makes each distinct line's call once, and the same read may be due again.
    lines = [tool_call(name, **arguments) + " " * (turn * 100 + at) for at, (name, arguments) in enumerate(calls)]
    dsh.prompt(session_id, "\n".join([*lines, "go on"]))


def act_out(dsh, stories):
    session_id = dsh.new_session()
    for turn in range(2, TURNS + 2):
        calls = [call for story in stories for call in story.agent_turn(turn)]
        have_made(dsh, session_id, turn, calls)
        for story in stories:
            story.hand_turn()
    return session_id


def test_every_roll_back_to_every_turn_is_right_or_refused(dsh, home, admin):
    dsh.start()
    sessions = {False: {}, True: {}}
    for by_hand, played in sessions.items():
        for first in range(SEED, SEED + FILES, FILES_IN_A_SESSION):
            seeds = range(first, first + FILES_IN_A_SESSION)
            stories = [Story(random.Random(seed), dsh.project / f"{by_hand}-{seed}.py", by_hand) for seed in seeds]
            played[act_out(dsh, stories)] = stories
    dsh.stop()
    for by_hand, played in sessions.items():
        outcomes = judge_every_turn(
            [story for stories in played.values() for story in stories],
            [
                (turn, roll_back(admin, home, RollbackRequest(session_id, turns=Turns(turn)), PREVIEW))
                for session_id in played
                for turn in range(2, TURNS + 2)
            ],
        )
        print(f"Edits by hand: {by_hand}. Refused: {share_refused(outcomes):.1%}. {dict(outcomes)}")
        assert outcomes["right"] and (by_hand or share_refused(outcomes) < 0.05)
    for session_id, stories in sessions[False].items():
        plan = roll_back(admin, home, RollbackRequest(session_id), PREVIEW)
        roll_back(admin, home, RollbackRequest(session_id), YES)
        restored = {item.key: item.subject.verdict.restored for item in plan.going}
        assert restored.items() <= {str(story.path): story.path.read_bytes() for story in stories}.items()


def spend(dsh, afternoon, by_hand):
    session_id = dsh.new_session()
    for turn in range(2, TURNS + 2):
        before = picture(afternoon.folder)
        have_made(dsh, session_id, turn, afternoon.calls())
        afternoon.turns[turn] = before, picture(afternoon.folder)
        for _ in range(by_hand * afternoon.rng.randint(1, 2)):
            afternoon.change_by_hand()
    return session_id


def test_with_a_recording_each_roll_back_of_any_turn_is_exact_or_refused(dsh, home, admin):
    dsh.permission_mode = "danger-full-access"
    switch(home, True)
    dsh.start_bridged()
    spent, outcomes = [], Counter()
    for seed in range(SEED, SEED + AFTERNOONS):
        for by_hand in (False, True):
            afternoon = Afternoon(random.Random(2 * seed + by_hand), dsh.project / f"{seed}-{by_hand}")
            spent.append((spend(dsh, afternoon, by_hand), afternoon, by_hand))
    dsh.stop()
    for session_id, afternoon, by_hand in spent:
        end, numbers = picture(afternoon.folder), list(afternoon.turns)
        for turns in [Turns(first, last) for first in numbers for last in {first, numbers[-1]}]:
            plan = roll_back(admin, home, RollbackRequest(session_id, turns=turns), PREVIEW)
            done = roll_back(admin, home, RollbackRequest(session_id, turns=turns), YES) if plan.going else plan
            now = picture(afternoon.folder)
            refused = {Path(item.key).relative_to(afternoon.folder).as_posix() for item in plan.refused}
            outcomes += afternoon.judge(range(turns.first, turns.last + 1), end, now, refused)
            if not by_hand and turns.last == numbers[-1]:
                assert (now, refused) == (afternoon.turns[turns.first][0], set())
            if done.entry_ids:
                restore_entries(admin, home, done.entry_ids, YES)
            assert picture(afternoon.folder) == end
        # Step by step, each roll-back on top of the one before.
        for first in () if by_hand else reversed(numbers):
            request = RollbackRequest(session_id, turns=Turns(first))
            if roll_back(admin, home, request, PREVIEW).going:
                roll_back(admin, home, request, YES)
            assert picture(afternoon.folder) == afternoon.turns[first][0]
    print(dict(outcomes))
    assert outcomes["exact"] > outcomes["refused"]


def test_the_conversation_goes_on_in_a_fork_from_before_the_turn(bridged, api):
    session_id = bridged.new_session("remember the plum")
    bridged.prompt(session_id, tool_call("write", file_path="quince.txt", content="1\n"))
    request = {"sessionId": session_id, "fromTurn": 2, "fork": True}
    assert api.refused("POST", "/files/rollback", **request | {"fromTurn": 1}) == "bad-request"
    done = api.post("/files/rollback", confirm="ROLL BACK 1 FILES", **request)
    assert done["forkId"] in bridged.listed() and api.get("/session", sessionId=done["forkId"]), done["warnings"]
    bridged.prompt(done["forkId"], "go on")
    heard = bridged.model.heard(done["forkId"])
    assert "plum" in heard and "quince" not in heard and not (bridged.project / "quince.txt").exists()


def test_not_while_it_runs_and_then_the_agent_is_told(bridged, api):
    session_id = bridged.new_session(tool_call("write", file_path="made.txt", content="1\n"))
    request = {"sessionId": session_id, "confirm": "ROLL BACK 1 FILES", "tellAgent": True}
    bridged.prompt(session_id, "STREAM FOREVER", wait=False)
    sync()
    assert api.refused("POST", "/files/rollback", **request) == "session-running"
    api.post("/sessions/stop", sessionId=session_id, confirm=f"STOP SESSION {session_id}")
    eventually(lambda: not bridged.listed()[session_id]["running"])
    done = api.post("/files/rollback", **request)
    assert done["toldAgent"], done["warnings"]
    assert not (bridged.project / "made.txt").exists()
    eventually(lambda: "rolled back your changes" in bridged.model.heard(session_id))
