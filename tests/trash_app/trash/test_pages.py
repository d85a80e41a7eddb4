from pathlib import Path
from urllib.parse import quote

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.handover import MustStopFirst
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.models import Session
from tests.support.clients import logged_in
from tests.support.mirror import sync
from trash_app.models import TrashEntry
from trash_app.trash import trees as plans
from trash_app.trash.plans.plan import YES
from trash_app.trash.put import trash_sessions

TRASH, AUDIT = "/admin/trash_app/trashentry/", "/admin/trash_app/auditrow/"


def trash(admin, *ids):
    return trash_sessions(admin, settings.DSH_HOME, ids, YES, include_files=True).result


def test_a_refusal_shows_in_the_preview_with_no_way_to_confirm(pages, family):
    with hold_writer_locks([Path(Session.objects.get(session_id="child").directory)]):
        page = pages.get(reverse("trash-session", args=["root"])).text
    assert "is open in DSH" in page
    assert 'name="confirm"' not in page


def test_a_trashed_transcript_is_readable_after_a_rebuild_and_restores_from_its_page(pages, family, admin):
    entry = trash(admin, "root").entry_ids[0]
    sync(full=True)
    page = pages.get(reverse("trash-read", args=[entry]), follow=True)
    assert "Twelve zebracorns" in page.text
    assert "Helper" in page.text
    address = f"{reverse('trash-restore')}?holding={page.context['session'].url_key}"
    assert "Also restore 2 files" in pages.post(address).text
    pages.post(address, {"confirm": "RESTORE 1 ITEMS"})
    assert (Session.objects.count(), set(TrashEntry.objects.values_list("kind", flat=True))) == (4, {"file"})


def test_restore_all_takes_only_what_the_filter_shows(pages, family, admin):
    trash(admin, "root", "fork")
    pages.post(f"{reverse('trash-restore-many')}?batch={TrashEntry.objects.first().batch}&kind=file")
    assert sorted(TrashEntry.objects.values_list("name", flat=True)) == ["fork", "root"]


def test_the_address_of_a_trashed_session_leads_to_the_trash(pages, family, admin):
    trash(admin, "fork")
    page = pages.get(reverse("session-files", args=["fork"]))
    assert (page.status_code, f"{TRASH}?q=fork" in page.text) == (404, True)
    assert "There is no session" in pages.get(reverse("session", args=["never"])).text


def test_a_viewer_sees_the_trash_and_can_change_nothing(family, admin):
    [entry], viewer = trash(admin, "fork").entry_ids, logged_in("viewer")
    page = viewer.get(TRASH).text
    assert entry in page
    assert reverse("trash-restore") not in page
    for name in ("trash-restore", "trash-purge"):
        assert viewer.post(reverse(name), {"entry": entry, "confirm": "PURGE 1 ITEMS"}).status_code == 403


def test_damaged_lines_and_unaccounted_content_are_shown(pages, family, admin, home):
    trash(admin, "fork")
    home.audit_file.write_text("{torn")
    assert "Line 1: The line is cut short" in pages.get(AUDIT).text
    assert "sessions-fork" in pages.get(TRASH).text


@pytest.mark.parametrize("url", [TRASH, f"{TRASH}?view=list", AUDIT])
def test_lists_escape_names_and_take_a_fixed_number_of_queries(pages, home, project, admin, url):
    def queries_with(ids):
        for name in ids:
            Log(name, project).prompt("x").title("<b>bold").write(f"{name}&amp;.txt", "x").reply("y").save(home)
        trash(admin, *ids)
        with CaptureQueriesContext(connection) as queries:
            page = pages.get(url).text
        assert "&lt;b&gt;bold" in page
        assert "&amp;amp;.txt" in page
        return len(queries)

    assert queries_with(["a"]) == queries_with(list("bcdefg"))


def test_the_preview_of_a_running_session_offers_to_stop_it_and_come_back(pages, family, monkeypatch):
    monkeypatch.setattr(plans, "obstacles", lambda home, trees: {"root": MustStopFirst("root")})
    preview = f"{reverse('trash-session', args=['root'])}?leave=1"
    assert f"{reverse('live-stop', args=['root'])}?then={quote(preview, safe='')}" in pages.get(preview).text


def test_a_purge_links_to_the_forks_that_keep_the_text(pages, family, admin):
    page = pages.post(reverse("trash-purge"), {"entry": trash(admin, "root").entry_ids})
    assert f'<a href="{reverse("session", args=["fork"])}">' in page.text
