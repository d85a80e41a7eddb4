"""From the doctor's finding to freed space."""

from playwright.sync_api import expect

from dshadmin.demo.log import Log
from tests.support.leftovers import put_record, store_image


def test_the_doctor_leads_to_the_leftovers_and_a_purge_offers_attachments(home, project, api, visit):
    (image, block), record = store_image(home), put_record(home, "gone")
    Log("pictured", project).prompt("see", block).save(home)
    api.post("/sessions/delete", sessionId="pictured", confirm="DELETE SESSION pictured")
    page = visit("/admin/doctor/")
    page.get_by_role("link", name="Review leftovers").click()
    page.get_by_role("button", name="Move to the trash").click()
    page.get_by_role("link", name="Open the trash").click()
    assert (record.exists(), image.exists()) == (False, True)

    page.get_by_text("Empty the trash…").click()
    page.get_by_label("Also erase 1 attachment").check()
    page.fill("dialog [name=confirm]", "PURGE 2 ITEMS")
    page.get_by_role("button", name="Delete permanently", exact=True).click()
    expect(page.get_by_text("Deleted 2 items permanently.")).to_be_visible()
    assert not image.exists()
