"""Work out what no single log says: each session's root, subagent count, size, workspace, archive state and star."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import Registry
from sessions_app.models import Favourite, Session, Workspace
from sessions_app.sql import execute, execute_many

from . import kin
from .cached import record_sizes

_STANDING = ("workspace_id", "archived", "pinned", "pinned_in_dsh")


class _Links(NamedTuple):
    root_pk: int
    is_primary: bool
    child_count: int
    own_size: int
    size: int
    shares_id: bool


class _Node(NamedTuple):
    id: int
    session_id: str
    parent_session: str
    kind: str
    trashed: bool
    folder_size: int


def link_trees(home: Home, pks: list[int]) -> None:
    """`pks` must hold all the kin of each of them."""
    stored = _stored_links(pks)
    nodes = list(stored)
    parents = _parents(nodes)
    roots = _roots(nodes, parents)
    own_sizes = _own_sizes(nodes, record_sizes(home, pks))
    sizes, members = _tree_sums(own_sizes, roots, parents), _tree_sums(dict.fromkeys(roots, 1), roots, parents)
    copies = Counter(node.session_id for node in nodes if not node.trashed)
    changes = []
    for node, before in stored.items():
        root = roots[node.id]
        links = _Links(
            root_pk=root.id,
            is_primary=root is node,
            child_count=members[node.id] - 1,
            own_size=own_sizes[node.id],
            size=sizes[node.id],
            shares_id=not node.trashed and copies[node.session_id] > 1,
        )
        if links != before:
            changes.append((*links, node.id))
    _save(_Links._fields, changes)


def place_sessions(home: Home, registry: Registry | None, plugin_pins: list[str]) -> None:
    """Each session's workspace, archive state and star. With no registry (it could not be read), what it said stays.

    These come from outside the mirror, where no change is noted, so every session is looked at.
    """
    groups = {sid: space.id for space in registry.workspaces for sid in space.session_ids} if registry else {}
    stars = dict.fromkeys([*plugin_pins, *(registry.pinned if registry else ())], True)
    stars |= dict(Favourite.objects.values_list("session_id", "pinned"))
    query = f"SELECT id, root_pk, session_id, {', '.join(_STANDING)} FROM sessions_app_session WHERE home_key = ?"
    rows = execute(query, [home.key]).fetchall()
    ids = {pk: session_id for pk, _, session_id, _, _, _, _ in rows}
    changes = []
    for pk, root_pk, session_id, workspace_id, archived, pinned, pinned_in_dsh in rows:
        if registry:
            group = groups.get(ids.get(root_pk, session_id), "")
            standing = (
                group,
                session_id in registry.archived,
                stars.get(session_id, False),
                session_id in registry.pinned,
            )
        else:
            standing = (workspace_id, archived, stars.get(session_id, pinned), pinned_in_dsh)
        if standing != (workspace_id, archived, pinned, pinned_in_dsh):
            changes.append((*standing, pk))
    _save(_STANDING, changes)
    if registry:
        _sync_workspaces(home, registry)


def _save(columns: Sequence[str], changes: Sequence[Sequence[object]]) -> None:
    """Each change is the values of these columns, and then a session's key."""
    if changes:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with transaction.atomic():
            execute_many(f"UPDATE sessions_app_session SET {assignments} WHERE id = ?", changes)


def _stored_links(pks: list[int]) -> dict[_Node, _Links]:
    rows, split = kin.rows_of(pks, [*_Node._fields, *_Links._fields]), len(_Node._fields)
    return {_Node._make(row[:split]): _Links._make(row[split:]) for row in rows}


def _parents(nodes: list[_Node]) -> dict[int, _Node]:
    """Each subagent's parent. A cycle is cut at one of its members, which then stands as a root."""
    by_id = {(node.session_id, node.trashed): node for node in nodes}
    parents = {
        node.id: parent
        for node in nodes
        if node.kind == Session.SUBAGENT and (parent := by_id.get((node.parent_session, node.trashed)))
    }
    visited_from: dict[int, int] = {}
    for node in nodes:
        current = node.id
        while current in parents and current not in visited_from:
            visited_from[current] = node.id
            current = parents[current].id
        if visited_from.get(current) == node.id:
            del parents[current]
    return parents


def _roots(nodes: list[_Node], parents: dict[int, _Node]) -> dict[int, _Node]:
    """Each session's root, with parents listed before their subagents."""
    children: dict[int, list[_Node]] = {}
    for node in nodes:
        if node.id in parents:
            children.setdefault(parents[node.id].id, []).append(node)
    top_down = [node for node in nodes if node.id not in parents]
    roots = {node.id: node for node in top_down}
    for node in top_down:
        for child in children.get(node.id, ()):
            roots[child.id] = roots[node.id]
            top_down.append(child)
    return roots


def _own_sizes(nodes: list[_Node], records: dict[str, int]) -> dict[int, int]:
    """A cache record counts once, even where a broken home holds its id twice."""
    unclaimed = dict(records)
    return {node.id: node.folder_size + (0 if node.trashed else unclaimed.pop(node.session_id, 0)) for node in nodes}


def _tree_sums(own: dict[int, int], roots: dict[int, _Node], parents: dict[int, _Node]) -> dict[int, int]:
    """Each session's figure with those of its subagents at any depth."""
    sums = dict(own)
    for pk in reversed(roots):
        if pk in parents:
            sums[parents[pk].id] += sums[pk]
    return sums


def _sync_workspaces(home: Home, registry: Registry) -> None:
    # A damaged workspace.json can give one id twice. The later one counts.
    by_id = {space.id: (space.id, space.path, space.title, place) for place, space in enumerate(registry.workspaces)}
    if set(by_id.values()) != set(Workspace.objects.values_list("workspace_id", "path", "title", "position")):
        # A copy of a home has the same ids.
        prefix = "" if home.key == Home.FIRST else f"{home.key}:"
        with transaction.atomic():
            Workspace.objects.all().delete()
            Workspace.objects.bulk_create(
                Workspace(id=prefix + key, home_key=home.key, workspace_id=key, path=path, title=title, position=place)
                for key, path, title, place in by_id.values()
            )
