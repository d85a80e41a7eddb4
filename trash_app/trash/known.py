"""Which ids still name a session."""

from itertools import chain

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.fold.reader import scan_sessions
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.profiles import other_sessions
from sessions_app.models import MirroredHome, MirrorState, Session
from sessions_app.sight import seeing_all
from trash_app.models import TrashEntry


@seeing_all()
def known_ids(home: Home) -> set[str] | None:
    """Sessions of any profile, in the trash or open in DSH. None while a part of the home has not been read."""
    state = MirroredHome.of(home)
    if (
        MirrorState.load().logs_due
        or not state.synced_at
        or (state.warnings and scan_sessions(home.sessions).unreadable)
    ):
        return None
    if (elsewhere := other_sessions(home)).doubt:
        return None
    return {
        *elsewhere.ids(),
        *Session.with_trashed.values_list("session_id", flat=True),
        *chain.from_iterable(TrashEntry.objects.values_list("members", flat=True)),
        *dsh_state(home, fresh=True).open_ids,
    }
