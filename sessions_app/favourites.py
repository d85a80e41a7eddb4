from django.db import transaction

from .access import Actor, Role, require
from .models import Favourite, Session


def set_favourite(actor: Actor, sessions: list[Session], pinned: bool) -> None:
    require(actor, Role.OPERATOR)
    with transaction.atomic():
        for session in sessions:
            Favourite.objects.update_or_create(session_id=session.session_id, defaults={"pinned": pinned})
            Session.with_trashed.filter(session_id=session.session_id).update(pinned=pinned)
            session.pinned = pinned
