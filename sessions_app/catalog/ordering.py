"""The orders that the session list can be put in. Its exports take the same."""

from django.db.models import Expression, F, OrderBy, TextField, Value
from django.db.models.functions import Coalesce, NullIf
from django.utils.translation import gettext

from .activity import Activity
from .functions import BaseName, Plain

# An address names a column by its place here, as in the Django admin: `o=-3`.
SORTABLE = ["title", "cwd", "created_at", "updated_at", "turns", "total_tokens", "size", "child_count", "cost"]
# The same by name, for scripts.
SORTS = dict(
    zip(
        ["title", "workspace", "created", "activity", "turns", "tokens", "size", "subagents", "cost"],
        SORTABLE,
        strict=True,
    )
)
_ALPHABETICAL = ("title", "workspace")

MOST_TOKENS, LARGEST, DEAREST = (f"-{SORTABLE.index(column)}" for column in ("total_tokens", "size", "cost"))


def order_named(sort: str) -> str:
    """As an address names it."""
    return ("" if sort in _ALPHABETICAL else "-") + str(SORTABLE.index(SORTS[sort])) if sort else ""


def session_order(asked: str, activity: Activity) -> list[OrderBy]:
    """Ties, and everything if no column is named, go newest first. `activity` counts tokens and cost."""
    columns = {str(place): name for place, name in enumerate(SORTABLE)}
    parts = [part for part in asked.split(".")[: len(SORTABLE)] if part.lstrip("-") in columns]
    chosen = [OrderBy(_shown(columns[part.lstrip("-")], activity), descending=part.startswith("-")) for part in parts]
    return [*chosen, F("updated_at").desc(), F("pk").desc()]


def _shown(column: str, activity: Activity) -> Expression | F:
    if column == "total_tokens":
        return activity.tokens_of_row()
    if column == "cost":
        return activity.cost_of_row()
    if column == "title":
        names = [NullIf(name, Value("")) for name in ("label", "title")]
        return Plain(Coalesce(*names, Value(gettext("Untitled session")), output_field=TextField()))
    return Plain(BaseName("cwd")) if column == "cwd" else F(column)
