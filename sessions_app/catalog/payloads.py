"""Sessions as the API and the commands give them. The typed dictionaries double as the OpenAPI schema."""

from typing import Any

from django.db.models import QuerySet
from typing_extensions import TypedDict

from sessions_app.homes import home_names
from sessions_app.lib.money import NOTHING, Amount
from sessions_app.lib.times import iso
from sessions_app.lib.tokens import Tokens
from sessions_app.models import Preferences, Session, ToolUse, Withheld
from sessions_app.models.session import api_title, problem_sentences

from .activity import amounts_by, charges_of
from .tags import tags_by_session
from .waits import dsh_now, waiting_now

_COLUMNS = (
    *("pk", "session_id", "title", "label", "cwd", "created_at", "updated_at", "log_path", "log_size", "size"),
    *("format_version", "kind", "parent_session", "is_primary", "child_count", "workspace_id", "archived", "pinned"),
    *("blank", "agent_preset", "model", "turns", "steps", "prompts", "tool_calls", "uploads", "problems"),
    *("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "compaction_tokens", "home_key"),
    "private_until",
)


class TokensPayload(TypedDict):
    input: int
    cacheRead: int
    cacheWrite: int
    output: int


class OwnCost(Amount):
    currency: str


class SessionPayload(TypedDict):
    sessionId: str
    home: str
    title: str | None
    label: str | None
    cwd: str | None
    createdAt: str
    updatedAt: str
    logPath: str | None
    logSize: int
    size: int
    formatVersion: int | None
    kind: str
    parentSession: str | None
    isPrimary: bool
    childSessionCount: int
    workspaceId: str | None
    archived: bool
    pinned: bool
    private: bool
    active: bool
    running: bool
    waiting: str | None
    blank: bool
    agentPreset: str | None
    model: str | None
    turns: int
    steps: int
    prompts: int
    toolCalls: int
    uploads: int
    problems: list[str]
    tags: list[str]
    tokens: TokensPayload
    compactionTokens: TokensPayload
    cost: OwnCost


def tokens_payload(tokens: Tokens) -> TokensPayload:
    return {
        "input": tokens.input,
        "cacheRead": tokens.cache_read,
        "cacheWrite": tokens.cache_write,
        "output": tokens.output,
    }


def session_payloads(sessions: QuerySet[Session] | list[Session]) -> list[SessionPayload]:
    state, tags, waiting = dsh_now(), tags_by_session(), waiting_now()
    currency, homes = Preferences.shown_currency(), home_names()
    # Thousands of plain rows load in under a third of the time that models take.
    rows: list[Any] = sessions if isinstance(sessions, list) else list(sessions.values_list(*_COLUMNS, named=True))
    costs = amounts_by(charges_of(rows, currency), "spender")
    return [
        {
            "sessionId": s.session_id,
            "home": homes.get(s.home_key, ""),
            "title": api_title(s),
            "label": s.label or None,
            "cwd": s.cwd or None,
            "createdAt": iso(s.created_at),
            "updatedAt": iso(s.updated_at),
            "logPath": s.log_path or None,
            "logSize": s.log_size,
            "size": s.size,
            "formatVersion": s.format_version,
            "kind": s.kind,
            "parentSession": s.parent_session or None,
            "isPrimary": s.is_primary,
            "childSessionCount": s.child_count,
            "workspaceId": s.workspace_id or None,
            "archived": s.archived,
            "pinned": s.pinned,
            "private": s.private_until == Withheld.WHOLE,
            "active": s.session_id in state.open_ids,
            "running": s.session_id in state.running_ids,
            "waiting": waiting.kinds.get(s.pk),
            "blank": s.blank,
            "agentPreset": s.agent_preset or None,
            "model": s.model or None,
            "turns": s.turns,
            "steps": s.steps,
            "prompts": s.prompts,
            "toolCalls": s.tool_calls,
            "uploads": s.uploads,
            "problems": problem_sentences(s),
            "tags": tags.get(s.session_id, []),
            "tokens": tokens_payload(
                Tokens(s.input_tokens, s.cache_read_tokens, s.cache_write_tokens, s.output_tokens)
            ),
            "compactionTokens": tokens_payload(Tokens(*s.compaction_tokens or ())),
            "cost": {**costs.get(s.session_id, NOTHING), "currency": currency},
        }
        for s in rows
    ]


def integrations_of(session: Session) -> QuerySet[ToolUse]:
    return session.tool_uses.exclude(kind="tool").order_by("-kind", "name", "detail")
