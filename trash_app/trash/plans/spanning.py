"""One plan for a selection from several homes. Each home does its part under its own locks, with its own trash."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.selection import Selection
from sessions_app.lib.refusals import Refusal
from trash_app.trash.disk.result import MoveResult

from .fingerprints import is_approved
from .plan import PREVIEW, Consent, Offer, Plan, Subject


def home_by_home(
    verb: Callable[..., Plan[Subject]], actor: Actor, selection: Selection, consent: Consent, **options: Any
) -> Plan[Subject]:
    """`verb` takes the actor, a home and what is selected there. No home changes until the whole is approved."""
    chosen = list(selection.by_home.items())
    if len(chosen) == 1:
        return verb(actor, *chosen[0], consent=consent, **options)
    require(actor, Role.OPERATOR if consent.is_given else Role.VIEWER)
    parts = [verb(actor, *each, consent=PREVIEW, **options) for each in chosen]
    whole = _joined(parts, selection)
    if not is_approved(actor.name, whole, consent):
        return whole
    for index, (each, part) in enumerate(zip(chosen, parts, strict=True)):
        try:
            parts[index] = verb(actor, *each, consent=Consent(part.confirm, part.fingerprint), **options)
        except Refusal as refusal:
            # What is done in the other homes must still be reported, so that it can be undone.
            for item in part.going:
                item.refusal = refusal
            part.result = MoveResult(refused={item.key: item.refusal for item in part.items if item.refusal})
    done = _joined(parts, selection)
    done.confirm, done.fingerprint, done.result = whole.confirm, whole.fingerprint, MoveResult()
    for result in filter(None, (part.result for part in parts)):
        done.result.absorb(result)
    return done


def _joined(parts: list[Plan[Subject]], selection: Selection) -> Plan[Subject]:
    order = {reference: index for index, (reference, _) in enumerate(selection.places)}
    offers = [offer for part in parts for offer in part.offers]
    whole = Plan(
        parts[0].verb,
        sorted((item for part in parts for item in part.items), key=lambda item: order.get(item.key, len(order))),
        list(dict.fromkeys(line for part in parts for line in part.stays)),
        [
            _joined_offer([each for each in offers if each.name == name])
            for name in dict.fromkeys(o.name for o in offers)
        ],
        named=None if parts[0].named is None else len(selection.places),
    )
    whole.homes, whole.request = list(selection.by_home), [part.request for part in parts]
    return whole


def _joined_offer(offers: list[Offer]) -> Offer:
    is_known = all(offer.lines is not None for offer in offers)
    lines = list(dict.fromkeys(chain.from_iterable(offer.lines or () for offer in offers))) if is_known else None
    first = offers[0]
    return Offer(first.name, first.wording, lines, first.is_taken, any(offer.shapes_plan for offer in offers))
