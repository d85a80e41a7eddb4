"""What must be typed or sent to confirm an action. Scripts rely on these, so they are never translated."""

from enum import Enum


class Confirm(Enum):
    STOP_SESSION = "STOP SESSION {}"
    DELETE_SESSION = "DELETE SESSION {}"
    DELETE_SESSIONS = "DELETE {} SESSIONS"
    DELETE_FILES = "DELETE FILES {}"
    DELETE_LEFTOVERS = "DELETE {} LEFTOVERS"
    RESTORE_ENTRY = "RESTORE {}"
    RESTORE_ENTRIES = "RESTORE {} ITEMS"
    PURGE_ENTRY = "PURGE {}"
    PURGE_ENTRIES = "PURGE {} ITEMS"
    IMPORT_SESSIONS = "IMPORT {} SESSIONS"
    RECOVER_SESSIONS = "RECOVER {} SESSIONS"
    FORGET_SESSIONS = "FORGET {} SESSIONS"
    REPAIR_SESSIONS = "REPAIR {} SESSIONS"
    MOVE_SESSIONS = "MOVE {} SESSIONS"
    REDACT_SESSIONS = "REDACT {} SESSIONS"
    REDACT_AND_PURGE = "REDACT {} SESSIONS AND PURGE {} ITEMS"
    ROLL_BACK_FILES = "ROLL BACK {} FILES"
    REBUILD_WORKSPACES = "REBUILD WORKSPACES"
    REMOVE_IDS = "REMOVE {} IDS"
    REPEAT_DAILY = "REPEAT {} DAILY"
    SHARE_SESSIONS = "SHARE {} SESSIONS"
    PURGE_DATABASES = "PURGE {} DATABASES"

    def of(self, *ids_or_counts: str | int) -> str:
        return self.value.format(*ids_or_counts)
