from django import template

from sessions_app.catalog.activity import charges_of, total_amount
from sessions_app.cost.report import amount_of, caveat
from sessions_app.cost.turns import TurnCosts
from sessions_app.lib.money import Amount
from sessions_app.models import Preferences, Session

register = template.Library()
register.simple_tag(caveat, name="cost_caveat")


@register.filter
def of_turn(costs: TurnCosts, number: int) -> Amount:
    return amount_of(costs.of(number))


@register.inclusion_tag("cost/facts.html")
def cost_facts(session: Session, subagents: list[tuple[int, Session]]) -> dict[str, object]:
    currency, tree = Preferences.shown_currency(), [session, *(child for _, child in subagents)]
    return {
        "session": session,
        "currency": currency,
        "own": total_amount(charges_of([session], currency), currency),
        "with_subagents": total_amount(charges_of(tree, currency), currency) if subagents else None,
    }
