import shutil
from copy import deepcopy

from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.models import Session


def test_an_import_shows_each_fate_and_keeps_both_when_asked(visit, home, project, run, tmp_path):
    starts = {name: Log(name, project).prompt("x").title(name).reply("y") for name in ("Behind", "Parted", "Same")}
    for name, log in starts.items():
        (log if name == "Same" else deepcopy(log).prompt("in the backup").reply("ok")).save(home)
    run("backup", "-o", tmp_path / "b.zip")
    shutil.rmtree(home.sessions)
    starts["Parted"].prompt("here").reply("ok")
    for log in starts.values():
        log.save(home)
    page = visit("/admin/backup/")
    page.get_by_label("Backup file").set_input_files(tmp_path / "b.zip")
    expect(page.locator(".plan-going")).to_contain_text("Brought up to date. Messages added: 2.")
    expect(page.locator(".plan-stays")).to_contain_text("The two have diverged.")
    page.get_by_label("Keep both").check()
    expect(page.locator(".plan-going")).to_contain_text("From a backup: Parted")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Sessions imported: 2.")).to_be_visible()
    assert sorted(Session.objects.values_list("title", "prompts")) == [
        ("Behind", 2),
        ("From a backup: Parted", 1),
        ("Parted", 2),
        ("Same", 1),
    ]
