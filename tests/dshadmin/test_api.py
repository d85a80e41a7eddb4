"""What every route has in common."""

import json

import pytest
from django.test import Client

from dshadmin.demo.log import Log
from sessions_app.interface.api import API_PATH
from tests.support.clients import account
from tests.support.mirror import sync

PIN = API_PATH + "sessions/pin"
BODY = json.dumps({"sessionId": "a/b #1", "pinned": True})


@pytest.fixture(autouse=True)
def session(home):
    Log("a/b #1", "/w").save(home)
    sync()


@pytest.mark.parametrize(
    ("method", "path", "body", "kind", "status", "code"),
    [
        ("GET", "nowhere", "", "", 404, "not-found"),
        ("GET", "sessions/pin", "", "", 405, "method-not-allowed"),
        ("GET", "session", "", "", 400, "invalid-session-id"),
        ("GET", "session?sessionId=", "", "", 400, "invalid-session-id"),
        ("GET", "session?sessionId=../../etc", "", "", 400, "not-found"),
        ("GET", "sessions?limit=-1", "", "", 400, "bad-request"),
        ("POST", "sessions/pin", BODY, "text/plain", 415, "unsupported-media-type"),
        ("POST", "sessions/pin", BODY + " " * 2**19, "application/json", 413, "too-large"),
        ("POST", "sessions/pin", "{", "application/json", 400, "bad-request"),
        ("POST", "sessions/pin", "[]", "application/json", 400, "bad-request"),
        ("POST", "search", '{"query": "\\ud83d"}', "application/json", 400, "bad-request"),
        ("POST", "search", '{"query": "a", "filters": {"source": "x"}}', "application/json", 400, "bad-request"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_failure_is_a_sentence_and_a_code(api, method, path, body, kind, status, code):
    response = api.client.generic(method, API_PATH + path, body, kind)
    assert (response.status_code, response.json()["code"], response["Cache-Control"]) == (status, code, "no-store")
    assert response.json()["error"]


def test_a_body_may_start_with_a_bom(api):
    assert api.client.post(PIN, "\ufeff" + BODY, "application/json; charset=utf-8").status_code == 200


def test_the_login_cookie_needs_the_csrf_header(settings):
    client = Client(enforce_csrf_checks=True)
    client.force_login(account("operator"))
    assert client.post(PIN, BODY, "application/json").status_code == 403
    client.get("/admin/settings/")
    headers = {"X-CSRFToken": client.cookies[settings.CSRF_COOKIE_NAME].value}
    other_port = headers | {"Origin": "http://testserver:3080"}
    assert client.post(PIN, BODY, "application/json", headers=other_port).status_code == 403
    assert client.post(PIN, BODY, "application/json", headers=headers).status_code == 200


def test_a_strange_host_name_gets_nothing(api):
    for path in (API_PATH + "sessions", "/admin/login/", "/static/dshadmin/app.js"):
        assert api.client.get(path, headers={"Host": "rebound.example"}).status_code == 400


def test_refusals_follow_the_language_of_the_caller(api):
    response = api.client.get(API_PATH + "session?sessionId=x", headers={"Accept-Language": "zh-CN"})
    assert response.json() == {"error": "没有 ID 为 x 的会话。", "code": "not-found"}


def test_commands_print_what_the_api_gives(api, run):
    assert json.loads(run("show", "a/b #1").stdout) == api.get("/session", sessionId="a/b #1")["session"]
    assert [json.loads(line) for line in run("list", "--all").stdout.splitlines()] == api.get("/sessions")["sessions"]
