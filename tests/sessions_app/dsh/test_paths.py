import os

import pytest

from sessions_app.dsh.home import paths
from sessions_app.dsh.home.paths import is_local, is_within, path_key, resolve


@pytest.mark.parametrize(
    "spelling",
    [
        "d:/work/app",
        "D:\\Work\\App\\",
        "\\\\?\\D:\\work\\app",
        "D:\\work.\\app. ",
        "D:\\work\\x\\..\\app",
        "//?/D:/work/app",
    ],
)
def test_windows_spellings_of_one_folder_are_equal(spelling):
    assert path_key(spelling) == path_key("D:\\work\\app")
    assert is_within("D:\\WORK\\APP\\a.txt", spelling)


def test_a_share_is_the_same_with_the_long_path_prefix():
    assert path_key("\\\\?\\UNC\\Host\\Share\\a") == path_key("\\\\host\\share\\A")


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ("/a/bc", "/a/b"),
        ("/a/b/../c", "/a/b"),
        ("E:\\a\\b", "D:\\a"),
        ("\\\\h\\s2\\a", "\\\\h\\s"),
        ("/a", ""),
        ("D:\\a", "/"),
    ],
)
def test_a_neighbour_is_not_inside(path, folder):
    assert not is_within(path, folder)


def test_case_and_composition_matter_on_linux_and_not_on_macos(monkeypatch):
    monkeypatch.setattr(paths.sys, "platform", "linux")
    assert not is_within("/A/cafe\u0301/x", "/a/café")
    monkeypatch.setattr(paths.sys, "platform", "darwin")
    assert is_within("/A/cafe\u0301/x", "/a/café")


def test_a_relative_path_follows_the_rules_of_the_system_that_recorded_it():
    assert resolve("out/../a.md", "D:\\项目") == "D:\\项目\\a.md"
    assert resolve("../a.md", "/w/docs") == "/w/a.md"
    assert resolve("a.md", "") == ""
    assert (is_local("D:\\a"), is_local("/a")) == (os.name == "nt", os.name != "nt")
