"""Plan and carry out a redaction. The secret stays in memory: no plan, refusal, audit line or journal holds it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.access import Actor, Role, require_confirmation
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.secrets.logs import Place
from sessions_app.lib.confirmations import Confirm
from sessions_app.models import Session
from trash_app.trash.changing import Change, changing
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.purges import purge_planned
from trash_app.trash.trees import plan_sessions

from ..plans import Item, Plan, carry_out
from .drafts import ACTION, plan_stores, write_tree
from .places import Spread, find_spread, redact_annotations, search_annotations
from .remains import Remnant, find_remnants
from .target import Target, Wanted

_PLACE_LABELS = {
    Place.PROMPTS: _("Prompts"),
    Place.REPLIES: _("Replies and reasoning"),
    Place.CALLS: _("Tool calls"),
    Place.RESULTS: _("Tool results"),
    Place.TITLES: _("Titles"),
    Place.OTHER_EVENTS: _("Other events"),
    Place.OLDER_LOGS: _("Logs in an older format"),
    Place.CACHE: _("DSH’s cache record"),
    Place.NOTE: _("Note"),
    Place.TAGS: _("Tags"),
}


@dataclass
class Redaction(Plan):
    """An item without a session id is one of DSH's shared files."""

    places: dict[str, Counter[Place]] = field(default_factory=dict)  # copies, by session id
    remnants: list[Remnant] = field(default_factory=list)
    is_dsh_running: bool = False
    is_purged: bool = False

    @property
    def count(self) -> int:
        return sum(bool(item.session_id) for item in self.going)

    @property
    def earlier_copies(self) -> list[str]:
        """The ids of entries that were in the trash already, and that a purge takes with the originals."""
        return [remnant.id for remnant in self.remnants if remnant.is_purgeable]

    @property
    def copies_in_trash(self) -> list[str]:
        return (self.result.entry_ids if self.result else []) + self.earlier_copies

    @property
    def confirm_with_purge(self) -> str:
        """It counts the earlier entries, so that none is erased that the preview did not show."""
        if not self.earlier_copies:
            return self.confirm
        return Confirm.REDACT_AND_PURGE.of(self.count, len(self.earlier_copies))

    @property
    def advice(self) -> list[str]:
        """The first is said whatever was found."""
        sentences = [
            gettext("Replace the key or password itself: DSH has already sent it to the model’s provider."),
            gettext("Backups, exports, files in your workspaces and DSH’s temporary files are not searched."),
        ]
        if self.is_dsh_running and self.going:
            sentences.append(gettext("DSH keeps its cache in memory. Restart it afterwards, and search once more."))
        if self.result and self.result.entry_ids:
            sentences.append(gettext("The originals in the trash still hold it, until you delete them permanently."))
        return sentences


def redact(actor: Actor, home: Home, wanted: Wanted, confirm: str | None = None, purge: bool = False) -> Redaction:
    """`purge` also erases every copy in the trash, the originals included, which leaves nothing to undo."""
    with changing(actor, Role.ADMIN, home, dry_run=confirm is None) as change:
        target = Target(wanted)
        plan = _plan(change, target)
        if purge:
            plan.confirm = plan.confirm_with_purge
        if purge and plan.earlier_copies and confirm is not None:
            # There may be nothing to rewrite, and `carry_out` then asks for no confirmation.
            require_confirmation(confirm, plan.confirm)
        carry_out(change, plan, confirm)
        if plan.result:
            _redact_annotations(change, target, plan)
            if purge and plan.copies_in_trash:
                _purge(change, plan, plan.result)
    return plan


def _plan(change: Change, target: Target) -> Redaction:
    home, annotated = change.home, search_annotations(target)
    holders, remnants = [], []
    for session in target.sessions:
        spread = find_spread(home, session, target.redactor_for(session.session_id))
        spread.places += annotated.pop(session.session_id, Counter())
        if not target.covers(session.session_id):
            remnants += [Remnant("session", spread.title, session.session_id)] if spread.places else []
        elif spread.is_found:
            holders.append(spread)
        elif spread.is_partly_unread:
            remnants.append(Remnant("unread", spread.title, session.session_id))
    # What is left was noted on sessions that are in the trash, or gone.
    absent = [Session(session_id=name, title="", label="") for name in annotated if target.covers(name)]
    holders += [Spread(session, target.redactor, annotated[session.session_id]) for session in absent]
    items = [_describe(spread) for spread in holders]
    _assign_rewrites(change, list(zip(items, holders, strict=True)))
    items += plan_stores(home, target, has_met_secret=any(spread.is_in_logs for spread in holders))
    places = {spread.session.session_id: spread.places for spread in holders}
    remnants += find_remnants(home, target)
    is_dsh_running = dsh_state(home).mode != "stopped"
    return Redaction(Confirm.REDACT_SESSIONS, items, places=places, remnants=remnants, is_dsh_running=is_dsh_running)


def _describe(spread: Spread) -> Item:
    item = Item(spread.session.session_id, spread.title, refusal=spread.refusal)
    for place in (place for place in Place if place in spread.places):
        item.changes.append(f"{_PLACE_LABELS[place]} × {spread.places[place]}")
    if spread.is_in_structure:
        item.warnings.append(gettext("That text is also in a name, an id or a keyword that DSH needs. It stays there."))
    if spread.places.keys() & {Place.NOTE, Place.TAGS}:
        item.warnings.append(gettext("Undo does not bring it back into the note or the tags."))
    return item


def _assign_rewrites(change: Change, holders: list[tuple[Item, Spread]]) -> None:
    """A session and its subagents are replaced together or not at all."""
    on_disk = {}
    for item, spread in (holder for holder in holders if not holder[0].refusal):
        if spread.is_on_disk:
            on_disk[spread.session.reference] = item, spread
        else:
            item.is_due_elsewhere = bool(spread.places)
    trees = plan_sessions(change, on_disk)
    members = defaultdict(list)
    for tree in trees:
        members[tree.covered_by or tree.reference].append(on_disk[tree.reference])
    for tree in (tree for tree in trees if not tree.covered_by):
        spreads = [spread for _item, spread in members[tree.reference]]
        write = partial(write_tree, change.home, spreads)
        rewrite = Rewrite(tree.reference, ACTION, tree.session_id, tree.require_session().cwd, write, tree.tree)
        for item, _spread in members[tree.reference]:
            item.rewrite, item.refusal = rewrite, tree.refusal


def _redact_annotations(change: Change, target: Target, plan: Redaction) -> None:
    """After the logs, so that a session that was refused stays wholly as it was."""
    redact_annotations(target, {item.session_id for item in plan.going})
    for item in (item for item in plan.going if item.is_due_elsewhere):
        append_audit(change.home, ACTION, change.actor.name, sessionId=item.session_id)
        item.is_done = True


def _purge(change: Change, plan: Redaction, result: MoveResult) -> None:
    purged = purge_planned(change, plan.copies_in_trash)
    result.warnings += [*purged.warnings, *purged.refused.values()]
    result.entry_ids = [entry_id for entry_id in result.entry_ids if entry_id not in purged.moved]
    plan.remnants = [each for each in plan.remnants if not (each.is_purgeable and each.id in purged.moved)]
    plan.is_purged = not plan.copies_in_trash
