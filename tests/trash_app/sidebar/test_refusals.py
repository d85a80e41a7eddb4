"""What may not be archived, grouped or renamed. The actions are called directly, since routes check the role too."""

import json

import pytest

from dshadmin.demo.log import Log
from sessions_app.access import Actor, Role
from sessions_app.catalog.lookup import find_session
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.registry import save_registry
from tests.support.samples import digests
from trash_app.sidebar import actions
from trash_app.trash.plans.plan import YES
from trash_app.trash.put import trash_sessions

every_action = pytest.mark.parametrize(
    "act",
    [
        lambda actor, home, session: actions.set_archived(actor, home, [session], True),
        lambda actor, home, session: actions.assign_workspace(actor, home, [session]),
        lambda actor, home, session: actions.ungroup(actor, home, [session]),
        lambda actor, home, session: actions.rename_session(actor, home, session, "New"),
    ],
    ids=["archive", "assign", "ungroup", "rename"],
)


@pytest.fixture
def session(home, project, stopped_dsh):
    log = Log("s", project).prompt("hi")
    log.subagent("child", "Help").prompt("go").reply("done").save(home)
    log.reply("hello").save(home)
    save_registry(home, {project: ["s"], project.parent: []})
    sync()
    return find_session("s")


def refused(home, words, action, *arguments):
    before = digests(home.root)
    with pytest.raises(Refusal, match=words):
        action(*arguments)
    assert digests(home.root) == before


@every_action
def test_a_viewer_may_not(home, session, act):
    refused(home, "operator", act, Actor("vera", Role.VIEWER), home, session)


@every_action
def test_a_subagent_is_left_alone(home, admin, session, act):
    refused(home, "is a subagent", act, admin, home, find_session("child"))


@every_action
def test_a_session_that_was_trashed_since_it_was_looked_up_is_not_found(home, admin, session, act):
    trash_sessions(admin, home, ["s"], YES)
    refused(home, "no session", act, admin, home, session)


@every_action
def test_a_version_in_the_trash_is_not_taken_for_the_living_one(home, project, admin, session, act):
    trash_sessions(admin, home, ["s"], YES)
    Log("s", project).prompt("again").reply("ok").save(home)
    sync()
    refused(home, "no session", act, admin, home, Session.with_trashed.get(session_id="s", trashed=True))


def test_a_session_with_a_reminder_is_not_archived(home, admin, session):
    tasks = {"1": {"sessionId": "s", "record": {"title": "Water the fern"}}}
    (home.root / "storages" / "schedule.json").write_text(json.dumps({"tables": {"tasks": tasks}}))
    refused(home, "Water the fern", actions.set_archived, admin, home, [session], True)


@pytest.mark.parametrize(("workspace_id", "words"), [("w1", "can only join"), ("w9", "no workspace")])
def test_a_session_joins_no_workspace_but_its_own(home, admin, session, workspace_id, words):
    refused(home, words, actions.assign_workspace, admin, home, [session], workspace_id)
