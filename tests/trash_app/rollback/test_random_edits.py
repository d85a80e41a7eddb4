"""The same property as tests/live/test_rollback.py, on many more files, in generated logs."""

import random

import pytest

from dshadmin.demo.log import Log
from sessions_app.changes.turns import Turns
from tests.support.random_edits import Story, judge_every_turn, play, share_refused
from trash_app.rollback.actions import RollbackRequest, roll_back
from trash_app.trash.plans.plan import PREVIEW

TURNS = 4


@pytest.mark.parametrize("by_hand", [False, True])
def test_every_roll_back_is_right_or_refused(home, project, admin, stopped_dsh, by_hand):
    stories = [Story(random.Random(seed), project / f"{seed}.py", by_hand) for seed in range(80)]
    log = Log("s", project)
    for turn in range(1, TURNS + 1):
        log.prompt("go on")
        for call in [call for story in stories for call in story.agent_turn(turn)]:
            play(log, *call)
        log.reply("done")
        for story in stories:
            story.hand_turn()
    log.save(home)
    plans = [
        (turn, roll_back(admin, home, RollbackRequest("s", turns=Turns(turn)), PREVIEW)) for turn in range(1, TURNS + 1)
    ]
    outcomes = judge_every_turn(stories, plans)
    assert share_refused(outcomes) < (0.6 if by_hand else 0.05), outcomes
