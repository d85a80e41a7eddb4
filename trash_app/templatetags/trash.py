from django import template

from trash_app.trash.plans.plan import Plan
from trash_app.trash.trees import FilePlan

register = template.Library()


@register.filter
def only_hides(plan: Plan[FilePlan]) -> bool:
    return all(item.subject.is_missing for item in plan.going) and not any(offer.lines for offer in plan.offers)
