from collections import Counter
from typing import Any

from django import template
from django.utils.translation import gettext

from sessions_app.lib.text import join_sentences
from trash_app.trash.plans.plan import Item, Line, Plan
from trash_app.trash.trees import TargetFile

register = template.Library()
_LINES_IN_SIGHT = 5
_MOST_LINES = 100


@register.filter
def only_hides(plan: Plan[TargetFile]) -> bool:
    return all(item.subject.is_missing for item in plan.going) and not any(offer.lines for offer in plan.offers)


@register.filter
def staying(plan: Plan[Any]) -> list[tuple[Line, bool]]:
    """What stays, and whether it was refused. In a long list, general remarks and rare reasons come first."""
    rows = [(_line_of(item), bool(item.refusal)) for item in plan.left]
    rows += [(line, False) for line in plan.stays]
    if len(rows) > _LINES_IN_SIGHT:
        alike = Counter(line.reason for line, _ in rows)
        rows.sort(key=lambda row: (bool(row[0].name or row[0].key), not row[1], alike[row[0].reason]))
    if (more := len(rows) - _MOST_LINES) > 0:
        rows[_MOST_LINES:] = [(Line("", gettext("And %(n)s more.") % {"n": more}), False)]
    return rows


def _line_of(item: Item[Any]) -> Line:
    return Line(item.title or item.key, item.reason or join_sentences(item.changes) or item.status_label)
