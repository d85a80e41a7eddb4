"""Plan and carry out a redaction. The secret stays in memory: no plan, refusal, audit line or journal holds it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from sessions_app.access import Actor, Role
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.secrets.logs import SecretPlace
from sessions_app.lib.confirmations import Confirm
from sessions_app.models import Session
from trash_app.trash.change import Change, changing
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.plan import Consent, Item, Line, Offer, Plan
from trash_app.trash.purges import purge_planned
from trash_app.trash.trees import plan_sessions

from .drafts import ACTION, plan_stores, write_tree
from .lost_copies import LostSpread
from .other_homes import remnants_in_other_homes
from .places import Remnant, Spread, annotations_by_session, find_remnants, find_spread, redact_annotations
from .recordings import RecordedSpread
from .target import DetectedValue, Target, Wanted

_PLACE_LABELS = {
    SecretPlace.PROMPTS: _("Prompts"),
    SecretPlace.REPLIES: _("Replies and reasoning"),
    SecretPlace.CALLS: _("Tool calls"),
    SecretPlace.RESULTS: _("Tool results"),
    SecretPlace.TITLES: _("Titles"),
    SecretPlace.OTHER_EVENTS: _("Other events"),
    SecretPlace.OLDER_LOGS: _("Logs in an older format"),
    SecretPlace.CACHE: _("DSH’s cache record"),
    SecretPlace.NOTE: _("Note"),
    SecretPlace.TAGS: _("Tags"),
}
_NOT_SEARCHED = _("Backups, exports, files in your workspaces and DSH’s temporary files are not searched.")


@dataclass
class Redaction(Plan[Spread | None]):
    """An item without a session is one of DSH's shared files, or the recordings."""

    values: list[DetectedValue] = field(default_factory=list)
    remnants: list[Remnant] = field(default_factory=list)
    other_homes: list[Remnant] = field(default_factory=list)  # among the remnants
    is_dsh_running: bool = False
    is_purged: bool = False

    @property
    def count(self) -> int:
        return sum(bool(item.session_id) for item in self.going)

    @property
    def copies_in_trash(self) -> list[str]:
        """The ids of the originals, and of the entries that were there already and that a purge takes with them."""
        return self.entry_ids + [remnant.id for remnant in self.remnants if remnant.is_purgeable]

    @property
    def cautions(self) -> list[str]:
        """The first is said whatever was found."""
        sentences = [gettext("Replace the key or password itself: DSH has already sent it to the model’s provider.")]
        if self.is_dsh_running and self.going:
            sentences.append(gettext("DSH keeps its cache in memory. Restart it afterwards, and search once more."))
        if self.entry_ids:
            sentences.append(gettext("The originals in the trash still hold it, until you delete them permanently."))
        return sentences

    @property
    def advice(self) -> list[str]:
        first, *others = self.cautions
        return [first, str(_NOT_SEARCHED), *others]


def redact(actor: Actor, home: Home, wanted: Wanted, consent: Consent, purge: bool = False) -> Redaction:
    """`purge` also erases every copy in the trash, the originals included, which leaves nothing to undo."""
    with changing(actor, Role.ADMIN, home, consent) as change:
        target = Target(wanted)
        recorded, lost = RecordedSpread(home, target), LostSpread(home, target)
        plan = _plan(change, target, recorded, lost)
        _offer_purge(plan, purge)
        if change.approves(plan, (target.request, sorted(value.id for value in plan.values if value.is_left_out))):
            change.carry_out(plan)
            target.remember_leftovers({item.session_id for item in plan.going})
            _redact_annotations(change, target, plan)
            recorded.erase(actor.name)
            lost.redact(actor.name)
            if purge and plan.result and plan.copies_in_trash:
                _purge(change, plan, plan.result)
        _redact_refusals(plan, target)
    return plan


def _plan(change: Change, target: Target, recorded: RecordedSpread, lost: LostSpread) -> Redaction:
    home, annotated = change.home, annotations_by_session()
    items: list[Item[Spread | None]] = []
    remnants = []
    # A note may be on a session that is in the trash, or gone.
    present = {session.session_id for session in target.sessions}
    absent = [Session(session_id=name, title="", label="") for name in annotated if name not in present]
    for session in target.sessions + [each for each in absent if target.covers(each.session_id)]:
        spread = find_spread(home, session, annotated.pop(session.session_id, None), target)
        target.note_holder(session.session_id, spread.redactor.tally)
        if not target.covers(session.session_id):
            remnants += [Remnant("session", spread.title, session.session_id)] if spread.places else []
            continue
        value_ids = target.count(spread.redactor.tally)
        if spread.is_found:
            items.append(_describe(spread, value_ids))
        elif spread.is_partly_unread:
            remnants.append(Remnant("unread", spread.title, session.session_id))
    _assign_rewrites(change, items)
    items += plan_stores(home, target, has_met_secret=any(item.subject and item.subject.is_in_logs for item in items))
    items += recorded.items + lost.items
    remnants += [*recorded.remnants, *lost.remnants, *find_remnants(home, target)]
    remnants += (other_homes := list(remnants_in_other_homes(home, target)))
    values = target.detected_values()
    stays = [Line(value.hint, gettext("Left out"), key=value.id) for value in values if value.is_left_out]
    stays += [Line("", remnant.sentence, key=remnant.id) for remnant in remnants if not remnant.is_purgeable]
    return Redaction(
        Confirm.REDACT_SESSIONS,
        items,
        [*stays, Line("", str(_NOT_SEARCHED))],
        values=values,
        remnants=remnants,
        other_homes=other_homes,
        is_dsh_running=dsh_state(home).mode != "stopped",
    )


def _describe(spread: Spread, value_ids: list[str]) -> Item[Spread | None]:
    session = spread.session
    item: Item[Spread | None] = Item(session.reference, spread, spread.title, session.session_id, state=value_ids)
    item.refusal = spread.refusal
    item.changes += [
        f"{_PLACE_LABELS[place]} × {spread.places[place]}" for place in SecretPlace if place in spread.places
    ]
    if spread.is_in_structure:
        item.warnings.append(gettext("That text is also in a name, an id or a keyword that DSH needs. It stays there."))
    if spread.unsigned:
        sentence = ngettext(
            "%(n)s reply with changed reasoning loses its signature. DSH then sends it as plain history.",
            "%(n)s replies with changed reasoning lose their signatures. DSH then sends them as plain history.",
            spread.unsigned,
        )
        item.warnings.append(sentence % {"n": spread.unsigned})
    if spread.places.keys() & {SecretPlace.NOTE, SecretPlace.TAGS}:
        item.warnings.append(gettext("Undo does not bring it back into the note or the tags."))
    return item


def _assign_rewrites(change: Change, items: list[Item[Spread | None]]) -> None:
    """A session and its subagents are replaced together or not at all."""
    on_disk = {}
    for item in items:
        if item.subject and item.subject.is_on_disk and not item.refusal:
            on_disk[item.key] = item
        else:
            item.is_due = bool(item.subject and item.subject.places)
    trees = plan_sessions(change, on_disk)
    members = defaultdict(list)
    for tree in trees:
        members[tree.covered_by or tree.reference].append(on_disk[tree.reference])
    for tree in (tree for tree in trees if not tree.covered_by):
        write = partial(write_tree, change.home, [item.subject for item in members[tree.reference] if item.subject])
        rewrite = Rewrite(tree.reference, ACTION, tree.session_id, tree.require_session().cwd, write, tree.tree)
        for item in members[tree.reference]:
            item.rewrite, item.refusal = rewrite, tree.refusal


def _offer_purge(plan: Redaction, is_taken: bool) -> None:
    earlier = [Line("", remnant.sentence, key=remnant.id) for remnant in plan.remnants if remnant.is_purgeable]
    originals = Line("", gettext("The originals go to the trash, and still hold it."))
    lines = [originals] * any(item.rewrite for item in plan.going) + earlier
    label = gettext("Also delete every copy in the trash permanently. There is then no Undo.")
    plan.offers.append(Offer("purge", label, lines, is_taken, shapes_plan=True))
    plan.is_final = is_taken and bool(lines)
    if is_taken and earlier:
        # It counts the earlier entries, so that none is erased that the preview did not show.
        plan.confirm = Confirm.REDACT_AND_PURGE.of(plan.count, len(earlier))


def _redact_refusals(plan: Redaction, target: Target) -> None:
    """One names its session by a title, which is unmasked where nothing in that session gives the secret away."""
    for refusal in filter(None, (item.refusal for item in plan.items)):
        texts = {name: value for name, value in refusal.values.items() if isinstance(value, str)}
        refusal.values |= {name: target.any_value.replace(text, cut_short=True)[0] for name, text in texts.items()}


def _redact_annotations(change: Change, target: Target, plan: Redaction) -> None:
    """After the logs, so that a session that was refused stays wholly as it was."""
    redact_annotations(target, {item.session_id for item in plan.going})
    for item in (item for item in plan.going if item.is_due and item.session_id):
        append_audit(change.home, ACTION, change.actor.name, sessionId=item.session_id)


def _purge(change: Change, plan: Redaction, result: MoveResult) -> None:
    purged = purge_planned(change, plan.copies_in_trash)
    result.warnings += [*purged.warnings, *purged.refused.values()]
    result.entry_ids = [entry_id for entry_id in result.entry_ids if entry_id not in purged.moved]
    plan.remnants = [each for each in plan.remnants if not (each.is_purgeable and each.id in purged.moved)]
    plan.is_purged = not plan.copies_in_trash
