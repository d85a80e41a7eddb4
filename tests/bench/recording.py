"""What recording adds to a shell call in the real DSH, as the CPU time of its process."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import psutil
from deepseek_harness_runtime import bundled_runtime_path

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.recordings.erasure import store_size
from sessions_app.dsh.recordings.settings import switch
from sessions_app.dsh.recordings.spans import read_spans
from tests.support.bulk_home import Text
from tests.support.mock_model import MockModel, tool_call
from tests.support.real_dsh import RealDsh
from tests.support.waiting import eventually

SIZES = (1_000, 20_000)
FILE_BYTES, FILES_IN_A_FOLDER = 11_000, 10
CALLS, ROUNDS = 15, 5


def fill(project, count):
    rng = random.Random(0)
    code = Text(rng).code
    for number in range(count):
        folder = project / f"package{number // 500}" / f"folder{number // FILES_IN_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        start = rng.randrange(len(code) - FILE_BYTES)
        (folder / f"file{number}.py").write_bytes(f"{number}{code[start : start + FILE_BYTES]}".encode()[:FILE_BYTES])


def milliseconds_a_call(dsh, is_recorded, calls):
    """Each call appends to one file."""
    switch(dsh.home, is_recorded)
    process, asked = psutil.Process(dsh.process.pid), len(dsh.model.requests)
    script = [tool_call("bash", description="Append", command=f"echo {number} >> notes") for number in range(calls)]
    before = sum(process.cpu_times()[:2])
    session_id = dsh.new_session("\n".join(script), wait=False)
    # Asking DSH whether it has finished would cost it time.
    eventually(lambda: len(dsh.model.requests) > asked + calls, 120)
    time.sleep(0.2)
    spent = sum(process.cpu_times()[:2]) - before
    whole = [span for span in read_spans(dsh.home, session_id, str(dsh.project)) if span.changes and not span.gap]
    if calls > 1 and len(whole) != calls * is_recorded:
        raise SystemExit(f"{len(whole)} of {calls} calls were recorded")
    return spent * 1000 / calls


def measure(folder, model, count):
    home = Home.at(folder / f"home{count}")
    home.root.mkdir()
    dsh = RealDsh(bundled_runtime_path(), home, folder / f"user{count}", model, folder / "libraries")
    dsh.permission_mode = "danger-full-access"
    fill(dsh.project, count)
    try:
        milliseconds_a_call(dsh.start_bridged(), False, CALLS)
        first = milliseconds_a_call(dsh, True, 1)
        # A busy machine can miss the deadline for the first copy, which then goes on.
        milliseconds_a_call(dsh, True, 1)
        added = [milliseconds_a_call(dsh, True, CALLS) - milliseconds_a_call(dsh, False, CALLS) for _ in range(ROUNDS)]
    finally:
        dsh.stop()
    spread = f"{statistics.median(added):.0f} ms ({min(added):.0f} to {max(added):.0f})"
    print(f"| {count:,} | {spread} | {first / 1000:.1f} s | {store_size(home) / 2**20:.0f} MB |", flush=True)


if __name__ == "__main__":
    print("| Files | Added to a call | First call | Store |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, MockModel() as model:
        for count in SIZES:
            measure(Path(scratch).resolve(), model, count)
