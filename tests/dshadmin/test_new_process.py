"""Most tests run commands where all of the product is loaded. A new process loads only what its command imports."""

import subprocess
import sys

import pytest

from tests.support.clients import ROOT
from tests.support.every_command import command_lines
from tests.support.surface import command_names

pytestmark = pytest.mark.slow

# These run until they are stopped, and their own tests start them.
SERVERS = {"serve", "mcp"}


def test_every_command_works_in_a_new_process(world, run):
    lines = [*command_lines(world), ["invite", "lin"], ["token", "robot"], ["bridge", "install"]]
    # One writes outside the scratch home, and the other needs a second home. Their help loads all that they import.
    lines += [["autostart", "--help"], ["bring", "--help"]]
    # A command's last line is the one that goes furthest.
    last_lines = {line[0]: line for line in lines}
    assert last_lines.keys() | SERVERS == command_names()
    world.keep()
    for name, line in last_lines.items():
        command = [sys.executable, ROOT / "manage.py", *line]
        finished = subprocess.run(command, input=b"hunter2222", env=run.environment, capture_output=True)
        assert b"Traceback" not in finished.stderr, finished.stderr
        # One session of this home is broken.
        finds_fault = name == "doctor" and "--confirm" not in line
        assert finished.returncode == int(finds_fault), (line, finished.stderr)
        world.put_back()
