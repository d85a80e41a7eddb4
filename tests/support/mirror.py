from sessions_app.dsh.fold.mentions.occurrences import Mentions
from sessions_app.mirror import sync as syncing
from sessions_app.mirror.all_homes import sync_all
from sessions_app.mirror.index import parts
from sessions_app.models import Message, NamedPaths, Session
from sessions_app.sql import execute

_OWN_KEYS = {"id", "root_pk", "twin_of", "cursor", "stamp"}


def sync(full=False):
    """Of every home."""
    return sync_all(lambda home: syncing.sync(home, full))


def rows_of(messages):
    return [(*row, message.text) for row, message in zip(messages.values_list(), messages, strict=True)]


def snapshot():
    """Everything that the mirror says of the present sessions, free of database keys."""
    sessions = {}
    for session in Session.objects.all():
        columns = [field.name for field in Session._meta.fields if field.name not in _OWN_KEYS]
        tallies = [
            sorted(row[2:] for row in rows.values_list())
            for rows in (session.touches, session.usage, session.tool_uses)
        ]
        named = NamedPaths.objects.filter(session=session).first()
        tallies.append(named and Mentions.unpack(named.packed))
        messages = [row[1:] for row in rows_of(Message.objects.of(session))]
        sessions[session.directory if session.twin_of else session.session_id] = (
            {name: getattr(session, name) for name in columns},
            tallies,
            messages,
        )
    words = f"SELECT term, sum(doc), sum(cnt) FROM ({parts.union('SELECT * FROM {words}')}) GROUP BY term"
    return sessions, execute(words).fetchall()


def found_in(api, query, **filters):
    """The session of each hit, best first."""
    return [hit["sessionId"] for hit in api.post("/search", query=query, limit=500, filters=filters)["hits"]]


def append(log, path):
    """Write to the end of a saved log what it has gained since."""
    log.flush()
    whole = b"".join(log.frames if path.suffix == ".zstd" else log.lines)
    with path.open("ab") as file:
        file.write(whole[path.stat().st_size :])
