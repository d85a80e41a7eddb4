import json

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.discovery import USER_FOLDER_VARIABLE, desktop_roots, find_home, homes_with_sessions
from sessions_app.dsh.home.layout import Home


@pytest.fixture
def environment(tmp_path):
    return {USER_FOLDER_VARIABLE: str(tmp_path)}


def used(root):
    Log("s", "/w").save(Home.at(root))
    return root


def found(environment):
    return list(dict.fromkeys([find_home(environment).root, *(root for _, root in homes_with_sessions(environment))]))


def test_desktops_home_is_shown_until_the_default_one_has_a_session(environment, tmp_path):
    default = tmp_path / ".dsh"
    (default / "sessions" / "--w--").mkdir(parents=True)
    assert found(environment) == [default]
    desktop = used(desktop_roots(environment)[0])
    assert found(environment) == [desktop]
    assert found(environment | {"DSH_HOME": str(default)}) == [default, desktop]
    used(default)
    assert found(environment) == [default, desktop]


def test_a_home_whose_sessions_are_all_in_the_trash_is_still_shown(environment, tmp_path):
    desktop = used(desktop_roots(environment)[0])
    (Home.at(tmp_path / ".dsh").trash / "2027-01-01T00-00-00-000Z" / "sessions-s" / "s-1f").mkdir(parents=True)
    assert found(environment) == [tmp_path / ".dsh", desktop]


def test_a_home_chosen_in_desktop_is_found_once_and_a_broken_record_is_passed_over(environment, tmp_path):
    fixed = used(desktop_roots(environment)[0])
    record = fixed.parent.parent / "DSH Desktop" / "data-directory" / "state.json"
    record.parent.mkdir(parents=True)
    for chosen, expected in [(used(tmp_path / "数据"), [tmp_path / "数据", fixed]), (fixed, [fixed])]:
        record.write_text(json.dumps({"version": 1, "activeHome": str(chosen)}), "utf-8-sig")
        assert found(environment) == expected
    record.write_text("[")
    assert found(environment) == [fixed]
