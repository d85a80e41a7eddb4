"""Write and remove mirror rows. A session's rows and its reading position always change in one transaction."""

from collections.abc import Iterable
from itertools import chain, islice

from django.db import transaction

from sessions_app.dsh.fold.harvest import Kind
from sessions_app.dsh.fold.mentions.occurrences import Mentions
from sessions_app.lib.message_ids import LAST_POSITION, message_key
from sessions_app.models import MirrorState, NamedPaths, Withheld
from sessions_app.models.texts import add_blocks, drop_texts_after
from sessions_app.sql import execute, execute_many

from .index import parts
from .index import table as index
from .index.exclusions import Exclusions
from .rows import Batch

_SESSIONS_PER_TRANSACTION = 50
_ADD_MESSAGE = """
    INSERT INTO sessions_app_message
        (id, source, turn, opens_turn, time, kind, name, failed, detail, place, unmasked)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT))"""
# A compaction's summary is logged after messages that the model is sent after it, so its place says nothing.
_WITHDRAW = f"""
    UPDATE sessions_app_message SET withdrawn = TRUE
    WHERE id BETWEEN ?1 + ?2 AND ?1 + ?3 AND place BETWEEN ?4 AND ?5 AND kind != '{Kind.COMPACTION}'"""
_ADD_TOUCH = """
    INSERT INTO sessions_app_sessionfile (session_id, path, path_key, role, position, first_time, last_time, calls)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (path_key, session_id, role) DO UPDATE SET
        last_time = max(last_time, excluded.last_time), calls = calls || excluded.calls"""
_SET_MENTIONS = "INSERT OR REPLACE INTO sessions_app_namedpaths (session_id, packed) VALUES (?, ?)"
_ADD_USAGE = """
    INSERT INTO sessions_app_usage
        (session_id, slot, provider, model, compaction, input, cache_read, cache_write, output)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (session_id, slot, provider, model, compaction) DO UPDATE SET
        input = input + excluded.input, cache_read = cache_read + excluded.cache_read,
        cache_write = cache_write + excluded.cache_write, output = output + excluded.output"""
_DROP_EMPTY_USAGE = """
    DELETE FROM sessions_app_usage WHERE session_id = ? AND input + cache_read + cache_write + output = 0"""
_ADD_REQUEST = """
    INSERT INTO sessions_app_modelrequest
        (session_id, time, turn, purpose, provider, model, input, cache_read, cache_write, output)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_DROP_LAST_REQUESTS = """
    DELETE FROM sessions_app_modelrequest
    WHERE id IN (SELECT id FROM sessions_app_modelrequest WHERE session_id = ? ORDER BY id DESC LIMIT ?)"""
_UNCHECK = "UPDATE sessions_app_session SET secrets_checked = min(secrets_checked, ?) WHERE id = ?"
_ADD_TOOL_USE = """
    INSERT INTO sessions_app_tooluse (session_id, kind, name, detail, calls, failures) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (session_id, kind, name, detail) DO UPDATE SET
        calls = calls + excluded.calls, failures = failures + excluded.failures"""


def next_session_pk() -> int:
    row = execute("SELECT seq FROM mirror.sqlite_sequence WHERE name = 'sessions_app_session'").fetchone()
    return int(row[0]) + 1 if row else 1


def reserve_session_pks(last: int) -> None:
    """Keep the keys up to this one from a sync that runs before their rows are stored."""
    if last >= next_session_pk():
        with transaction.atomic():
            execute("DELETE FROM mirror.sqlite_sequence WHERE name = 'sessions_app_session'")
            execute("INSERT INTO mirror.sqlite_sequence VALUES ('sessions_app_session', ?)", [last])


@transaction.atomic
def write(batches: list[Batch], exclusions: Exclusions) -> None:
    indexed = []
    for batch in batches:
        batch.make_storable()
        if _save_session(batch, exclusions):
            indexed.append(batch.index)
    execute_many(_ADD_MESSAGE, chain.from_iterable(batch.messages for batch in batches))
    execute_many(_ADD_TOUCH, chain.from_iterable(batch.touches for batch in batches))
    for batch in batches:
        _save_mentions(batch)
        for withdrawal in batch.withdrawals:
            execute(_WITHDRAW, [message_key(batch.job.pk, 0), *withdrawal])
        if batch.blocks:
            add_blocks(batch.blocks)
    execute_many(_ADD_USAGE, chain.from_iterable(batch.usage for batch in batches))
    execute_many(_DROP_EMPTY_USAGE, [[batch.job.pk] for batch in batches if batch.retracted_after is not None])
    execute_many(_ADD_REQUEST, chain.from_iterable(batch.requests for batch in batches))
    execute_many(_ADD_TOOL_USE, chain.from_iterable(batch.tool_uses for batch in batches))
    index.add(chain.from_iterable(indexed))


def _save_session(batch: Batch, exclusions: Exclusions) -> bool:
    """Returns whether the batch's messages belong in the index now."""
    pk, columns = batch.job.pk, batch.session
    known = execute("SELECT indexed_from FROM sessions_app_session WHERE id = ?", [pk]).fetchone()
    indexed_from = known[0] if known else None
    if known and batch.restarted:
        _clear([pk])
        # What the log no longer says must leave the database files too.
        MirrorState.record(scrub_due=True)
        if indexed_from is not None:
            index.drop_deleted_words([pk])
    elif known and batch.disowned:
        _clear_tallies(pk)
    if batch.retracted_after is not None:
        index.remove_after(pk, batch.retracted_after, indexed_from)
        _delete_messages(pk, batch.retracted_after)
        execute(_DROP_LAST_REQUESTS, [pk, batch.retracted_requests])
        execute(_UNCHECK, [batch.retracted_after, pk])
    if batch.restarted:
        # How much of a fork to index is only known once it and its relatives have been read.
        waits = batch.seeded or batch.job.trashed_id
        covered = exclusions.allow(columns["cwd"], [columns["session_id"], columns["parent_session"]])
        indexed_from = 0 if covered and not waits else None
        origin = (columns[name] for name in ("cwd", "session_id", "parent_session"))
        private_until = Withheld.WHOLE if exclusions.may_be_private(batch.job.home_key, *origin) else 0
        columns = columns | {"searchable_from": indexed_from, "private_until": private_until}
    columns = columns | {"indexed_from": indexed_from}
    if known:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        execute(f"UPDATE sessions_app_session SET {assignments} WHERE id = ?", [*columns.values(), pk])
    else:
        parts.note_new_session(pk)
        # A first guess at the links, so that the list is usable while a long sync runs.
        columns |= {"home_key": batch.job.home_key, "root_pk": pk, "is_primary": columns["kind"] != "subagent"}
        slots = ", ".join("?" * len(columns))
        execute(f"INSERT INTO sessions_app_session ({', '.join(columns)}) VALUES ({slots})", list(columns.values()))
    return indexed_from is not None


def _save_mentions(batch: Batch) -> None:
    if not (packed := batch.mentions):
        return
    earlier = None if batch.restarted else NamedPaths.objects.filter(session=batch.job.pk).first()
    if earlier:
        mentions = Mentions.unpack(earlier.packed)
        mentions.extend(Mentions.unpack(packed))
        packed = mentions.pack()
    execute(_SET_MENTIONS, [batch.job.pk, packed])


def forget(pks: Iterable[int]) -> None:
    """Remove sessions. The sync then scrubs what is left of their text from the database files."""
    remaining = iter(pks)
    while portion := list(islice(remaining, _SESSIONS_PER_TRANSACTION)):
        with transaction.atomic():
            _clear(portion)
            execute_many("DELETE FROM sessions_app_session WHERE id = ?", [[pk] for pk in portion])
            index.drop_deleted_words(portion)


def _clear(pks: list[int]) -> None:
    index.set_coverage(dict.fromkeys(pks, index.Coverage()))
    for pk in pks:
        _delete_messages(pk)
        _clear_tallies(pk)


def _delete_messages(pk: int, after: int = 0) -> None:
    span = [message_key(pk, after), message_key(pk, LAST_POSITION)]
    execute("DELETE FROM sessions_app_message WHERE id > ? AND id <= ?", span)
    drop_texts_after(message_key(pk, after))


def _clear_tallies(pk: int) -> None:
    for table in ("sessionfile", "namedpaths", "usage", "modelrequest", "tooluse"):
        execute(f"DELETE FROM sessions_app_{table} WHERE session_id = ?", [pk])
