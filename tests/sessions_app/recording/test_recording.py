import json

from django.template.loader import render_to_string
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.install import install
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.recordings.settings import DEFAULTS, read_settings, settings_file
from sessions_app.dsh.recordings.store import RecordedChange
from sessions_app.models import Session
from tests.support.clients import logged_in
from tests.support.mirror import sync
from tests.support.recordings import kept, write_span


def test_it_is_off_until_an_admin_turns_it_on_and_says_when_it_lacks_the_bridge(home, api):
    assert api.get("recording")["summary"] == "Recording is off."
    assert api.as_role("operator").refused("POST", "recording", enabled=True) == "forbidden"
    status = api.post("recording", enabled=True)
    assert status["enabled"] and status["needsBridge"] and "Install the bridge" in status["summary"]
    install(home)
    write_span(home, "s", "c", [RecordedChange("a", kept(home, b"text"))])
    status = api.post("recording", enabled=True)
    assert (status["summary"], status["sessions"]) == ("Recording is on for all workspaces.", 1)
    assert status["bytes"] == sum(path.stat().st_size for path in home.root.glob("*/recordings/**/*") if path.is_file())
    assert not api.post("recording", enabled=False)["enabled"]
    assert [line.action for line in read_audit(home).lines] == ["recording-started", "recording-stopped"]


def test_a_workspace_is_chosen_or_left_out_however_it_is_spelt(home, project, run, monkeypatch):
    Log("s", project).prompt("hi").save(home)
    (inner := project / "inner").mkdir()

    def record(*arguments):
        return json.loads(run("record", *arguments, "--json").stdout)

    assert record("on", "--workspace", "APP")["workspaces"] == [str(project)]
    assert record("status", "--workspace", f'"{inner}"')["enabled"]
    monkeypatch.chdir(project)
    assert record("off", "--workspace", "inner")["leftOut"] == [str(inner)]
    status = record("on")
    assert (status["everywhere"], status["workspaces"], status["leftOut"]) == (True, [], [str(inner)])
    assert not record("status", "--workspace", "inner")["enabled"]
    assert f"Not recorded: {inner}" in run("record", "status").stdout
    assert record("on", "--workspace", "./inner/")["leftOut"] == []


def test_bad_requests_change_nothing(home, project, api, add_home):
    add_home("theirs", read_only=True)
    requests = [
        ({"workspace": str(home.root.parent)}, "protected-path"),
        ({"workspace": str(project / "typo")}, "not-found"),
        ({"workspace": "typo"}, "not-found"),
        ({"workspace": " "}, "bad-request"),
        ({"quotaMegabytes": 0}, "bad-request"),
        ({"expiryDays": 10**9}, "bad-request"),
        ({"home": "theirs"}, "read-only"),
    ]
    for fields, code in requests:
        assert api.refused("POST", "recording", enabled=True, **fields) == code
    assert not settings_file(home).exists()


def test_each_home_has_its_own_settings_and_a_damaged_file_means_off(home, api, add_home):
    laptop = add_home("laptop")
    api.post("recording", enabled=True, home="laptop", expiryDays=7)
    assert (read_settings(home), read_settings(laptop).expiry_days) == (DEFAULTS, 7)
    settings_file(laptop).write_bytes(b"\xef\xbb\xbf" + settings_file(laptop).read_bytes())
    assert api.get("recording", home="laptop")["enabled"]
    settings_file(laptop).write_bytes(b"\xff{")
    assert not api.get("recording", home="laptop")["enabled"]


def test_the_offer_asks_for_what_is_missing_and_only_admins_see_the_folders(home, project, admin, api):
    Log("s", project).prompt("hi").save(home)
    sync()

    def offer():
        return render_to_string("recording/offer.html", {"session": Session.objects.get(), "actor": admin})

    assert "Install the bridge" in offer()
    install(home)
    assert "Record this workspace" in offer()
    api.post("recording", enabled=True, workspace=str(project))
    assert not offer().strip()
    assert str(project) in logged_in("admin").get(reverse("settings")).text
    assert str(project) not in logged_in("operator").get(reverse("settings")).text
