"""Clocks for whole processes and for HTTP requests."""

import http.client
import json
import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple
from urllib.parse import quote

# A forked child starts with its parent's memory on the books, so a small process does the forking.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest single process

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def environment_for(home, data):
    unset = dict.fromkeys(("DSHADMIN_SESSIONS_ROOT", "DSHADMIN_TITLES_ROOT", "DSHADMIN_TRASH_DIR"), "")
    return {"DSH_HOME": str(home.root), "DSHADMIN_DATA_DIR": str(data)} | unset


def run(command, environment):
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    finished = subprocess.run(launch, env=os.environ | environment, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{command} failed: {finished.stderr}")
    seconds, peak = map(float, finished.stdout.split())
    return Cost(seconds, peak / (2**20 if sys.platform == "darwin" else 1024))


def median_cost(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


class Http:
    def __init__(self, port, headers=None):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self.headers = headers or {}
        self.used = time.monotonic()

    def send(self, path, body=None):
        if time.monotonic() - self.used > 30:
            self.connection.close()  # the server may have dropped it meanwhile
        self.used = time.monotonic()
        headers = self.headers | ({} if body is None else {"Content-Type": "application/json"})
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self.connection.request(method, quote(path, safe="/?&=%"), data, headers)
        self.response = self.connection.getresponse()
        content = self.response.read()
        if self.response.status >= 400:
            sys.exit(f"{path} answered {self.response.status}: {content[:300]}")
        return content

    def json(self, path, body=None):
        return json.loads(self.send(path, body))

    def once(self, path, body=None):
        start = time.perf_counter()
        self.send(path, body)
        return (time.perf_counter() - start) * 1000

    def milliseconds(self, path, body=None):
        """The median of 15 requests after a first one; of 3, where they are slow."""
        repeats = 15 if self.once(path, body) < 500 else 3
        return statistics.median(self.once(path, body) for _ in range(repeats))
