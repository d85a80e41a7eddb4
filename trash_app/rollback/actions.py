"""Preview a roll-back, carry it out, and tell the session's agent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import find_session
from sessions_app.changes.diffs import Differ, FileDiff
from sessions_app.changes.on_disk import read_file
from sessions_app.changes.recorded import Recorded, unrecorded_files
from sessions_app.dsh.bridge.handover import SessionTree, obstacles
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.edits.exact import BY_COMMAND
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import FileSystemRefusal, NotReversible, Refusal
from sessions_app.lib.text import json_text
from sessions_app.live.actions import send_excerpt
from sessions_app.models import Session
from sessions_app.search.excerpt import MOST_CHARS, MOST_TOKENS
from trash_app.trash.change import Change, bounds_of, changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.plan import Consent, Item, Line, Offer, Plan
from trash_app.trash.trees import TargetTree, family_directories, note_obstacles

from .verdicts import Verdict, judge_files

_MOST_NAMED_TO_AGENT = 50


@dataclass(frozen=True)
class FileRollback:
    verdict: Verdict
    diff: FileDiff  # from the file as it is now. Only an operator sees what is on the disk.

    @property
    def goes_to_trash(self) -> bool:
        return not self.verdict.refusal and self.verdict.restored is None


@dataclass
class RollbackPlan(Plan[FileRollback]):
    obstacle: Refusal | None = None  # it stops every file
    told_agent: bool = False

    @property
    def obstacle_reason(self) -> str:
        return self.obstacle.sentence(gettext) if self.obstacle else ""

    @property
    def can_go(self) -> bool:
        return super().can_go and not self.obstacle and (self.is_by_rule or not self.refused)


@dataclass(frozen=True)
class RollbackRequest:
    """With no `paths`, every file that is reversible."""

    session_id: str
    paths: Sequence[str] | None = None
    from_turn: int = 1
    tell_agent: bool = False
    reveal: bool = False
    # Named files change all or not at all, unless a person has seen which of them stay.
    spares_refused: bool = False


def roll_back(actor: Actor, home: Home, request: RollbackRequest, consent: Consent) -> RollbackPlan:
    if request.tell_agent:
        require(actor, Role.ADMIN)
    with changing(actor, Role.OPERATOR, home, consent) as change:
        recorded = Recorded(session := find_session(request.session_id), request.from_turn)
        plan = _plan(change, recorded, request)
        if consent.is_given:
            _require_work(plan, is_all_or_none=not plan.is_by_rule)
        asked = None if request.paths is None else sorted(item.key for item in plan.items)
        if not change.approves(plan, (session.session_id, max(request.from_turn, 1), asked)):
            return plan
        change.carry_out(plan)
    if plan.failure:
        raise plan.failure
    if request.tell_agent and plan.result:
        try:
            _tell_agent(actor, home, recorded, plan)
        except Refusal as refusal:
            message = gettext_noop("The files are rolled back, but the agent was not told: %(cause)s")
            plan.result.warnings.append(Refusal(message, cause=refusal.sentence(gettext)))
    return plan


def _plan(change: Change, recorded: Recorded, request: RollbackRequest) -> RollbackPlan:
    session, differ = recorded.session, Differ(change.actor, recorded.session, request.reveal)
    by_masked_path = {differ.mask(file.path): file.path for file in recorded.changed}
    paths = None if request.paths is None else [by_masked_path.get(path, path) for path in request.paths]
    verdicts = judge_files(change.bounds, recorded, paths)
    write = partial(_write, [verdict for verdict in verdicts if not verdict.refusal], recorded.from_turn)
    rewrite = Rewrite("files", "files-rolled-back", session.session_id, session.cwd, write, _family(session))
    plan = RollbackPlan(
        Confirm.ROLL_BACK_FILES,
        [_item(verdict, differ, rewrite) for verdict in verdicts],
        stays=list(_staying(recorded, verdicts, differ)),
        is_by_rule=paths is None or request.spares_refused,
        obstacle=_obstacle(change, session),
    )
    if plan.refused and plan.going and not plan.is_by_rule:
        plan.stays.append(
            Line("", gettext("All the files change or none does. Leave out those that are not reversible."))
        )
    if _can_tell_agent(change.actor, change.home, session):
        label = gettext("Tell the session’s agent what was rolled back. It may reply, which uses tokens.")
        plan.offers.append(Offer("tell_agent", label, None, request.tell_agent))
    return plan


def _item(verdict: Verdict, differ: Differ, rewrite: Rewrite) -> Item[FileRollback]:
    old, new = (b"", b"") if verdict.refusal else (verdict.current, verdict.restored or b"")
    diff = differ.between(verdict.path, old.decode(), new.decode())
    item = Item(diff.path, FileRollback(verdict, diff), diff.name, state=verdict.digest)
    item.warnings = diff.notes + verdict.warnings
    if refusal := verdict.refusal:
        item.refusal = type(refusal)("%(cause)s", cause=differ.mask(refusal.sentence(gettext)))
    else:
        item.rewrite = rewrite
    return item


def _staying(recorded: Recorded, verdicts: list[Verdict], differ: Differ) -> Iterator[Line]:
    planned = {verdict.path for verdict in verdicts}
    for file in unrecorded_files(recorded).values():
        if file.path not in planned:
            yield Line(differ.mask(file.name), gettext(BY_COMMAND), key=differ.mask(file.path))
    if count := sum(file.path not in planned for file in recorded.changed):
        others = ngettext("%(n)s other file that it changed.", "%(n)s other files that it changed.", count)
        yield Line("", others % {"n": count})
    yield Line("", gettext("The conversation, and whatever its commands did."))


def reversibility(home: Home, recorded: Recorded) -> dict[str, list[str]]:
    """For each changed file, why it cannot be rolled back. Any reader may know that, once it is masked."""
    family = _family(recorded.session)
    obstacle = obstacles(home, [family]).get(family.root_id)
    return {
        verdict.path: [refusal.sentence(gettext) for refusal in (verdict.refusal, obstacle) if refusal]
        for verdict in judge_files(bounds_of(home), recorded, None)
    }


def _can_tell_agent(actor: Actor, home: Home, session: Session) -> bool:
    is_listening = session.kind != Session.SUBAGENT and not session.archived
    return actor.is_admin and is_listening and bool(dsh_state(home).offering("deliver"))


def _family(session: Session) -> SessionTree:
    root = Session.objects.filter(pk=session.root_pk).first() or session
    return SessionTree(root.session_id, family_directories(session))


def _obstacle(change: Change, session: Session) -> Refusal | None:
    tree = _family(session)
    family = TargetTree(tree.root_id, directories=dict(tree.directories))
    note_obstacles(change, [family])
    return family.refusal


def _require_work(plan: RollbackPlan, is_all_or_none: bool) -> None:
    if plan.obstacle:
        raise plan.obstacle
    for item in plan.items if is_all_or_none or not plan.going else ():
        if item.refusal:
            message = gettext_noop("Nothing was done, because %(path)s cannot be rolled back. %(cause)s")
            raise type(item.refusal)(message, path=item.title, cause=item.reason)
    if not plan.going:
        raise NotReversible(gettext_noop("There is nothing to roll back."))


def _write(files: list[Verdict], from_turn: int, drafts: Drafts) -> None:
    drafts.details["fromTurn"] = from_turn
    for file in files:
        if file.restored is None:
            drafts.trash_file(file.source)
        else:
            drafts.file(file.source).write_bytes(file.restored)
        # From here on the journal notices a change. This notices one since the plan was made.
        if read_file(file.source)[0] != file.current:
            raise FileSystemRefusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=file.path)


def _tell_agent(actor: Actor, home: Home, recorded: Recorded, plan: RollbackPlan) -> None:
    """In English, like DSH's own notes to a model."""
    going, turn = [item.subject.verdict for item in plan.going], recorded.from_turn
    lines = [
        f"- {json_text(file.path)}: {'removed' if file.restored is None else 'restored'}"
        for file in going[:_MOST_NAMED_TO_AGENT]
    ]
    if len(going) > len(lines):
        lines.append(f"- and {len(going) - len(lines)} more")
    opening = f"The user rolled back your changes to these files, from turn {turn} of this session on:"
    closing = "This is only a notice. Do not redo the changes unless asked, and read a file again before you edit it."
    text = "\n".join([opening, *lines, closing])
    send_excerpt(actor, home, recorded.session, text, "inject", MOST_CHARS, MOST_TOKENS)
    plan.told_agent = True
