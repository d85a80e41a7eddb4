"""Mask a value in stored messages where they stand, which spares a long log a second reading.

That is only right where nothing else was made from those messages, such as a title, a file's row or a mention.
"""

from collections import Counter

import msgspec
from django.db import transaction

from sessions_app.dsh.fold.harvest import Kind
from sessions_app.dsh.fold.tools import SHELLS
from sessions_app.lib.masking import Secrets, prepared
from sessions_app.lib.text import json_text
from sessions_app.models import Message, Session
from sessions_app.models.texts import rewrite_text

from .index import table as index
from .mask import secrets_for
from .rows import Progress


def is_only_in_text(session: Session, messages: list[Message], secrets: Secrets) -> bool:
    facts = [
        [(message.name, message.detail) for message in messages],
        list(session.touches.values_list("path")),
        list(session.tool_uses.values_list("name", "detail")),
    ]
    return all(map(_stands_alone, messages)) and not secrets.present_in(prepared(json_text(facts)))


def _stands_alone(message: Message) -> bool:
    if message.kind == Kind.TOOL_CALL:
        return message.name not in SHELLS
    return message.kind in (Kind.TOOL_RESULT, Kind.REASONING, Kind.COMPACTION)


@transaction.atomic
def mask_in_place(session: Session, messages: list[Message], values: dict[str, str]) -> None:
    """`values` join the session's own, so that reading on from its cursor masks them too."""
    progress = msgspec.msgpack.decode(session.cursor or b"", type=Progress)
    secrets = secrets_for(values, session.cwd)
    settled, counted = Counter(progress.credentials), Counter(session.credentials or {})
    for message in messages:
        if masked := secrets.apply(prepared(message.text), []):
            index.replace_text(session, message, masked.data)
            rewrite_text(message.pk, masked.data)
            Message.objects.filter(pk=message.pk).update(unmasked=message.unmasked or message.text)
            counted += masked.kinds
            if message.position <= progress.cursor.summary.position:
                settled += masked.kinds
    progress.credentials, progress.secrets = dict(settled), progress.secrets | secrets.values
    columns = {"credentials": counted, "secrets": progress.secrets, "cursor": msgspec.msgpack.encode(progress)}
    Session.with_trashed.filter(pk=session.pk).update(**columns)
    index.drop_deleted_words([session.pk])
