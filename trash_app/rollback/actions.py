"""Preview a roll-back, carry it out, and bring the conversation into line with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.utils.timesince import timesince
from django.utils.timezone import localtime
from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import find_session
from sessions_app.changes.audited import ROLLED_BACK, name_mark
from sessions_app.changes.diffs import Differ, FileDiff
from sessions_app.changes.names import Names
from sessions_app.changes.recorded import Recorded
from sessions_app.changes.turns import ALL_TURNS, Turns
from sessions_app.changes.unrecorded import UnrecordedFile, gap_sentences
from sessions_app.dsh.bridge import control
from sessions_app.dsh.bridge.handover import SessionTree, obstacles
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.edits.exact import BY_COMMAND
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotReversible, Refusal
from sessions_app.lib.text import json_text
from sessions_app.live.actions import send_excerpt
from sessions_app.mirror.sync import sync
from sessions_app.models import Session
from sessions_app.search.excerpt import MOST_CHARS, MOST_TOKENS
from trash_app.trash.change import Change, bounds_of, changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.plan import Consent, Item, Line, Offer, Plan
from trash_app.trash.trees import TargetTree, family_directories, note_obstacles

from .folders import settle_folders, write_drafts
from .verdicts import Judge, Verdict

_MOST_NAMED_TO_AGENT, _MOST_NAMED_IN_REFUSAL = 50, 20
# A removed folder can hold any number of files, and nobody reads that many diffs.
_MOST_DIFFS, _MOST_DIFFED_BYTES = 500, 2**26


@dataclass(frozen=True)
class FileRollback:
    verdict: Verdict
    diff: FileDiff  # from the file as it is now. Only an operator sees what is on the disk.

    @property
    def goes_to_trash(self) -> bool:
        return not self.verdict.refusal and self.verdict.then is None


@dataclass(frozen=True)
class PutBack:
    """An earlier version of one file, which a person may ask for. Its path is masked."""

    path: str
    name: str
    at: datetime
    is_as_read: bool
    is_removal: bool
    is_taken: bool

    @property
    def label(self) -> str:
        age = {"time": f"{localtime(self.at):%Y-%m-%d %H:%M:%S}", "age": timesince(self.at, depth=1)}
        if self.is_as_read:
            return gettext("Put back as last read. The text is from %(time)s, %(age)s ago.") % age
        if self.is_removal:
            return gettext("Move it to the trash anyway. It was not there at %(time)s, %(age)s ago.") % age
        return gettext("Put it back anyway, as it was at %(time)s, %(age)s ago.") % age


@dataclass
class RollbackPlan(Plan[FileRollback]):
    obstacle: Refusal | None = None  # it stops every file
    unrecorded: dict[str, UnrecordedFile] = field(default_factory=dict)  # by masked path; they stay as they are
    gaps: list[str] = field(default_factory=list)
    put_backs: list[PutBack] = field(default_factory=list)
    folders: list[Line] = field(default_factory=list)  # that come or go with the files
    told_agent: bool = False
    fork_id: str | None = None

    @property
    def obstacle_reason(self) -> str:
        return self.obstacle.sentence(gettext) if self.obstacle else ""

    @property
    def only_puts_back(self) -> bool:
        return bool(self.going) and all(item.subject.verdict.is_chosen for item in self.going)

    @property
    def can_go(self) -> bool:
        return super().can_go and not self.obstacle and (self.is_by_rule or not self.refused)


@dataclass(frozen=True)
class RollbackRequest:
    """With no `paths`, every file that is reversible."""

    session_id: str
    paths: Sequence[str] | None = None
    turns: Turns = ALL_TURNS
    put_back: Sequence[str] = ()
    tell_agent: bool = False
    fork: bool = False
    reveal: bool = False
    # Named files change all or not at all, unless a person has seen which of them stay.
    spares_refused: bool = False


def roll_back(actor: Actor, home: Home, request: RollbackRequest, consent: Consent) -> RollbackPlan:
    if request.tell_agent:
        require(actor, Role.ADMIN)
    with changing(actor, Role.OPERATOR, home, consent) as change:
        recorded = Recorded(session := find_session(request.session_id), request.turns)
        if request.fork and _fork_point(recorded) is None:
            message = gettext_noop("A fork needs a finished turn before the roll-back, and none left after it.")
            raise Refusal(message)
        plan = _plan(change, recorded, request)
        if consent.is_given:
            _require_work(plan, request)
        asked = None if request.paths is None else sorted(item.key for item in plan.items)
        chosen = sorted(each.path for each in plan.put_backs if each.is_taken)
        if not change.approves(plan, (session.session_id, request.turns.numbers, asked, chosen)):
            return plan
        change.carry_out(plan)
    if plan.failure:
        raise plan.failure
    if request.tell_agent:
        message = gettext_noop("The files are rolled back, but the agent was not told: %(cause)s")
        _afterwards(plan, partial(_tell_agent, actor, home, recorded, plan), message)
    if request.fork:
        message = gettext_noop("The files are rolled back, but no fork was made: %(cause)s")
        _afterwards(plan, partial(_fork, actor, home, recorded, plan), message)
    return plan


def reversibility(home: Home, recorded: Recorded) -> dict[str, list[str]]:
    """For each changed file, why it cannot be rolled back. Any reader may know that, once it is masked."""
    family, bounds = _family(recorded.session), bounds_of(home)
    obstacle = obstacles(home, [family]).get(family.root_id)
    verdicts = settle_folders(bounds, recorded.session.cwd, Judge(bounds, recorded).verdicts(), is_everything=True)
    return {
        verdict.path: [refusal.sentence(gettext) for refusal in (verdict.refusal, obstacle) if refusal]
        for verdict in verdicts
    }


def _plan(change: Change, recorded: Recorded, request: RollbackRequest) -> RollbackPlan:
    session, differ = recorded.session, Differ(change.actor, recorded.session, request.reveal)
    judge, names = Judge(change.bounds, recorded), Names(session)
    known = [file.path for file in recorded.changed] + [file.path for file in judge.unrecorded.values()]
    unmasked = {differ.mask(path): path for path in known} if request.paths or request.put_back else {}
    paths = None if request.paths is None else [unmasked.get(path, path) for path in request.paths]
    verdicts = judge.verdicts(paths, [unmasked.get(path, path) for path in request.put_back])
    verdicts = settle_folders(change.bounds, session.cwd, verdicts, is_everything=paths is None)
    files, folders = ([each for each in verdicts if each.is_implied == wanted] for wanted in (False, True))

    def write(drafts: Drafts) -> None:
        going = [item.subject.verdict for item in plan.going] + folders
        marks = [name_mark(names.shown(verdict.path)) for verdict in going]
        last = recorded.last_turn if recorded.turns.last is None else min(recorded.turns.last, recorded.last_turn)
        drafts.details |= {"fromTurn": recorded.turns.first, "toTurn": max(last, 1), "nameMarks": marks}
        write_drafts(drafts, session.cwd, going)

    rewrite = Rewrite("files", ROLLED_BACK, session.session_id, session.cwd, write, _family(session))
    plan = RollbackPlan(
        Confirm.ROLL_BACK_FILES,
        list(_items(files, differ, rewrite)),
        is_by_rule=paths is None or request.spares_refused,
        obstacle=_obstacle(change, session),
        gaps=gap_sentences(recorded, differ.command),
    )
    for folder in folders:
        fate = (
            gettext("The folder comes back.") if folder.then else gettext("The session made this folder, so it goes.")
        )
        plan.folders.append(Line(differ.mask(names.shown(folder.path)), fate, key=differ.mask(folder.path)))
    _note_unrecorded(plan, judge, files, differ, names, offers_all=paths is None)
    plan.stays += _staying(recorded, files, plan)
    plan.offers += _offers(change, recorded, request)
    return plan


def _items(verdicts: list[Verdict], differ: Differ, rewrite: Rewrite) -> Iterator[Item[FileRollback]]:
    diffs, room = _MOST_DIFFS, _MOST_DIFFED_BYTES
    for verdict in verdicts:
        diff = differ.without_lines(verdict.path)
        if not verdict.refusal and diffs > 0 and room > 0:
            diff = differ.between(verdict.path, verdict.now, verdict.then, verdict.contents)
            diffs, room = diffs - 1, room - sum(entry.size for entry in (verdict.now, verdict.then) if entry)
        elif not verdict.refusal:
            diff.notes.append(gettext("There are too many changes to show each one."))
        state = None if verdict.refusal else (verdict.source, verdict.now, verdict.then)
        item = Item(diff.path, FileRollback(verdict, diff), diff.name, state=state)
        item.warnings = diff.notes + [gettext(sentence) for sentence in verdict.caveats]
        if refusal := verdict.refusal:
            item.refusal = type(refusal)("%(cause)s", cause=differ.mask(refusal.sentence(gettext)))
        else:
            item.rewrite = rewrite
        yield item


def _note_unrecorded(
    plan: RollbackPlan, judge: Judge, files: list[Verdict], differ: Differ, names: Names, offers_all: bool
) -> None:
    """Name what commands may have left broken, and what of it could be put back."""
    planned = {verdict.path: verdict for verdict in files}
    on_offer = list(files)
    for file in judge.unrecorded.values():
        verdict = planned.get(file.path)
        if (verdict and verdict.is_chosen) or judge.is_as_before(file):
            continue
        plan.unrecorded[differ.mask(file.path)] = file
        if not verdict:
            plan.stays.append(Line(differ.mask(file.name), gettext(BY_COMMAND), key=differ.mask(file.path)))
            on_offer += [judge.verdict(file.path)] if offers_all and file.earlier else []
    for verdict in on_offer:
        if choice := verdict.choice:
            path, name = differ.mask(verdict.path), differ.mask(names.shown(verdict.path))
            plan.put_backs.append(
                PutBack(path, name, choice.at, choice.is_as_read, not choice.entry, verdict.is_chosen)
            )
    plan.put_backs.sort(key=lambda each: each.path)


def _staying(recorded: Recorded, verdicts: list[Verdict], plan: RollbackPlan) -> Iterator[Line]:
    planned = {verdict.path for verdict in verdicts}
    yield from (Line("", sentence) for sentence in plan.gaps)
    if count := sum(file.path not in planned for file in recorded.changed):
        others = ngettext("%(n)s other file that it changed.", "%(n)s other files that it changed.", count)
        yield Line("", others % {"n": count})
    if len(recorded.commands) > len(recorded.unrecorded_commands):
        yield Line("", gettext("The conversation, and what its commands did that is not recorded, such as in .git."))
    else:
        yield Line("", gettext("The conversation, and whatever its commands did."))
    if plan.refused and plan.going and not plan.is_by_rule:
        yield Line("", gettext("All the files change or none does. Leave out those that are not reversible."))


def _offers(change: Change, recorded: Recorded, request: RollbackRequest) -> Iterator[Offer]:
    if _can_tell_agent(change.actor, change.home, recorded.session):
        label = gettext("Tell the session’s agent what was rolled back. It may reply, which uses tokens.")
        yield Offer("tell_agent", label, None, request.tell_agent)
    if _fork_point(recorded) is not None and dsh_state(change.home).offering("fork"):
        label = gettext("Continue from before turn %(turn)s in a fork, so that the conversation matches the files.")
        yield Offer("fork", label % {"turn": recorded.turns.first}, None, request.fork)


def _fork_point(recorded: Recorded) -> int | None:
    """A fork cannot leave out turns in the middle."""
    is_to_the_end = recorded.last_turn in recorded.turns.numbers
    return recorded.seq_before if is_to_the_end and recorded.session.kind != Session.SUBAGENT else None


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


def _require_work(plan: RollbackPlan, request: RollbackRequest) -> None:
    if plan.obstacle:
        raise plan.obstacle
    for item in plan.refused:
        is_named = not plan.is_by_rule or (item.subject.verdict.is_asked_back and not request.spares_refused)
        if item.refusal and (is_named or not plan.going):
            message = gettext_noop("Nothing was done, because %(path)s cannot be rolled back. %(cause)s")
            raise type(item.refusal)(message, path=item.title, cause=item.reason)
    if not plan.going and plan.unrecorded:
        paths = [*plan.unrecorded][:_MOST_NAMED_IN_REFUSAL] + ["…"] * (len(plan.unrecorded) > _MOST_NAMED_IN_REFUSAL)
        message = gettext_noop(
            "Nothing can be rolled back. Commands may have changed these with no recording: %(paths)s"
        )
        raise NotReversible(message, paths=", ".join(paths))
    if not plan.going:
        raise NotReversible(gettext_noop("There is nothing to roll back."))


def _afterwards(plan: RollbackPlan, action: Callable[[], None], failure: str) -> None:
    try:
        action()
    except Refusal as refusal:
        if plan.result:
            plan.result.warnings.append(Refusal(failure, cause=refusal.sentence(gettext)))


def _fork(actor: Actor, home: Home, recorded: Recorded, plan: RollbackPlan) -> None:
    source = recorded.session.session_id
    plan.fork_id = control.fork_session(home, source, _fork_point(recorded) or 0)
    append_audit(home, "session-forked", actor.name, sessionId=plan.fork_id, sourceId=source)
    sync(home)


def _tell_agent(actor: Actor, home: Home, recorded: Recorded, plan: RollbackPlan) -> None:
    """In English, like DSH's own notes to a model."""
    going, turns = [item.subject.verdict for item in plan.going], recorded.turns
    lines = [
        f"- {json_text(file.path)}: {'removed' if file.then is None else 'restored'}"
        for file in going[:_MOST_NAMED_TO_AGENT]
    ]
    if len(going) > len(lines):
        lines.append(f"- and {len(going) - len(lines)} more")
    until = "on" if turns.last is None else f"to turn {turns.last}"
    opening = f"The user rolled back your changes to these files, from turn {turns.first} of this session {until}:"
    closing = "This is only a notice. Do not redo the changes unless asked, and read a file again before you edit it."
    text = "\n".join([opening, *lines, closing])
    send_excerpt(actor, home, recorded.session, text, "inject", MOST_CHARS, MOST_TOKENS)
    plan.told_agent = True
