import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dshadmin.demo.log import Log
from sessions_app.models import Session, SessionFile, Workspace
from tests.support.clients import logged_in
from tests.support.mirror import sync
from tests.support.samples import digests
from trash_app.models import AuditRow, TrashEntry

SECRET = "sk-" + "a1" * 16
SESSIONS = "/admin/sessions_app/session/all/"
MODELS = [Session, SessionFile, Workspace, TrashEntry, AuditRow]


@pytest.fixture
def viewer(home, project, api):
    (project / "b.txt").write_text("2")
    log = Log("s", project).prompt("kiwi").title(f"Rotate {SECRET}").write("a.txt", "1").read("b.txt").reply("Done.")
    for each in (log.subagent("child", "Scout").prompt("look"), log, Log("old", project).prompt("x").title("Old")):
        each.save(home)
    sync()
    api.post("/sessions/delete", sessionId="old", confirm="DELETE SESSION old")
    Workspace.objects.create(id="w/1", workspace_id="w/1", path=str(project), title="App", position=0)
    Session.objects.filter(session_id="s").update(workspace_id="w/1")
    return logged_in("viewer")


def listed(client, address, **query):
    return sorted(str(record) for record in client.get(address, query).context_data["cl"].result_list)


def test_every_record_is_reached_by_links_from_the_index_and_all_are_masked(viewer):
    seen, due, shown = set(), ["/admin/records/"], set()
    while due:
        response = viewer.get(address := due.pop(), follow=True)
        assert response.status_code == 200, address
        assert SECRET not in response.text, address
        context = getattr(response, "context_data", None) or {}
        if record := context.get("original"):
            shown.add(record)
        if "records.css" in response.text:
            content = response.text.partition("<main")[2]
            found = {unescape(href) for href in re.findall(r'href="(/admin/[^"]*)"', content)}
            due += found - seen
            seen |= found
    assert shown == {*Session.with_trashed.all(), *(record for model in MODELS for record in model.objects.all())}
    assert {"/admin/sessions_app/", "/admin/trash_app/", "/admin/session/s/", "/admin/session/s/files/"} <= seen


def test_lists_filter_search_and_sort(viewer):
    assert listed(viewer, SESSIONS, kind__exact="subagent") == listed(viewer, SESSIONS, parent_session="s") == ["Scout"]
    assert listed(viewer, SESSIONS, trashed__exact=1) == listed(viewer, SESSIONS, q="ÓLD") == ["Old"]
    assert listed(viewer, SESSIONS, updated_at__gte="2999-01-01 00:00:00+00:00") == []
    assert [path[-5:] for path in listed(viewer, "/admin/sessions_app/sessionfile/all/", role__exact="read")] == [
        "b.txt"
    ]
    assert [listed(viewer, "/admin/sessions_app/workspace/", has_sessions=flag) for flag in "10"] == [["App"], []]
    assert [listed(viewer, "/admin/trash_app/trashentry/all/", q=word) for word in ("old", "new")] == [["Old"], []]
    by_title = viewer.get(SESSIONS, {"o": "-1"}).context_data["cl"].result_list
    assert [session.session_id for session in by_title] == ["child", "s", "old"]


def test_an_unmasked_column_cannot_be_probed(viewer):
    assert SECRET in Session.objects.get(session_id="s").unmasked_title
    assert listed(viewer, SESSIONS, q=SECRET[:8]) == []
    for address, lookup in [
        (SESSIONS, "unmasked_title"),
        (SESSIONS, "unmasked_title__gte"),
        (SESSIONS, "unmasked_title__contains"),
        (SESSIONS, "cursor__isnull"),
        (SESSIONS, "secrets__icontains"),
        (SESSIONS, "touches__session__unmasked_title__regex"),
        ("/admin/sessions_app/sessionfile/all/", "session__unmasked_title__startswith"),
    ]:
        assert viewer.get(address, {lookup: "R"}).status_code == 400, lookup
    by_title = f"/admin/sessions_app/session/Rotate {SECRET}/change/"
    assert viewer.get(by_title, {"_to_field": "unmasked_title"}).status_code == 400


@pytest.mark.parametrize(
    "query",
    ["q=" + "a+" * 2000, "updated_at__gte=0001-01-01T00:00%2B14:00", "updated_at__lt=soon", "trashed__exact=9", "p=99"],
    ids=lambda query: query[:20],
)
def test_a_bad_address_is_no_server_error(viewer, query):
    assert viewer.get(f"{SESSIONS}?{query}", follow=True).status_code in (200, 400)


@pytest.mark.parametrize("key", ["0", "x", "9" * 30])
def test_a_record_that_is_gone_is_not_found(viewer, key):
    assert viewer.get(f"/admin/sessions_app/session/{key}/", follow=True).status_code == 404


def test_not_even_an_admin_can_change_a_record(viewer, pages, home):
    before = digests(home.root), [list(model.objects.values()) for model in MODELS]
    for model in MODELS:
        base, key = f"/admin/{model._meta.app_label}/{model._meta.model_name}/", model.objects.first().pk
        assert pages.post(f"{base}{key}/change/", {"title": "x"}).status_code == 403
        assert pages.post(f"{base}{key}/delete/", {"post": "yes"}).status_code == 404
        assert pages.post(f"{base}add/", follow=True).status_code == 404
        pages.post(f"{base}all/", {"action": "delete_selected", "_selected_action": key, "post": "yes"})
    assert (digests(home.root), [list(model.objects.values()) for model in MODELS]) == before


@pytest.mark.parametrize("address", [SESSIONS, "/admin/sessions_app/sessionfile/all/"])
def test_more_rows_take_no_more_queries(viewer, home, project, address):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            viewer.get(address)
        return len(captured)

    few = queries()
    for number in range(5):
        Log(f"more{number}", project).prompt("x").read("b.txt").save(home)
    sync()
    assert queries() == few
