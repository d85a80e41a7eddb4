"""Search results as the API, `search --json` and MCP give them."""

from typing_extensions import TypedDict

from sessions_app.lib.message_ids import message_id
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import Preferences

from .results import Hit, Results


class HitPayload(TypedDict):
    id: str
    sessionId: str
    messageId: str | None
    title: str | None
    workspace: str | None
    time: str
    source: str
    withdrawn: bool
    snippet: str
    highlights: list[list[int]]
    contextBefore: str
    contextAfter: str


class GroupPayload(TypedDict):
    sessionId: str
    title: str | None
    workspace: str | None
    hitFields: list[str]
    files: list[str]
    commands: list[str]
    hits: list[HitPayload]


class SearchReply(TypedDict):
    total: int
    hits: list[HitPayload]
    results: list[GroupPayload]
    widened: list[str]
    widenedTo: dict[str, list[str]]
    without: list[str]
    excludedScopes: list[str]
    indexEnabled: bool


def reply(results: Results) -> SearchReply:
    payloads = {id(hit): _hit_payload(hit) for hit in results.hits}
    return {
        "total": results.total,
        "hits": list(payloads.values()),
        "results": [
            {
                "sessionId": group.session.session_id,
                "title": group.session.api_title,
                "workspace": group.session.cwd or None,
                "hitFields": list(dict.fromkeys(hit.source for hit in group.hits)),
                "files": list(group.files),
                "commands": list(group.commands),
                "hits": [payloads[id(hit)] for hit in group.hits],
            }
            for group in results.groups
        ],
        "widened": [widening.step for widening in results.widened],
        "widenedTo": {widening.step: list(widening.words) for widening in results.widened if widening.words},
        "without": results.without,
        "excludedScopes": results.excluded,
        "indexEnabled": bool(results.total) or Preferences.load().index_enabled,
    }


def _hit_payload(hit: Hit) -> HitPayload:
    session = hit.session
    return {
        "id": hit.id,
        "sessionId": session.session_id,
        "messageId": message_id(session.session_id, hit.position) if hit.position else None,
        "title": session.api_title,
        "workspace": session.cwd or None,
        "time": iso(from_millis(hit.time)),
        "source": hit.source,
        "withdrawn": hit.withdrawn,
        "snippet": hit.snippet.text,
        "highlights": [list(mark) for mark in hit.snippet.marks],
        "contextBefore": hit.before,
        "contextAfter": hit.after,
    }
