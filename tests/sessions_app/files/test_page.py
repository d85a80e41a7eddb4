"""The Files page finds what no tool call names by its path."""

import re

import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import sync

IMAGE = {"type": "image", "attachment": {"attachmentId": "sha256:" + "ab" * 32, "name": "Схема 图.png"}}


@pytest.fixture
def found(home, project, pages):
    log = Log("s", project).prompt("Plot it", IMAGE).write("Ёлка.txt", "1")
    log.shell("python plot.py > out/季度-report.csv").put("out/季度-report.csv", "1")
    log.shell("cat old.csv").reply("Done.").save(home)
    (project / "old.csv").write_text("1")
    sync()

    def roles(**query):
        page = pages.get("/admin/sessions_app/sessionfile/", query).text
        return re.findall(r'class="badge role-\w+">([^<]+)', page)

    return roles


def test_files_are_found_by_name_in_any_case(found, project):
    assert found(q="схема") == ["uploaded"]
    assert found(q="ёЛКА") == ["created"]
    for typed in (
        "REPORT.csv",
        "季度",
        r"out\季度-rep",
        str(project / "out" / "季度-report.csv"),
        str(project / "out"),
    ):
        assert found(q=typed) == ["probably created"]
    assert found(role="probable") == ["probably created"]
    assert found(q=str(project)) == ["probably created", "created"]


@pytest.mark.parametrize("query", [{"q": "old.csv"}, {"q": "report", "role": "read"}, {"q": '"*'}, {"q": "%"}])
def test_a_file_that_was_only_named_is_not_listed(found, query):
    assert found(**query) == []
