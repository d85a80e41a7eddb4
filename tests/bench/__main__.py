"""Time dshadmin through its commands, API and pages, beside agentsview where it has the same job."""

import argparse
import compileall
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from sessions_app.dsh.home.layout import Home, escape
from tests.bench import peer as agentsview
from tests.bench.long_message import long_message_costs
from tests.bench.measure import Http, environment_for, median_cost, run
from tests.support.bulk_home import NEEDLES, write_bulk_home

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[2] / "manage.py")]
API = "/api/dsh-session-monitor"
SESSIONS = "/admin/sessions_app/session/"
COMMON_WORDS = ["the", "self", "用户"]
LOOSE_WORDS = ["zorbulnet", "retrun valeu", "testing files zorbulent", "使用者密碼", "cannot find -lssl"]
FORMATS = ["md", "html", "json"]
EXPORTS = [["--format", name, *raw] for name in FORMATS for raw in ([], ["--raw"])]
HOMES = {"500": (500, None), "5000": (5000, None), "huge": (1, 4000)}


def report(work, ours, theirs="", ratio=None):
    ours, theirs = (f"{value:.1f} ms" if isinstance(value, float) else value for value in (ours, theirs))
    print(f"| {work} | {ours} | {theirs} | {f'{ratio:.1f}x' if ratio else ''} |", flush=True)


def megabytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


class Bench:
    def __init__(self, folder, name, seed, with_peer):
        self.home, self.data = Home.at(folder / ".dsh"), folder / "data"
        self.environment = environment_for(self.home, self.data)
        self.planted = write_bulk_home(self.home, HOMES[name][0], seed, HOMES[name][1])
        self.log = max(self.planted, key=lambda log: log.seq)
        self.peer = agentsview.Peer(self.home) if with_peer else None

    def command(self, *arguments):
        return run([*MANAGE, *arguments], self.environment)

    def first_sync(self):
        shutil.rmtree(self.data, ignore_errors=True)
        return self.command("sync")

    def compare(self, work, ours, theirs, repeats):
        """Turn about, so that a busy moment on the machine falls on both."""
        rounds = [(ours(), self.peer and theirs()) for _ in range(repeats)]
        own = median_cost([mine for mine, _ in rounds])
        other = self.peer and median_cost([their for _, their in rounds])
        report(work, own, other or "", other and other.seconds / own.seconds)

    def commands(self, repeats):
        self.compare("First sync, with index", self.first_sync, lambda: self.peer.sync(first=True), repeats)
        kept = megabytes_in(self.data / "keep")
        ours, theirs = megabytes_in(self.data) - kept, self.peer and megabytes_in(self.peer.data)
        report("Databases", f"{ours:.0f} MB", f"{theirs:.0f} MB" if theirs else "", theirs and theirs / ours)
        report("The keep", f"{kept:.0f} MB")
        self.compare("`sync`, nothing changed", lambda: self.command("sync"), lambda: self.peer.sync(), 5)
        for arguments in (["check"], ["list"], ["search", "zorbulent"], ["show", self.log.id]):
            report(f"`{arguments[0]}`", median_cost([self.command(*arguments) for _ in range(3)]))
        for options in EXPORTS:
            report(f"`export {' '.join(options)}`", self.command("export", self.log.id, *options))
        for arguments in (["read", self.log.id], ["stats"], ["changes", self.log.id]):
            report(f"`{arguments[0]}`", self.command(*arguments))
        report("`doctor`, first", self.command("doctor"))
        report("`doctor`, again", self.command("doctor"))
        for arguments in (["repair", self.log.id], ["rollback", self.log.id], ["cleanup", "--leftovers"]):
            report(f"`{' '.join(arguments).removesuffix(' ' + self.log.id)}`, preview", self.command(*arguments))
        report("`cleanup`, preview", self.command("cleanup", "--older-than", "30d"))
        report("`backup`, one session", self.command("backup", self.log.id, "-o", self.data.parent / "backup.zip"))

    @contextmanager
    def serving(self):
        environment = os.environ | self.environment
        token = subprocess.check_output([*MANAGE, "token", "bench", "--role", "admin"], env=environment, text=True)
        command = [*MANAGE, "serve", "--port", "0", "--no-browser"]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                link = urlsplit(server.stdout.readline().strip())
                server.stderr.readline(), server.stderr.readline()  # the greeting, and the first sync's counts
                self.api, self.pages = Http(link.port, {"Authorization": f"Bearer {token.strip()}"}), Http(link.port)
                self.pages.send(f"{link.path}?{link.query}")
                cookies = self.pages.response.headers.get_all("Set-Cookie")
                self.pages.headers = {"Cookie": "; ".join(cookie.split(";")[0] for cookie in cookies)}
                yield psutil.Process(server.pid)
            finally:
                server.terminate()

    def searches(self):
        theirs = {}
        if self.peer:
            with self.peer.serving() as other:
                theirs = {
                    word: other.milliseconds(f"/api/v1/search/content?pattern={word}") for word in NEEDLES.values()
                }
                theirs |= {word: other.milliseconds(f"/api/v1/search?q={word}") for word in COMMON_WORDS}
        for word in [*NEEDLES.values(), *COMMON_WORDS, "src/module_17.py", "import os", "pars*", "a*", "=>"]:
            if word in NEEDLES.values():
                hits = self.api.json(f"{API}/search", {"query": word, "limit": 500})["hits"]
                if {hit["sessionId"] for hit in hits} != {log.id for log in self.planted}:
                    sys.exit(f"{word} was not found in exactly the right sessions")
            ours = self.api.milliseconds(f"{API}/search", {"query": word})
            report(f"Search `{word}`", ours, theirs.get(word, ""), theirs.get(word, 0) / ours)
        for words in LOOSE_WORDS:
            report(
                f"Forgiving `{words}`", self.api.milliseconds(f"{API}/search", {"query": words, "mode": "forgiving"})
            )

    def reads(self):
        session, page = {"sessionId": self.log.id}, f"/admin/session/{escape(self.log.id)}/"
        hit = self.api.json(f"{API}/search", {"query": "zorbulent", "filters": {"sessions": [self.log.id]}})["hits"][0]
        last = self.api.json(f"{API}/session/history?sessionId={self.log.id}&limit=0")["total"]
        for work, path in {
            "overview": "/admin/",
            "list": SESSIONS,
            "list, filtered and sorted": f"{SESSIONS}?q=项目-1&o=-5",
            "transcript, start": page,
            "transcript, middle": f"{page}?at={last // 2}",
            "transcript, end": f"{page}?until={last}",
            "session files": f"{page}files/",
            "timeline": f"{page}timeline/",
            "changes": f"{page}changes/",
            "a session's cost": f"{page}cost/",
            "cost": "/admin/cost/",
            "clean-up preview": "/admin/cleanup/?older_than=1d",
            "doctor": "/admin/doctor/",
            "stock list": f"{SESSIONS}all/",
            "search": "/admin/search/?q=zorbulent",
            "files": "/admin/sessions_app/sessionfile/",
        }.items():
            report(f"Page: {work}", self.pages.milliseconds(path))
        for route, body in {
            "/sessions": None,
            "/sessions?limit=50": None,
            "/stats": None,
            f"/session?sessionId={self.log.id}": None,
            f"/session/history?sessionId={self.log.id}": None,
            f"/session/inspect?sessionId={self.log.id}": None,
            f"/files?path={self.log.cwd}/src/module_17.py": None,
            "/excerpt": {"selections": [session | {"hitIds": [hit["id"]]}]},
            "/sessions/pin": session | {"pinned": True},
        }.items():
            name = route if "limit" in route else route.partition("?")[0]
            report(f"API `{name}`", self.api.milliseconds(API + route, body))
        for name in FORMATS:
            route = f"{API}/session/export?sessionId={self.log.id}&format={name}"
            report(f"API `/session/export`, {name}", self.api.milliseconds(route))

    def append(self):
        (path,) = self.home.sessions.glob(f"*/{escape(self.log.id)}/*.zstd")
        waits = []
        for attempt in range(5):
            time.sleep(1.5)
            written = len(self.log.frames)
            # After generated text that asks for a password, a lone word would be masked.
            self.log.prompt("Go on").reply("Done.")
            self.log.prompt(f"freshword{attempt}").shell("pytest -q", "3 passed").reply("Done.")
            with path.open("ab") as file:
                file.write(b"".join(self.log.frames[written:]))
            start = time.perf_counter()
            while not self.api.json(f"{API}/search", {"query": f"freshword{attempt}"})["total"]:
                time.sleep(0.02)
            waits.append((time.perf_counter() - start) * 1000)
        report("An appended turn, until searchable", sorted(waits)[2])

    def confirmed(self, route, body):
        """The time of the action itself, after its dry run."""
        return self.api.once(API + route, body | {"confirm": self.api.json(API + route, body)["confirm"]})

    def mend(self):
        chosen, folder = {"sessionIds": [self.log.id]}, self.data.parent / "moved"
        folder.mkdir()
        report("Rename one", self.api.once(f"{API}/sessions/rename", {"sessionId": self.log.id, "title": "Renamed"}))
        report("Move one", self.confirmed("/sessions/move", chosen | {"to": str(folder)}))
        report("Redact one", self.confirmed("/sessions/redact", chosen | {"text": "freshword0"}))

    def trash_one(self):
        trashings, purges = [], []
        for session in self.api.json(f"{API}/sessions?limit=3&offset=1")["sessions"]:
            time.sleep(2)  # for the watcher's own sync
            request = {"sessionId": session["sessionId"], "confirm": f"DELETE SESSION {session['sessionId']}"}
            trashings.append(self.api.once(f"{API}/sessions/delete", request))
            time.sleep(2)
            entry = self.api.json(f"{API}/trash")["entries"][0]["id"]
            purges.append(self.api.once(f"{API}/trash/permanently-delete", {"id": entry, "confirm": f"PURGE {entry}"}))
        if trashings:
            report("Trash one", statistics.median(trashings))
            report("Purge one, and scrub the database", statistics.median(purges))

    def trash(self):
        ids = [session["sessionId"] for session in self.api.json(f"{API}/sessions?limit=200")["sessions"]]
        batch = {"sessionIds": ids, "confirm": f"DELETE {len(ids)} SESSIONS"}
        report(f"Trash {len(ids)} sessions", self.api.once(f"{API}/sessions/delete-batch", batch))
        time.sleep(2)
        report("Page: trash", self.pages.milliseconds("/admin/trash_app/trashentry/"))
        report("Page: audit", self.pages.milliseconds("/admin/trash_app/auditrow/"))
        first, *rest = (entry["id"] for entry in self.api.json(f"{API}/trash")["entries"] if not entry["replaced"])
        report("Restore one", self.api.once(f"{API}/trash/restore", {"id": first, "confirm": f"RESTORE {first}"}))
        if rest:
            purge = {"ids": rest, "confirm": f"PURGE {len(rest)} ITEMS"}
            took = self.api.once(f"{API}/trash/permanently-delete-batch", purge) + self.api.once(f"{API}/index", {})
            report(f"Purge {len(rest)}, and scrub the database", took)
        report("Rebuild the index", self.api.once(f"{API}/reindex", {}))

    def purge_nearly_all(self):
        while ids := [each["sessionId"] for each in self.api.json(f"{API}/sessions?limit=200&offset=20")["sessions"]]:
            self.api.send(f"{API}/sessions/delete-batch", {"sessionIds": ids, "confirm": f"DELETE {len(ids)} SESSIONS"})
        while ids := [entry["id"] for entry in self.api.json(f"{API}/trash")["entries"][:200]]:
            self.api.send(f"{API}/trash/permanently-delete-batch", {"ids": ids, "confirm": f"PURGE {len(ids)} ITEMS"})
        report("Data folder, with all but 20 sessions purged", f"{megabytes_in(self.data):.0f} MB")


def idle_share(server, seconds):
    before = sum(server.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(server.cpu_times()[:2]) - before) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", nargs="+", choices=HOMES, default=list(HOMES))
    parser.add_argument("--seed", type=int, default=random.randrange(2, 10**6), help="default: a new one each run")
    parser.add_argument("--repeats", type=int, default=3, help="first syncs to take the median of; 1 at 5000")
    parser.add_argument("--idle", type=int, default=100, metavar="SECONDS", help="to watch the idle server at 5000")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    # pip does this on install. Without it, PYTHONDONTWRITEBYTECODE would put compiling into every timing.
    for package in ("dshadmin", "sessions_app", "trash_app"):
        compileall.compile_dir(Path(MANAGE[1]).with_name(package), quiet=1)
    with_peer = not options.no_peer and bool(agentsview.PROGRAM) and agentsview.isolate()
    if not with_peer and not options.no_peer:
        print("agentsview is left out: it needs the bench extra, and Linux's unshare to keep it offline.\n")
    for name in options.homes:
        print(f"\nHome {name}, seed {options.seed}\n\n| Work | dshadmin | agentsview | Faster by |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory(prefix="dshadmin-bench-") as folder:
            bench = Bench(Path(folder), name, options.seed, with_peer)
            bench.commands(1 if name == "5000" else options.repeats)
            with bench.serving() as server:
                if name == "5000" and options.idle:
                    report("An idle server", f"{idle_share(server, options.idle):.2%} of a core")
                bench.searches()
                bench.reads()
                bench.append()
                bench.trash_one()
                bench.mend()
                bench.trash()
                if name == "500":
                    bench.purge_nearly_all()
    if "huge" in options.homes:
        print("\nOne message of 50 MB\n\n| Work | dshadmin | agentsview | Faster by |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory(prefix="dshadmin-bench-") as folder:
            for work, cost in long_message_costs(MANAGE, Path(folder), options.seed, EXPORTS):
                report(work, cost)


if __name__ == "__main__":
    main()
