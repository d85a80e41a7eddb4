"""Fold what lies between the words of a conversation into single rows."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from django.utils.translation import gettext, ngettext

from sessions_app.dsh.fold.harvest import Kind

from .items import Item

_FEWEST_CALLS = 3
_FEWEST_CONTEXTS = 2


@dataclass
class Run:
    """Neighbouring items. One that is not folded is simply shown item by item."""

    items: list[Item]
    is_folded: bool

    @property
    def calls(self) -> list[Item]:
        return [item for item in self.items if item.is_tool]

    @property
    def heading(self) -> str:
        if count := len(self.calls):
            return ngettext("%(count)s tool call", "%(count)s tool calls", count) % {"count": count}
        return f"{gettext('Injected context')} ×{len(self.items)}"

    @property
    def names(self) -> str:
        counts = Counter(item.message.name for item in self.calls or self.items)
        return ", ".join(f"{name} ×{count}" if count > 1 else name for name, count in counts.most_common())

    @property
    def failures(self) -> int:
        return sum(item.outcome.message.failed for item in self.items if item.outcome)

    @property
    def positions(self) -> list[int]:
        return [position for item in self.items for position in item.positions]


def runs_of(items: list[Item]) -> list[Run]:
    runs = []
    for (is_work, _), group in groupby(items, lambda item: (_is_work(item), item.message.withdrawn)):
        stretch = list(group)
        if is_work and sum(item.is_tool for item in stretch) >= _FEWEST_CALLS:
            runs.append(Run(stretch, is_folded=True))
            continue
        for is_context, inner in groupby(stretch, lambda item: item.kind == Kind.CONTEXT):
            part = list(inner)
            runs.append(Run(part, is_folded=is_work and is_context and len(part) >= _FEWEST_CONTEXTS))
    return runs


def _is_work(item: Item) -> bool:
    is_between_words = (item.is_tool and not item.card) or item.kind in (Kind.CONTEXT, Kind.REASONING)
    # The lines that mark off an inherited part must stay in sight.
    return is_between_words and not (item.opens_inherited or item.ends_inherited)
