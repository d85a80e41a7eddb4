import pytest
import yaml

from sessions_app.dsh.bridge.patch_file import listed_module, with_bridge, without_bridge
from sessions_app.lib.refusals import Unreadable

MODULE = "./dshadmin/bridge-1.mjs"
OURS = {"insert": [{"id": "dshadmin-bridge", "name": MODULE}]}
USERS = "# 我的配置\n- id: llm  # why\n  config:\n    key: !!js process.env.KEY\n    text: |\n      a\n\n# the end\n"


def load(text):
    return yaml.load(text, yaml.BaseLoader)


@pytest.mark.parametrize(
    "text",
    [
        USERS,
        "\ufeff" + USERS.replace("\n", "\r\n"),
        "---\n" + USERS + "...\n",
        "  - id: indented\n    disabled: true\n",
        '[{"id": "json"}]',
        "[\n  {id: a},  # first\n]\n",
        "- &shared {id: a}\n- *shared\n",
        "[]\n",
        "# only this\r\n[]\r\n",
    ],
)
def test_install_adds_one_entry_and_uninstall_gives_the_same_text_back(text):
    installed = with_bridge(text, MODULE)
    assert load(installed) == [*load(text), OURS]
    assert with_bridge(installed, MODULE) == installed
    assert without_bridge(installed) == text


@pytest.mark.parametrize("text", ["", "\ufeff", "# nothing yet", "---\n", "[] # none\n", "[\n# none\n]", "--- []\n"])
def test_a_file_with_no_entries_never_ends_up_without_a_list(text):
    installed = with_bridge(text, MODULE)
    assert load(installed) == [OURS]
    assert load(without_bridge(installed)) == []
    assert installed.count("#") == text.count("#")


def test_an_upgrade_replaces_the_entry_and_keeps_what_was_added_after_it():
    text = with_bridge("", "./old.mjs") + "# mine\n- id: later"
    upgraded = with_bridge(text, MODULE)
    assert load(upgraded) == [{"id": "later"}, OURS]
    assert upgraded.startswith("# mine\n")


@pytest.mark.parametrize(
    "text",
    [
        "- insert:\n  - id: dshadmin-bridge\n    name: x\n  - id: mine\n",
        "- insert: [{id: dshadmin-bridge, name: x}, {id: mine}]\n",
    ],
)
def test_a_plugin_listed_beside_ours_stays(text):
    assert listed_module(text) == "x"
    assert load(without_bridge(text)) == [{"insert": [{"id": "mine"}]}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- id: [", "line 1"),
        ("id: a\n", "not a list"),
        ("- just text\n", "not a list"),
        ("[]\n- id: a\n", "line 2"),
        ("- id: a\n---\n- id: b\n", "single document"),
        ("- text: |\n    no final newline", "change its other entries"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_refused_with_the_cause(text, cause):
    with pytest.raises(Unreadable, match=cause):
        with_bridge(text, MODULE)
