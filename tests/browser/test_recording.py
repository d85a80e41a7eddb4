from django.urls import reverse
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.dsh.recordings.settings import read_settings


def test_settings_offer_recording_once_the_bridge_is_installed(home, project, visit):
    Log("s", project).prompt("hi").reply("hello").save(home)
    page = visit("/admin/settings/")
    card = page.locator("#recording")
    expect(card).to_contain_text("It needs the bridge.")
    page.get_by_role("button", name="Install the bridge").click()
    card.get_by_label("Workspace").select_option(label="app")
    card.get_by_role("button", name="Record", exact=True).click()
    expect(card).to_contain_text("Recording is on for the chosen workspaces.")
    card.get_by_label("Days to keep").fill("7")
    card.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The limits are saved.")).to_be_visible()
    assert (read_settings(home).workspaces, read_settings(home).expiry_days) == ({str(project): True}, 7)


def test_the_offer_beside_an_unrecorded_change_installs_the_bridge_and_records(home, project, visit):
    (project / "a.txt").write_text("text\n")
    Log("s", project).prompt("hi").read("a.txt").shell("rm a.txt", "").reply("done").save(home)
    (project / "a.txt").unlink(missing_ok=True)
    page = visit(reverse("session-changes", args=["s"]))
    page.get_by_role("button", name="Install the bridge").click()
    page.get_by_role("button", name="Record this workspace").click()
    expect(page.get_by_text(f"Recording is on for {project}.")).to_be_visible()
    expect(page.locator(".recording-offer")).to_have_count(0)
