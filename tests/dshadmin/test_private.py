"""Every URL, for viewers and operators, with a marked word in each field of private sessions. No reply holds it."""

import html
import re
from urllib.parse import quote, quote_plus

import pytest
from django.contrib import messages

from sessions_app.dsh.home.layout import escape
from sessions_app.models import Price
from tests.support.clients import Api, logged_in
from tests.support.every_request import api_requests, get, page_requests, post
from tests.support.furnished_home import FurnishedHome
from tests.support.planted import MARK, all_text, plant
from tests.support.samples import digests

LESSER_ROLES = ["viewer", "operator"]


def wider_requests():
    """Of all sessions, where the common table names one."""
    sessions, files = "admin:sessions_app_session_changelist", "admin:sessions_app_sessionfile_changelist"
    pages = [
        *(get("search", q=words) for words in ("kiwi", "zebrawod", "zebra*", "zebrawoods kiwi", "-", "Done")),
        *(get(sessions, **query) for query in ({"q": "kiwi"}, {"all": 1}, {"group": "workspace"})),
        get(files, q="txt"),
        get("doctor", complete=1),
        post("export-selected", matching=""),
        post("trash-sessions", matching=""),
        post("tag-many", matching="", add="fruit"),
    ]
    routes = [
        get("sessions", all=True),
        post("search", query="zebrawod", mode="forgiving"),
        post("sessions/repair", all=True),
        post("cleanup", olderThan="1h"),
        post("cleanup/leftovers"),
        post("backup"),
    ]
    return pages, routes


def replies(world, role, pages, routes):
    """Each request that the role may send, with all that comes back, on a home that is as it was."""
    client, api = logged_in(role), Api(role)
    world.keep()
    for request in (request for request in [*pages, *routes] if not request.role or request.is_open_to(role)):
        response = request.call(api) if any(request is route for route in routes) else request.visit(client)
        assert response.status_code < 500, request
        said = " ".join(map(str, messages.get_messages(response.wsgi_request)))
        yield request, response.status_code, said + all_text(response)
        if request.changes:
            world.put_back()


def marked_files(world):
    found = digests(world.home.root) | digests(world.projects)
    return {path: digest for path, digest in found.items() if MARK in str(path)}


def leaks(request, text):
    """An answer may repeat what was asked."""
    for value in [*request.fields.values(), *request.query.values(), *request.arguments.values()]:
        for asked in (str(each) for each in (value if isinstance(value, list) else [value]) if MARK in str(each)):
            for spelling in (asked, html.escape(asked), asked.replace("\\", "\\\\"), quote(asked), quote_plus(asked)):
                text = text.replace(spelling, "")
    return [f"{request} {request.fields}: {found}" for found in re.findall(f"(?i).{{0,90}}{MARK}.{{0,40}}", text)[:1]]


@pytest.mark.parametrize("role", LESSER_ROLES)
def test_no_reply_about_what_is_shared_tells_of_what_is_private(world, api, role):
    pages, routes = page_requests(world), api_requests(world)
    fork = plant(world, api)
    wider_pages, wider_routes = wider_requests()
    shared, world.session = world.session, fork.id
    pages += [each for each in page_requests(world, image_of=shared) if fork.id in f"{each.fields}{each.arguments}"]
    routes += [each for each in api_requests(world) if fork.id in str(each.fields)]
    pages += [get("session-export", format=name).at(key=escape(fork.id)) for name in ("md", "json")]
    before, found = marked_files(world), []
    for request, _status, text in replies(world, role, pages + wider_pages, routes + wider_routes):
        found += leaks(request, text)
        assert request.method == "GET" or marked_files(world) == before, request
    assert not found, "\n".join(found)


def test_an_admin_is_told_in_the_same_replies(world, api):
    pages, routes = ([each for each in table(world) if each.method == "GET"] for table in (page_requests, api_requests))
    plant(world, api)
    told = {each.name for each, _, text in replies(world, "admin", pages, routes) if leaks(each, text)}
    assert told >= {"sessions", "workspaces", "tags", "trash", "audit", "stats", "doctor", "index", "search", "cost"}


@pytest.mark.parametrize("role", LESSER_ROLES)
def test_whoever_asks_for_what_is_private_gets_nothing_and_changes_nothing(home, tmp_path, api, stand_ins, role):
    world = FurnishedHome(home, tmp_path.resolve() / "projects", MARK)
    Price.objects.update(provider="acme", model="large")
    pages, routes = page_requests(world), api_requests(world)
    api.post("/private", workspace=str(world.workspace))
    before, found = (digests(home.sessions), digests(world.projects)), []
    for request, status, text in replies(world, role, pages, routes):
        found += leaks(request, text)
        assert request.method == "GET" or (digests(home.sessions), digests(world.projects)) == before, request
        # A part that an open page asks for may come back empty instead.
        assert status == 404 or "key" not in request.arguments or "<html" not in text, request
        assert '"not-found"' in text or "sessionId" not in request.fields, request
    assert not found, "\n".join(found)
