from sessions_app.people.models import (
    AddedHome,
    DailyCleanup,
    DailyRun,
    Exclusion,
    Favourite,
    FlatRate,
    HiddenPath,
    MaskedValue,
    Note,
    Preferences,
    Price,
    Share,
    Spending,
    Tag,
    Withheld,
)

from .costs import Charge, DailyUsage, ModelRequest, PricedSession
from .homes import MirroredHome
from .meaning import Embedding, ModelFetch
from .session import Session
from .tables import Message, MirrorState, NamedPaths, Projection, SessionFile, ToolUse, Usage, Workspace
from .texts import TextBlock, TextReader

__all__ = [
    "AddedHome",
    "Charge",
    "DailyCleanup",
    "DailyRun",
    "DailyUsage",
    "Embedding",
    "Exclusion",
    "Favourite",
    "FlatRate",
    "HiddenPath",
    "MaskedValue",
    "Message",
    "MirrorState",
    "MirroredHome",
    "ModelFetch",
    "ModelRequest",
    "NamedPaths",
    "Note",
    "Preferences",
    "Price",
    "PricedSession",
    "Projection",
    "Session",
    "SessionFile",
    "Share",
    "Spending",
    "Tag",
    "TextBlock",
    "TextReader",
    "ToolUse",
    "Usage",
    "Withheld",
    "Workspace",
]
