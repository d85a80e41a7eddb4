"""Every verb, in seeded orders, among events from outside, kills and rebuilds. The rules are checked after each step.

TEST_TOGETHER_SEEDS names other seeds, such as 100-400 for a long run.
"""

import os

import pytest

from tests.support.mirror import sync

from .rules import RULES
from .steps import STEPS, start_session
from .world import World

FIRST, _, LAST = os.environ.get("TEST_TOGETHER_SEEDS", "1-4").partition("-")
STEPS_A_RUN = 40


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_nothing_is_lost_leaked_or_done_unseen(seed, home, api, run):
    world = World(seed, home.root.parent, api, run)
    try:
        for step in [start_session] * 2 + world.random.choices(list(STEPS), list(STEPS.values()), k=STEPS_A_RUN):
            world.history.append(step.__name__)
            step(world)
            sync()
            for rule in RULES:
                rule(world)
    except Exception as failure:
        failure.add_note("\n".join(world.history))
        raise
