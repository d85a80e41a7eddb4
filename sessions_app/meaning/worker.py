"""The background process. It is started afresh, so it sets Django up before it imports anything that needs it."""

import sys
import time

from sessions_app.lib.processes import follow_parent
from sessions_app.lib.refusals import Refusal

# A session that is in use soon has more, and loading the model for each message would cost more than embedding it.
_LINGER_SECONDS = 60
_LOOK_SECONDS = 1


def main() -> None:
    follow_parent()
    import django

    django.setup()
    from django.db import DatabaseError

    from sessions_app.sight import seeing_all

    try:
        with seeing_all():
            _work_until_idle()
    except (Refusal, DatabaseError) as error:
        sys.exit(f"dshadmin: Embedding stopped, and will be tried again: {error}")


def _work_until_idle() -> None:
    from . import work

    work.give_way()
    last_busy = time.monotonic()
    while time.monotonic() - last_busy < _LINGER_SECONDS:
        if work.is_due():
            work.do_what_is_due()
            last_busy = time.monotonic()
        time.sleep(_LOOK_SECONDS)
