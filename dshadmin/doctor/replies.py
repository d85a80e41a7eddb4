"""The plans of the doctor's cures, as the API and `--json` give them."""

from typing_extensions import TypedDict

from sessions_app.dsh.home.salvage import Sidebar
from trash_app.trash.plans.plan import Plan
from trash_app.trash.plans.replies import PlanReply, plan_reply


class RebuiltWorkspace(TypedDict):
    path: str
    title: str
    sessionIds: list[str]


class RebuildReply(PlanReply):
    workspaces: list[RebuiltWorkspace]
    pinned: list[str]
    archived: list[str]
    reason: str | None


class RegroupReply(PlanReply):
    regrouped: list[str]


class GhostsReply(PlanReply):
    removed: list[str]


class DatabasesReply(PlanReply):
    paths: list[str]


def rebuild_reply(plan: Plan[Sidebar]) -> RebuildReply:
    [item] = plan.items
    sidebar, reply = item.subject, plan_reply(plan)
    reply["warnings"] += item.warnings
    return {
        **reply,
        "workspaces": [
            {"path": each.path, "title": each.title, "sessionIds": each.sessions.ids} for each in sidebar.groups
        ],
        "pinned": sidebar.pinned.ids,
        "archived": sidebar.archived.ids,
        "reason": item.reason or None,
    }


def regroup_reply(plan: Plan[None]) -> RegroupReply:
    return {**plan_reply(plan), "regrouped": [item.key for item in plan.going]}


def ghosts_reply(plan: Plan[None]) -> GhostsReply:
    return {**plan_reply(plan), "removed": [item.key for item in plan.going]}


def databases_reply(plan: Plan[None]) -> DatabasesReply:
    return {**plan_reply(plan), "paths": [item.key for item in plan.going]}
