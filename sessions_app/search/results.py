"""Search: a page of hits, each with its surroundings, grouped by session, and the same as JSON."""

import json
from dataclasses import dataclass, field
from functools import cache

import msgspec
from django.utils.translation import gettext
from typing_extensions import TypedDict

from sessions_app.dsh.fold.fields import arguments_of, result_of, text_argument
from sessions_app.dsh.fold.harvest import Kind, Source
from sessions_app.dsh.home.paths import base_name, resolve
from sessions_app.homes import home_names
from sessions_app.lib.message_ids import KEY_MASK, LAST_POSITION, SOURCE_SHIFT, message_id, message_key, session_of
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import Preferences, Session, TextReader
from sessions_app.sql import execute

from . import snippets
from .matches import indexed_text
from .modes import Mode, exact
from .ranking import LITERAL, Ranking, Widening, listed
from .scope import Scope, excluded_parts, source_label, without_withheld_title
from .snippets import without_marks

DEFAULT_LIMIT = 20
MOST_HITS = 500
_CONTEXT_CHARACTERS = 160
_OPENING_CHARACTERS = 400
_IN_MARKDOWN = {Source.TITLE, Source.USER, Source.ASSISTANT, Source.REASONING}
# A hit's files and commands are those of its own turn, this many messages either way.
_REACH = 30
_MOST_INVOLVED = 12
_SESSIONS = """
    SELECT id, session_id, title, label, cwd, kind, trashed, indexed_title, first_message_time, searchable_from,
        home_key, twin_of
    FROM sessions_app_session
    WHERE id IN (SELECT value FROM json_each(%s)) AND searchable_from IS NOT NULL AND NOT trashed"""
_NEIGHBOUR = """SELECT id, source, detail FROM sessions_app_message
    WHERE id > ? AND id < ? AND source IS NOT NULL AND withdrawn <= ? ORDER BY id {} LIMIT 1"""
_CALLS = f"""SELECT id, source, detail FROM sessions_app_message
    WHERE id > ? AND id < ? AND turn = ? AND kind = '{Kind.TOOL_CALL}' AND source != {int(Source.TOOL)}"""


@dataclass
class Hit:
    session: Session
    position: int  # 0 for the title
    source: str
    time: int
    snippet: snippets.Snippet
    withdrawn: bool
    before: str = ""
    after: str = ""

    @property
    def id(self) -> str:
        """It carries the place of a late match, for the excerpt of a long output, and a twin's home."""
        place = f"@{self.snippet.focus}" if self.snippet.focus > 200 else ""
        copy = f"~{self.session.home_key}" if self.session.twin_of else ""
        return message_id(self.session.session_id, self.position) + place + copy

    @property
    def matched_query(self) -> str:
        """What leads the session's page to the same place, whichever spelling was found."""
        return " ".join(f'"{words}"' if " " in words else words.lstrip("-") for words in self.snippet.matched)

    @property
    def source_label(self) -> str:
        return source_label(self.source)


@dataclass
class Group:
    session: Session
    hits: list[Hit] = field(default_factory=list)
    files: dict[str, None] = field(default_factory=dict)
    commands: dict[str, None] = field(default_factory=dict)

    @property
    def named_files(self) -> list[tuple[str, str]]:
        return [(path, base_name(path)) for path in self.files]


@dataclass
class Results:
    total: int
    hits: list[Hit]
    groups: list[Group]
    widened: list[Widening]
    without: list[str]  # the words that were read as "without"
    excluded: list[str]  # the sessions and folders of the scope that are excluded from search

    @property
    def is_widened(self) -> bool:
        """Whether some hits do not have exactly what was typed."""
        return any(widening.step != LITERAL for widening in self.widened)

    @property
    def remarks(self) -> list[str]:
        """How the search was read, for a person."""
        without = gettext("Read as “without”: %(words)s.") % {"words": listed(self.without)}
        return [without] * bool(self.without) + [widening.sentence for widening in self.widened]

    @property
    def exclusion_remark(self) -> str:
        sentence = gettext("Excluded from search, so nothing in it can be found: %(names)s")
        return sentence % {"names": listed(self.excluded)} if self.excluded else ""


def search(text: str, scope: Scope, mode: Mode = exact, limit: int = DEFAULT_LIMIT, offset: int = 0) -> Results:
    ranking = mode(text, scope, min(limit, MOST_HITS), offset)
    pks = list(map(session_of, ranking.keys))
    sessions = {session.pk: session for session in Session.objects.raw(_SESSIONS, [json.dumps(pks)])}
    # A session can be trashed or excluded between the two queries.
    groups = {pk: Group(without_withheld_title(sessions[pk])) for pk in pks if pk in sessions}
    reader = _Reader(ranking)
    hits = [reader.add_hit(groups[pk], key) for key, pk in zip(ranking.keys, pks, strict=True) if pk in groups]
    without = [term.text for term in ranking.without]
    return Results(ranking.total, hits, list(groups.values()), ranking.widened, without, excluded_parts(scope))


class _Reader:
    """Reads the hits of one page. Those in one turn share their surroundings, which are read once."""

    def __init__(self, ranking: Ranking) -> None:
        self._pattern = snippets.matcher(ranking.terms if ranking.keys else [])
        self._is_plain, self._starts = ranking.plain_snippets, ranking.starts
        self._texts = TextReader()
        self._opening = cache(lambda key: self._texts.opening(key, _OPENING_CHARACTERS))

    def add_hit(self, group: Group, index_key: int) -> Hit:
        session, key, source = group.session, index_key & KEY_MASK, Source(index_key >> SOURCE_SHIFT)
        row = execute("SELECT time, turn, withdrawn FROM sessions_app_message WHERE id = ?", [key]).fetchone()
        time, turn, withdrawn = row or (session.first_message_time, 1, False)
        hit = Hit(session, key & LAST_POSITION, source.name.lower(), time, self._snippet(index_key), bool(withdrawn))
        # Both ends lie outside what is shown, and nothing up to `withheld` may be.
        withheld = message_key(session.pk, session.searchable_from or 0)
        low, middle = max(key - _REACH, withheld), max(key, withheld)
        high = middle + _REACH
        # Neighbours bear no mark, so those of a live hit are live too.
        hit.before = self._neighbour("DESC", low, key, withdrawn)
        hit.after = self._neighbour("ASC", middle, high, withdrawn)
        if min(len(group.files), len(group.commands)) < _MOST_INVOLVED:
            for call_key, call_source, detail in execute(_CALLS, [low, high, turn]).fetchall():
                self._add_call(group, call_key, call_source, detail)
        group.hits.append(hit)
        return hit

    def _snippet(self, index_key: int) -> snippets.Snippet:
        text, source = indexed_text(self._texts, index_key).decode(), index_key >> SOURCE_SHIFT
        if (start := self._starts.get(index_key)) is not None:
            return snippets.cut_passage(text, start)
        if self._is_plain:
            return snippets.cut_for_reading(text, self._pattern, is_markdown=source in _IN_MARKDOWN)
        return snippets.cut(text, self._pattern)

    def _neighbour(self, order: str, low: int, high: int, may_be_withdrawn: bool) -> str:
        if not (row := execute(_NEIGHBOUR.format(order), [low, high, may_be_withdrawn]).fetchone()):
            return ""
        key, source, detail = row
        text = result_of(self._opening(key), detail and msgspec.json.decode(detail)).body
        text = snippets.squeeze(without_marks(text) if self._is_plain and source in _IN_MARKDOWN else text)
        return text[:_CONTEXT_CHARACTERS] + "…" * (len(text) > _CONTEXT_CHARACTERS)

    def _add_call(self, group: Group, key: int, source: int, encoded_detail: str) -> None:
        involved = group.commands if source == Source.COMMAND else group.files
        if len(involved) >= _MOST_INVOLVED:
            return
        detail = msgspec.json.decode(encoded_detail)
        arguments = arguments_of(self._opening(key), detail)
        if source == Source.COMMAND:
            involved[text_argument(arguments, "command")] = None
        else:
            path = text_argument(arguments, "file_path", "path")
            involved[resolve(path, detail.get("cwd", group.session.cwd)) or path] = None
        involved.pop("", None)


class HitPayload(TypedDict):
    id: str
    sessionId: str
    messageId: str | None
    title: str | None
    workspace: str | None
    home: str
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
    home: str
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
    homes = home_names()
    payloads = {id(hit): _hit_payload(hit, homes) for hit in results.hits}
    return {
        "total": results.total,
        "hits": list(payloads.values()),
        "results": [
            {
                "sessionId": group.session.session_id,
                "title": group.session.api_title,
                "workspace": group.session.cwd or None,
                "home": homes.get(group.session.home_key, ""),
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


def _hit_payload(hit: Hit, homes: dict[int, str]) -> HitPayload:
    session = hit.session
    return {
        "id": hit.id,
        "sessionId": session.session_id,
        "messageId": message_id(session.session_id, hit.position) if hit.position else None,
        "title": session.api_title,
        "workspace": session.cwd or None,
        "home": homes.get(session.home_key, ""),
        "time": iso(from_millis(hit.time)),
        "source": hit.source,
        "withdrawn": hit.withdrawn,
        "snippet": hit.snippet.text,
        "highlights": [list(mark) for mark in hit.snippet.marks],
        "contextBefore": hit.before,
        "contextAfter": hit.after,
    }
