"""Move sessions, or a session's files, to the trash."""

from collections.abc import Sequence

from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import find_session
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.files.listing import Listing, require_listed, set_hidden
from sessions_app.homes import within
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotDeletable, Refusal
from sessions_app.lib.text import join_sentences

from .change import Change, changing, writable
from .disk.removal import trash_paths, trash_trees
from .disk.result import MoveResult
from .mirror import refresh_trash
from .plans.plan import Consent, Item, Line, Offer, Plan
from .trees import TargetFile, TargetTree, family_directories, plan_files, plan_sessions


def trash_sessions(
    actor: Actor,
    home: Home,
    references: Sequence[str],
    consent: Consent,
    include_files: bool = False,
    as_batch: bool = False,
) -> Plan[TargetTree]:
    """Each tree goes whole or stays whole. One alone is confirmed by its id, unless it comes `as_batch`."""
    with changing(actor, Role.OPERATOR if consent.is_given else Role.VIEWER, home, consent) as change:
        if not references:
            raise Refusal(gettext_noop("Select at least one session."))
        is_one = len(references) == 1
        # Looking at the workspaces of many takes long, so that waits until their files are asked for.
        with_files = is_one or include_files
        trees = plan_sessions(change, references, with_files)
        is_by_id = is_one and not as_batch
        plan = Plan(
            Confirm.DELETE_SESSION if is_by_id else Confirm.DELETE_SESSIONS,
            [_tree_item(tree, in_full=is_one) for tree in trees],
            _what_stays([tree for tree in trees if tree.moves_itself], with_files),
            [_files_offer(trees, with_files, include_files)],
            named=references[0] if is_by_id else len(references),
        )
        # The preview of one that is refused lists no files, so it says nothing about a later attempt.
        if change.approves(plan, (sorted(references), with_files, is_one and trees[0].moves_itself)):
            plan.settle(trash_planned(change, trees, include_files))
        return plan


def trash_planned(change: Change, trees: Sequence[TargetTree], include_files: bool = False) -> MoveResult:
    result = MoveResult()
    if cargoes := [tree.cargo(include_files) for tree in trees if tree.moves_itself]:
        result = change.apply(lambda: trash_trees(change.home, change.actor.name, cargoes))
    result.refused |= {tree.reference: tree.refusal for tree in trees if tree.refusal}
    for tree in trees:
        if tree.covered_by and tree.covered_by in result.refused:
            result.refused[tree.reference] = result.refused[tree.covered_by]
    return result


def _tree_item(tree: TargetTree, in_full: bool) -> Item[TargetTree]:
    title = str(tree.session or "")
    item = Item(tree.reference, tree, title, tree.session_id, tree.size, is_due=True, refusal=tree.refusal)
    item.state = sorted(tree.directories)
    if tree.covered_by:
        item.changes.append(gettext("It goes with the session that started it."))
    elif in_full:
        item.changes += [gettext("Subagent: %(title)s") % {"title": subagent} for subagent in tree.subagents]
        item.changes += [str(path) for path in [*tree.directories.values(), *tree.records] if path]
    elif count := len(tree.subagents):
        item.changes.append(ngettext("with %(n)s subagent", "with %(n)s subagents", count) % {"n": count})
    if tree.is_open:
        item.changes.append(gettext("It is open in DSH, and will be closed there first."))
    return item


def _files_offer(trees: list[TargetTree], with_files: bool, is_taken: bool) -> Offer:
    label = gettext("Also move the files that were created and that nothing else has changed")
    files = [_file_line(file) for tree in trees if tree.moves_itself for file in tree.files]
    return Offer("include_files", label, files if with_files else None, is_taken, shapes_plan=len(trees) > 1)


def _what_stays(trees: list[TargetTree], with_files: bool) -> list[Line]:
    fork = gettext("A fork is a conversation of its own.")
    twin = gettext(
        "Another folder holds the same session. It stays, with its subagents and its place in DSH’s sidebar."
    )
    stays = [
        Line(str(each), fork, key=each.session_id, url=each.get_absolute_url()) for tree in trees for each in tree.forks
    ]
    stays += [Line(str(tree.session), twin) for tree in trees if tree.is_copy]
    stays += [_file_line(file) for tree in trees for file in tree.kept_files]
    return stays + ([] if with_files else [Line("", gettext("The files in their workspaces stay."))])


def _file_line(file: TargetFile) -> Line:
    name = (file.entry and file.entry.display_name) or file.name
    return Line(name, join_sentences(file.reasons), file.size, file.path)


def trash_files(
    actor: Actor,
    home: Home,
    session_id: str,
    paths: Sequence[str],
    consent: Consent,
    force: bool = False,
    all_or_none: bool = True,
) -> Plan[TargetFile]:
    """Missing files are only hidden. Without `all_or_none`, what cannot go is left out and refuses nothing."""
    with changing(actor, Role.OPERATOR, home, consent) as change:
        session, files = plan_files(change, session_id, paths)
        items = [_file_item(file) for file in files if not file.needs_force]
        forced = [_file_line(file) for file in files if file.needs_force]
        offer = Offer("force", gettext("Also move these, although they are not marked deletable"), forced, force)
        plan = Plan(Confirm.DELETE_FILES, items, offers=[offer], named=session_id)
        is_approved = change.approves(plan, (session_id, sorted(paths)))
        if consent.is_given and all_or_none:
            _require_movable(files, force)
        if not is_approved:
            return plan
        sources = [file.source for file in files if file.source and (force or not file.needs_force)]
        hidden = [file.path for file in files if file.is_missing]

        def move() -> MoveResult:
            # With the locks held, DSH cannot open the session while its files are on their way.
            with hold_writer_locks(filter(None, family_directories(session).values()) if sources else ()):
                return trash_paths(home, actor.name, session.session_id, session.cwd, sources, hidden)

        plan.settle(change.apply(move).or_raise())
        set_hidden(session, hidden, True)
        return plan


def _file_item(file: TargetFile) -> Item[TargetFile]:
    changes = [gettext("It is missing, so it is only hidden from the list.")] if file.is_missing else []
    state = file.is_missing
    return Item(file.path, file, file.name, "", file.size, changes, state=state, is_due=True, refusal=file.refusal)


def _require_movable(files: list[TargetFile], force: bool) -> None:
    for file in files:
        if file.refusal:
            raise file.refusal
    for file in files:
        if file.needs_force and not force:
            message = gettext_noop("%(path)s is not deletable, so it needs force. %(reasons)s")
            raise NotDeletable(message, path=file.path, reasons=" ".join(file.reasons))


def show_hidden_files(actor: Actor, home: Home, session_id: str, paths: Sequence[str] = ()) -> list[str]:
    """With no paths, all that the session hides."""
    require(actor, Role.OPERATOR)
    with within(writable(home)):
        session = find_session(session_id)
    listing = Listing(session)
    entries = [require_listed(listing, path) for path in paths] or listing.hidden
    if shown := [entry.path for entry in entries]:
        append_audit(home, "files-shown-again", actor.name, sessionId=session.session_id, paths=shown)
        set_hidden(session, shown, False)
        refresh_trash()
    return shown
