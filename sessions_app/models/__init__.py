from .kept import Exclusion, Favourite, HiddenPath, Note, Tag
from .records import Message, MirrorState, Projection, SessionFile, ToolUse, Usage, Workspace
from .session import Session

__all__ = [
    "Exclusion",
    "Favourite",
    "HiddenPath",
    "Message",
    "MirrorState",
    "Note",
    "Projection",
    "Session",
    "SessionFile",
    "Tag",
    "ToolUse",
    "Usage",
    "Workspace",
]
