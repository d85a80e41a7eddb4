"""The index of the dsh-session-monitor plugin, whose favourites and hidden paths carry over. Never written."""

import msgspec

from .errors import Unreadable, gettext_noop
from .home import Home


class MonitorSession(msgspec.Struct, rename="camel"):
    session_id: str = ""
    hidden_paths: list[str] = []


class MonitorIndex(msgspec.Struct, rename="camel"):
    pinned_session_ids: list[str] = []
    sessions: list[MonitorSession] = []


def read_monitor_index(home: Home) -> MonitorIndex:
    try:
        return msgspec.json.decode(home.monitor_file.read_text("utf-8-sig"), type=MonitorIndex)
    except FileNotFoundError:
        return MonitorIndex()
    except (OSError, ValueError, RecursionError) as error:
        message = gettext_noop("%(path)s cannot be read: %(cause)s.")
        raise Unreadable(message, path=home.monitor_file, cause=error) from None
