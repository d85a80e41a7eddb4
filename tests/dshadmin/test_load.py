"""Everything at once, against a real server. TEST_LOAD_SECONDS makes it last longer."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from django.db import connection

from dshadmin.demo.log import Log
from tests.support.bulk_home import write_bulk_home
from tests.support.every_request import api_requests, page_requests
from tests.support.mirror import append, snapshot, sync
from tests.support.samples import digests
from tests.support.server import call, serving

pytestmark = pytest.mark.slow

SECONDS = int(os.environ.get("TEST_LOAD_SECONDS", "6"))
# Besides what any viewer may ask: the sessions that are growing or on their way to the trash.
PAGES = ["/admin/search/?q=self", "/admin/session/growing-0/?until=99999", "/admin/session/moving-0/"]
ROUTES = [
    ("session?sessionId=moving-1", None),
    ("session/history?sessionId=growing-1", None),
    ("session/export?sessionId=moving-0&format=json", None),
    ("session/changes?sessionId=moving-0", None),
    ("session/cost?sessionId=growing-2", None),
    ("search", {"query": "the"}),
    ("search", {"query": "用户"}),
    ("search", {"query": "where was crago run", "mode": "forgiving"}),
    ("sessions/pin", {"sessionId": "growing-0", "pinned": True}),
]
REWRITES = ["sessions/repair", "sessions/move", "sessions/redact", "files/rollback"]


def reading_pages(world):
    requests = [request for request in page_requests(world) if request.method == "GET"]
    return PAGES + [f"{request.address}?{urlencode(request.fields)}" for request in requests]


def reading_routes(world):
    requests = [request for request in api_requests(world) if request.role == "viewer" and not request.lacks]
    return ROUTES + [
        (f"{request.name}?{urlencode(request.fields)}", None)
        if request.method == "GET"
        else (request.name, request.fields)
        for request in requests
    ]


def test_readers_writers_syncs_and_moves_together_lose_nothing(home, world, run, api):
    project = world.projects
    write_bulk_home(home, sessions=10, seed=5)
    for number in range(2):
        log = Log(f"moving-{number}", project / str(number)).prompt("cargo").write("a.txt", "1")
        log.subagent(f"helper-{number}", "Help").prompt("cargo").save(home)
        log.save(home)
    growing = [Log(f"growing-{number}", "/w") for number in range(3)]
    paths = [log.save(home) for log in growing]
    sync()

    def still():
        return {name: digest for name, digest in digests(home.sessions).items() if "growing" not in name}, digests(
            project
        )

    before = still()
    pages, routes = reading_pages(world), reading_routes(world)
    rewrites = [request for request in api_requests(world) if request.name in REWRITES]

    def repeat(step, pause=0.0):
        rounds, deadline = 0, time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            step()
            rounds += 1
            time.sleep(pause)
        return rounds

    with serving(run) as server:
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        browser.open(server.login_link).close()

        def read(some_pages, some_routes):
            for address in some_pages:
                try:
                    browser.open(server.origin + address).close()
                except OSError as error:
                    assert getattr(error, "code", None) == 404, address  # it is in the trash just now
            for route in some_routes:
                status, reply = call(server.origin, api.token, *route)
                assert status == 200 or reply["code"] in ("not-found", "upstream-error"), (route, reply)

        def restore(entries):
            for entry in entries:
                body = {"id": entry, "confirm": f"RESTORE {entry}"}
                status, reply = call(server.origin, api.token, "trash/restore", body)
                assert status == 200, reply

        def rewrite_and_undo(*requests):
            for request in requests:
                status, reply = call(server.origin, api.token, request.name, request.fields)
                assert status == 200 and reply["entryIds"], (request, reply)
                restore(reply["entryIds"])

        def write(log, path):
            append(log.prompt(f"{log.id} turn{log.turn}").shell("ls", "a\nb").reply("Done."), path)

        def move(name):
            body = {"sessionId": name, "confirm": f"DELETE SESSION {name}", "includeFiles": True}
            status, reply = call(server.origin, api.token, "sessions/delete", body)
            assert status == 200, reply
            entries = [e["id"] for e in call(server.origin, api.token, "trash")[1]["entries"] if e["sessionId"] == name]
            assert len(entries) == 2
            restore(entries)

        with ThreadPoolExecutor(30) as pool:
            # Each reader has its share, so that every address is read however slow the machine is.
            work = [pool.submit(repeat, partial(read, pages[n::20], routes[n::20]), 0.3) for n in range(20)]
            work += [pool.submit(repeat, partial(rewrite_and_undo, *rewrites))]
            work += [
                pool.submit(repeat, lambda pair=pair: write(*pair), 0.2) for pair in zip(growing, paths, strict=True)
            ]
            work += [pool.submit(repeat, lambda name=name: move(name)) for name in ("moving-0", "moving-1")]
            work += [pool.submit(repeat, lambda: run.apart("sync", "--full"), 2)]
            assert all(job.result() for job in work)

    assert still() == before
    assert sync().damaged == 1  # the one that was broken to begin with
    assert api.post("/search", query="turn*", filters={"workspaces": ["/w"]})["total"] == sum(
        log.turn for log in growing
    )
    # A trashed log keeps its place in the index, which a new mirror gives it only when it is restored.
    api.post("/trash/empty", confirm=api.post("/trash/empty")["confirm"])
    survivor = snapshot()
    connection.close()
    for file in (home.root.parent / "data").glob("*.sqlite3*"):
        file.unlink()
    run.apart("sync")
    fresh = snapshot()
    fresh[0]["growing-0"][0]["pinned"] = survivor[0]["growing-0"][0]["pinned"]
    assert survivor == fresh
