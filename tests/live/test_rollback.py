"""Roll back what the real DSH did. Set ROLLBACK_SEED and ROLLBACK_FILES to try other and more files."""

import os
import random

from sessions_app.changes.turns import Turns
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.random_edits import Story, judge_every_turn, share_refused
from tests.support.waiting import eventually
from trash_app.rollback.actions import RollbackRequest, roll_back
from trash_app.trash.plans.plan import PREVIEW, YES

SEED, FILES = int(os.environ.get("ROLLBACK_SEED", "0")), int(os.environ.get("ROLLBACK_FILES", "6"))
TURNS, FILES_IN_A_SESSION = 4, 6


def act_out(dsh, stories):
    session_id = dsh.new_session()
    for turn in range(2, TURNS + 2):
        calls = [call for story in stories for call in story.agent_turn(turn)]
        # The model makes each distinct line's call once, and the same read may be due again.
        lines = [tool_call(name, **arguments) + " " * (turn * 100 + at) for at, (name, arguments) in enumerate(calls)]
        dsh.prompt(session_id, "\n".join([*lines, "go on"]))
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
