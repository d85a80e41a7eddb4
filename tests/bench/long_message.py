"""What one message of 50 MB costs to export."""

import random

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import Home
from tests.bench.measure import environment_for, run
from tests.support.bulk_home import Text

BYTES = 50 * 2**20


def long_message_costs(manage, folder, seed, exports):
    """A tool's output, with a key to mask and an emoji, which makes a Python string four bytes a character."""
    home, code = Home.at(folder / ".dsh"), Text(random.Random(seed)).code
    output = (code * (BYTES // len(code) + 1))[:BYTES] + f"\n😀 sk-{'9c4e7a1f' * 4}"
    Log("long", "/w").prompt("Show the log").shell("cat build.log", output).reply("Done.").save(home)
    environment = environment_for(home, folder / "data")
    yield "First sync", run([*manage, "sync"], environment)
    for options in exports:
        yield f"`export {' '.join(options)}`", run([*manage, "export", "long", *options], environment)
