import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from django.db import connections
from waitress import wasyncore
from waitress.server import create_server

from dshadmin.accounts import actions as accounts
from dshadmin.failures import explain
from dshadmin.wsgi import application
from sessions_app.access import local_actor
from sessions_app.interface.api import API_PATH
from sessions_app.mirror.watch import follow

from .logged import no_traceback_logged

_DIRECT = build_opener(ProxyHandler({}))


@dataclass
class Server:
    origin: str
    login_link: str
    process: object = None


@contextmanager
def serving(run, *arguments, **variables):
    """A real `serve` on a free loopback port."""
    process = run.start("serve", "--port", "0", "--no-browser", *arguments, **variables)
    try:
        link = process.stdout.readline().strip()
        assert link.startswith("http"), process.stderr.read()
        yield Server(link.partition("/login/")[0], link, process)
    finally:
        process.terminate()
        _, errors = process.communicate(timeout=30)
    assert "Traceback" not in errors, errors


@contextmanager
def serving_here(home):
    """The web server and the watcher of `serve`, in threads of this process, where the product is already loaded."""
    with no_traceback_logged(), _following(home), _listening() as origin:
        accounts.remember_origin(origin)
        yield Server(origin, accounts.login_link(accounts.owner_account(local_actor()), origin))


@contextmanager
def _listening():
    channels, listener = {}, socket.create_server(("127.0.0.1", 0))
    server = create_server(application, channels, sockets=[listener], threads=8, asyncore_use_poll=True)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        # A request that is still running would meet the next test's home.
        server.task_dispatcher.shutdown(timeout=30)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()


@contextmanager
def _following(home):
    def watch():
        follow(home, stop, lambda report: None, errors.append)
        connections.close_all()

    stop, errors, thread = threading.Event(), [], threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert all(map(explain, errors)), errors


def call(origin, token, route, body=None):
    """One API request over real HTTP. Returns the status and the decoded body."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    try:
        response = _DIRECT.open(Request(f"{origin}{API_PATH}{route}", data, headers), timeout=120)
    except HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)
