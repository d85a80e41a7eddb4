"""The figures of `GET /stats`, which are also all that the overview shows."""

import heapq
import json
from collections import Counter
from operator import attrgetter

from django.db.models import Sum
from django.utils.translation import gettext
from typing_extensions import TypedDict

from sessions_app.catalog.payloads import TokensPayload, tokens_payload
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.cost.report import CostStats, Report, cost_stats
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.times import iso
from sessions_app.models import Session
from sessions_app.sight import sees_all
from sessions_app.sql import execute
from trash_app.models import TrashEntry

from .disk import Footprint, attachment_bytes, footprint
from .ledger import ActivityLedger, Tally, Tree

TOP_SESSIONS = 10
_TOOL_USES = """
    SELECT kind, name, sum(calls) AS total, sum(failures) FROM sessions_app_tooluse
    WHERE +session_id IN (SELECT value FROM json_each(?)) GROUP BY kind, name ORDER BY total DESC, name"""


class TokenStats(TypedDict):
    tokens: TokensPayload
    compactionTokens: TokensPayload
    totalTokens: int
    cacheHitRate: float | None
    primarySessions: int


class DayStats(TokenStats):
    date: str


class WorkspaceStats(TokenStats):
    path: str
    name: str
    bytes: int


class ModelStats(TokenStats):
    provider: str
    model: str


class TopSession(TypedDict):
    sessionId: str
    title: str
    cwd: str
    bytes: int
    totalTokens: int


class ToolStats(TypedDict):
    name: str
    calls: int
    failures: int
    failureRate: float


class Disk(TypedDict):
    logs: int
    superseded: int
    other: int  # cache records, and what else is in the sessions' folders
    attachments: int | None
    trash: int


class Stats(TokenStats):
    after: str | None
    before: str | None
    sessions: int
    subagents: int
    bytes: int
    disk: Disk
    days: list[DayStats]
    workspaces: list[WorkspaceStats]
    models: list[ModelStats]
    largestSessions: list[TopSession]
    mostTokenSessions: list[TopSession]
    tools: list[ToolStats]
    skills: list[ToolStats]
    mcpServers: list[ToolStats]


class StatsWithCost(Stats):
    cost: CostStats
    footprint: Footprint | None
    totalBytes: int


def stats_with_cost(report: Report) -> StatsWithCost:
    stats, others = stats_of(ActivityLedger(report.period)), footprint() if sees_all() else None
    return {**stats, "cost": cost_stats(report), "footprint": others, "totalBytes": total_bytes(stats, others)}


def total_bytes(stats: Stats, others: Footprint | None) -> int:
    return stats["bytes"] + (others["profiles"] + others["rest"] + others["dataFolder"] if others else 0)


def stats_of(ledger: ActivityLedger) -> Stats:
    period, active = ledger.period, ledger.active
    members = [pk for tree in active for pk in tree.members]
    disk = Disk(
        logs=ledger.log_bytes,
        superseded=ledger.superseded_bytes,
        other=max(0, ledger.session_bytes - ledger.log_bytes - ledger.superseded_bytes),
        # These and the footprint are measured on the disk, where nothing tells what is private.
        attachments=attachment_bytes() if sees_all() else None,
        trash=TrashEntry.objects.aggregate(size=Sum("size", default=0))["size"],
    )
    uses = _uses(members)
    models: list[ModelStats] = [
        {"provider": provider, "model": model, **token_stats(tally)}
        for (provider, model), tally in ledger.models.items()
    ]
    return {
        "after": iso(period.after) if period.after else None,
        "before": iso(period.before) if period.before else None,
        "sessions": len(members),
        "subagents": len(members) - len(active),
        **token_stats(ledger.total),
        "bytes": disk["logs"] + disk["superseded"] + disk["other"] + (disk["attachments"] or 0) + disk["trash"],
        "disk": disk,
        "days": [{"date": day.isoformat(), **token_stats(ledger.days[day])} for day in sorted(ledger.days)],
        "workspaces": _workspaces(ledger),
        "models": sorted(models, key=lambda row: (-row["totalTokens"], row["model"], row["provider"])),
        "largestSessions": _top(active, "size"),
        "mostTokenSessions": _top(active, "tokens"),
        "tools": uses["tool"],
        "skills": uses["skill"],
        "mcpServers": uses["mcp"],
    }


def token_stats(tally: Tally) -> TokenStats:
    sent = tally.tokens.sent
    return {
        "tokens": tokens_payload(tally.tokens),
        "compactionTokens": tokens_payload(tally.compaction),
        "totalTokens": tally.tokens.total,
        "cacheHitRate": tally.tokens.cache_read / sent if sent else None,
        "primarySessions": len(tally.trees),
    }


def _workspaces(ledger: ActivityLedger) -> list[WorkspaceStats]:
    names = {path_key(path): name for path, name in folder_choices()}
    sizes: Counter[str] = Counter()
    paths = {}
    for tree in ledger.active:
        sizes[tree.cwd_key] += tree.size
        paths[tree.cwd_key] = tree.cwd
    rows: list[WorkspaceStats] = [
        {"path": paths[key], "name": names.get(key, gettext("No workspace")), "bytes": sizes[key], **token_stats(tally)}
        for key, tally in ledger.workspaces.items()
    ]
    return sorted(rows, key=lambda row: (-row["totalTokens"], row["path"]))


def _top(trees: list[Tree], figure: str) -> list[TopSession]:
    top = [tree for tree in heapq.nlargest(TOP_SESSIONS, trees, attrgetter(figure)) if getattr(tree, figure)]
    roots = Session.objects.only("session_id", "title", "label").in_bulk([tree.pk for tree in top])
    return [
        TopSession(sessionId=root.session_id, title=str(root), cwd=tree.cwd, bytes=tree.size, totalTokens=tree.tokens)
        for tree in top
        if (root := roots.get(tree.pk))
    ]


def _uses(session_pks: list[int]) -> dict[str, list[ToolStats]]:
    uses: dict[str, list[ToolStats]] = {"tool": [], "skill": [], "mcp": []}
    for kind, name, calls, failures in execute(_TOOL_USES, [json.dumps(session_pks)]):
        uses[kind].append(ToolStats(name=name, calls=calls, failures=failures, failureRate=failures / max(calls, 1)))
    return uses
