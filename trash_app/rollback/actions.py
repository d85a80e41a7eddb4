"""Preview a roll-back, carry it out, and tell the session's agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from django.conf import settings
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require, require_confirmation
from sessions_app.catalog.lookup import find_session
from sessions_app.changes.on_disk import read_file
from sessions_app.changes.recorded import Names, Recorded
from sessions_app.dsh.bridge.handover import SessionTree, obstacles
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import FileSystemRefusal, NotReversible, Refusal
from sessions_app.lib.text import json_text
from sessions_app.live.actions import send_excerpt
from sessions_app.models import Session
from sessions_app.search.excerpt import MOST_CHARS, MOST_TOKENS
from trash_app.trash.changing import Change, changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.guards import Bounds
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.trees import SessionPlan, family_directories, note_obstacles

from .plans import Plan, plan_files

_MOST_NAMED_TO_AGENT = 50


@dataclass(frozen=True)
class Request:
    """With no `paths`, every file that is reversible. With no `confirm`, a dry run."""

    session_id: str
    paths: Sequence[str] | None = None
    from_turn: int = 1
    confirm: str | None = None
    fingerprint: str | None = None  # of the plan that the person saw
    tell_agent: bool = False


def roll_back(actor: Actor, home: Home, request: Request) -> Plan:
    if request.tell_agent:
        require(actor, Role.ADMIN)
    with changing(actor, Role.OPERATOR, home, dry_run=request.confirm is None) as change:
        recorded = Recorded(find_session(request.session_id), request.from_turn)
        plan = Plan(recorded, plan_files(change.bounds, recorded, request.paths), _obstacle(change, recorded.session))
        if request.confirm is None:
            return plan
        _check(plan, request)
        session, write = recorded.session, partial(_write, plan)
        rewrite = Rewrite("files", "files-rolled-back", session.session_id, session.cwd, write, _family(session))
        plan.result = change.replace([rewrite])
    plan.result.or_raise()
    if request.tell_agent:
        try:
            _tell_agent(actor, home, plan)
        except Refusal as refusal:
            message = gettext_noop("The files are rolled back, but the agent was not told: %(cause)s")
            plan.result.warnings.append(Refusal(message, cause=refusal.sentence(gettext)))
    return plan


def verdicts(home: Home, recorded: Recorded) -> Plan:
    """Whether each changed file is reversible, for any reader. Show nothing else of it to a viewer."""
    family = _family(recorded.session)
    files = plan_files(Bounds(home, settings.DATA_DIR), recorded, None)
    return Plan(recorded, files, obstacles(home, [family]).get(family.root_id))


def can_tell_agent(actor: Actor, home: Home, session: Session) -> bool:
    is_listening = session.kind != Session.SUBAGENT and not session.archived
    return actor.is_admin and is_listening and bool(dsh_state(home).offering("deliver"))


def _family(session: Session) -> SessionTree:
    root = Session.objects.filter(pk=session.root_pk).first() or session
    return SessionTree(root.session_id, family_directories(session))


def _obstacle(change: Change, session: Session) -> Refusal | None:
    tree = _family(session)
    family = SessionPlan(tree.root_id, directories=dict(tree.directories))
    note_obstacles(change, [family])
    return family.refusal


def _check(plan: Plan, request: Request) -> None:
    if plan.obstacle:
        raise plan.obstacle
    names = Names(plan.recorded.session.cwd)
    for file in plan.files if request.paths is not None or not plan.going else ():
        if refusal := file.refusal:
            message = gettext_noop("Nothing was done, because %(path)s cannot be rolled back. %(cause)s")
            raise type(refusal)(message, path=names.shown(file.path), cause=refusal.sentence(gettext))
    if not plan.going:
        raise NotReversible(gettext_noop("There is nothing to roll back."))
    if request.fingerprint not in (None, plan.fingerprint):
        raise NotReversible(
            gettext_noop("A file has changed since the preview, so nothing was done. Preview it again.")
        )
    require_confirmation(request.confirm, plan.confirm)


def _write(plan: Plan, drafts: Drafts) -> None:
    drafts.details["fromTurn"] = plan.recorded.from_turn
    for file in plan.going:
        if file.restored is None:
            drafts.trash_file(file.source)
        else:
            drafts.file(file.source).write_bytes(file.restored)
        # From here on the journal notices a change. This notices one since the plan was made.
        if read_file(file.source)[0] != file.current:
            raise FileSystemRefusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=file.path)


def _tell_agent(actor: Actor, home: Home, plan: Plan) -> None:
    """In English, like DSH's own notes to a model."""
    going, turn = plan.going, plan.recorded.from_turn
    lines = [
        f"- {json_text(file.path)}: {'removed' if file.restored is None else 'restored'}"
        for file in going[:_MOST_NAMED_TO_AGENT]
    ]
    if len(going) > len(lines):
        lines.append(f"- and {len(going) - len(lines)} more")
    opening = f"The user rolled back your changes to these files, from turn {turn} of this session on:"
    closing = "This is only a notice. Do not redo the changes unless asked, and read a file again before you edit it."
    text = "\n".join([opening, *lines, closing])
    send_excerpt(actor, home, plan.recorded.session, text, "inject", MOST_CHARS, MOST_TOKENS)
    plan.told_agent = True
