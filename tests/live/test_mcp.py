import re
import sys
from pathlib import Path

from dshadmin.demo.log import Log
from tests.support.clients import ROOT
from tests.support.mock_model import tool_call


def test_with_the_documented_configuration_the_agent_can_search(dsh, model, home, settings):
    Log("old", "/w").prompt("the kiwi crash").reply("The kiwi fix was a longer timeout.").save(home)
    documented = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "search.md").read_text("utf-8"), re.DOTALL)[1]
    patch = documented.replace("/path/to/.venv/bin/dshadmin", Path(sys.executable).as_posix())
    patch = patch.replace("[mcp]", f"[{(ROOT / 'manage.py').as_posix()}, mcp]")
    (home.root / "cordis.patch.yml").write_text(f"{patch}          DSHADMIN_DATA_DIR: {settings.DATA_DIR}\n", "utf-8")
    dsh.start()
    session_id = dsh.new_session(tool_call("mcp__dshadmin__search", query="kiwi", source=["assistant"]))
    assert "The kiwi fix was a longer timeout." in model.heard(session_id)
