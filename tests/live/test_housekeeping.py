"""The doctor's claims, an imported backup and a clean-up, put to the real DSH."""

import io
import shutil
from contextlib import suppress

import pytest
from django.conf import settings

from dshadmin.doctor.cures import rebuild_workspaces
from dshadmin.doctor.examination import examine
from sessions_app.catalog.lookup import find_session
from sessions_app.dsh.home.layout import Home
from tests.support.damage import FATAL, REFUSED, REPAIRED, spoil
from tests.support.mirror import sync
from tests.support.registry import BREAKAGES
from trash_app.backup.imports import import_backup
from trash_app.backup.writer import write_backup
from trash_app.cleanup.rules import CleanupRules, clean_up
from trash_app.trash.plans.plan import YES


@pytest.fixture
def session_id(home, dsh, settings):
    """A session that DSH wrote before it was stopped."""
    settings.DSH_HOME = dsh.home
    session_id = dsh.start().new_session("remember the word heron")
    dsh.stop()
    return session_id


def each_spoiled(dsh, session_id, ways):
    pristine = shutil.copytree(dsh.home.sessions, dsh.scratch / "pristine")
    for how in ways:
        shutil.rmtree(dsh.home.sessions)
        shutil.copytree(pristine, dsh.home.sessions)
        spoil(dsh.directory(session_id), how)
        sync()
        yield how, examine(dsh.home).findings[0]


def succeeds(action):
    try:
        action()
    except AssertionError:
        return False
    return True


@pytest.mark.usefixtures("no_keep")
def test_dsh_opens_the_damaged_logs_that_the_doctor_says_it_will_and_no_others(dsh, session_id):
    dsh.start()
    for how, finding in each_spoiled(dsh, session_id, [*REFUSED, *REPAIRED]):
        opens = succeeds(lambda: dsh.prompt(session_id, "go on"))
        assert finding.details["dsh"] == ("repairs" if opens else "refuses"), how


@pytest.mark.usefixtures("no_keep")
def test_dsh_does_not_start_with_any_layout_that_the_doctor_calls_unsafe(dsh, session_id):
    for how, finding in each_spoiled(dsh, session_id, FATAL):
        assert finding.kind == "unsafe-layout", how
        assert not succeeds(lambda: dsh.start().listed()), how
        dsh.stop()


def backup_of(admin, session_id):
    sync()
    write_backup(admin, [find_session(session_id)], file := io.BytesIO())
    return file


def test_dsh_lists_and_resumes_an_imported_session_in_a_fresh_home(dsh, session_id, admin, settings, tmp_path):
    backup = backup_of(admin, session_id)
    settings.DSH_HOME = dsh.home = Home.at(tmp_path / "fresh-home")
    assert import_backup(admin, settings.DSH_HOME, backup, YES).result.warnings == []
    assert list(dsh.start().listed()) == [session_id]
    dsh.prompt(session_id, "which word?")
    assert any("heron" in str(request) and "which word?" in str(request) for request in dsh.model.requests)


def test_a_running_dsh_shows_an_imported_session_in_its_workspace(dsh, session_id, admin, settings, tmp_path):
    backup = backup_of(admin, session_id)
    settings.DSH_HOME = dsh.home = Home.at(tmp_path / "fresh-home")
    dsh.start().stop()
    dsh.start_bridged().workspace()
    plan = import_backup(admin, settings.DSH_HOME, backup, YES)
    assert (plan.result.warnings, plan.result.restart_required) == ([], False)
    assert dsh.workspace()["sessionIds"] == [session_id]
    dsh.prompt(session_id, "still there?")


def test_a_clean_up_leaves_an_idle_open_session_that_the_bridge_could_close(dsh, session_id, admin):
    still_open = dsh.start_bridged().new_session()
    cleanup = clean_up(admin, settings.DSH_HOME, CleanupRules(older_than="0d"), [], YES)
    assert [item.key for item in cleanup.going] == [session_id]
    assert list(dsh.listed()) == [still_open]
    dsh.prompt(still_open, "still here")


def test_dsh_refuses_a_broken_workspace_file_and_groups_again_after_a_rebuild(home, dsh, settings, admin):
    settings.DSH_HOME = dsh.home
    first, other = dsh.start().new_session(), dsh.scratch / "other"
    other.mkdir()
    workspace = dsh.call("workspace/create", path=str(other))["workspace"]
    second = dsh.call("session/create", workspaceId=workspace["workspaceId"])["sessionId"]
    dsh.prompt(second, "hello")
    dsh.call("workspace/pinSession", sessionId=first)
    dsh.stop()
    sync()
    dsh.home.workspace_file.write_bytes(BREAKAGES["cut late"](dsh.home.workspace_file.read_bytes()))
    with suppress(AssertionError, OSError):
        dsh.start().listed()
        pytest.fail("DSH accepted the file.")
    dsh.stop()

    assert rebuild_workspaces(admin, dsh.home, YES).entry_ids
    assert dsh.start().listed().keys() == {first, second}
    assert (dsh.workspace()["sessionIds"], dsh.pinned()) == ([first], [first])
    assert dsh.call("workspace/create", path=str(other))["workspace"]["sessionIds"] == [second]
