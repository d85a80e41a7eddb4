import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge import handover
from sessions_app.dsh.bridge.state import DshState
from tests.support.mirror import sync


@pytest.fixture
def stopped_dsh(monkeypatch):
    """Searching the process table would take most of the time of a test that acts many times."""
    monkeypatch.setattr(handover, "dsh_state", lambda home, fresh: DshState())


@pytest.fixture
def family(home, project):
    """`root`, with a subagent, a grandchild and a fork. It made two files, edited one and read one."""
    for name in ("edited.txt", "read.txt"):
        (project / name).write_text("old")
    root = Log("root", project).prompt("Count the zebracorns").title("Quokka ledger")
    root.write("out/made.txt", "made").edit("edited.txt", "old", "new").read("read.txt")
    child = root.subagent("child", "Helper").prompt("help").write("out/by-child.txt", "child")
    child.subagent("grandchild", "Deep").prompt("dig").reply("dug").save(home)
    child.reply("helped").save(home)
    root.reply("Twelve zebracorns.").save(home)
    root.fork("fork").prompt("again").reply("ok").save(home)
    sync()
    return root
