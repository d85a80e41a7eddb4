"""The list and one session, laid out for a person at a terminal."""

from collections.abc import Iterator

from django.utils.translation import gettext, pgettext

from sessions_app.catalog.lookup import session_ids, shortened
from sessions_app.catalog.payloads import integrations_of
from sessions_app.catalog.tags import tags_by_session
from sessions_app.catalog.waits import dsh_now, waiting_label, waiting_now
from sessions_app.homes import has_several_homes, home_names
from sessions_app.interface.tables import Column, labelled, table
from sessions_app.lib.figures import compact, size, thousands, when
from sessions_app.lib.text import one_line
from sessions_app.models import Session


class _States:
    """The words of the pages' badges."""

    def __init__(self) -> None:
        self.dsh, self.waiting = dsh_now(), waiting_now()

    def of(self, session: Session) -> str:
        badges = [
            (self._in_dsh(session), True),
            ("★", session.pinned),
            (gettext("Fork"), session.kind == Session.FORK),
            (gettext("Subagent"), session.kind == Session.SUBAGENT),
            (gettext("Archived"), session.archived),
            (gettext("Blank"), session.blank),
            (gettext("Damaged"), session.problems),
        ]
        return ", ".join(label for label, applies in badges if label and applies)

    def _in_dsh(self, session: Session) -> str:
        if label := waiting_label(session, self.waiting):
            return label
        if session.session_id in self.dsh.running_ids:
            return gettext("Running")
        return pgettext("state", "Open in DSH") if session.session_id in self.dsh.open_ids else ""


def session_table(sessions: list[Session], tokens: dict[int, int]) -> Iterator[str]:
    columns = [
        Column(gettext("Id")),
        Column(gettext("Last activity")),
        Column(gettext("Title"), is_text=True),
        Column(gettext("Workspace"), is_text=True, is_optional=True),
        Column(gettext("Size"), is_figure=True, is_optional=True),
        Column(gettext("Tokens"), is_figure=True, is_optional=True),
    ]
    homes = home_names() if has_several_homes() else {}
    columns += [Column(gettext("Home"))] if homes else []
    short, states = shortened(session_ids() | {session.session_id for session in sessions}), _States()
    rows = [
        (
            short[session.session_id],
            when(session.updated_at),
            f"[{state}] {session}" if (state := states.of(session)) else session,
            session.workspace_name,
            size(session.size),
            compact(tokens.get(session.pk)),
            *([homes.get(session.home_key, "")] if homes else []),
        )
        for session in sessions
    ]
    return table(columns, rows)


def session_sheet(session: Session) -> Iterator[str]:
    # These load the library that compares texts, which the list should not wait for.
    from sessions_app.files.listing import flat_files
    from sessions_app.files.payloads import file_payload

    yield from labelled(_facts(session))
    subagents = [child for _, child in session.subagents()]
    forks = list(session.forks())
    for heading, relatives in ((gettext("Subagents"), subagents), (gettext("Forks"), forks)):
        if relatives:
            yield f"\n{heading}"
            yield from session_table(relatives, {relative.pk: relative.total_tokens for relative in relatives})
    if files := [file_payload(entry) for entry in flat_files(session)]:
        yield f"\n{gettext('Files')}"
        columns = [Column(gettext("Size"), is_figure=True), Column(gettext("Path"))]
        sizes = [size(file["size"]) if file["exists"] else gettext("Missing") for file in files]
        yield from table(columns, [(shown, file["path"]) for shown, file in zip(sizes, files, strict=True)])
    if uses := integrations_of(session):
        yield f"\n{gettext('Skills and MCP')}"
        yield from (one_line(f"{use.name} {use.detail} × {use.calls}") for use in uses)


def _facts(session: Session) -> list[tuple[str, object]]:
    return [
        (gettext("Title"), session),
        (gettext("Id"), session.session_id),
        (gettext("State"), _States().of(session)),
        (gettext("Home"), has_several_homes() and session.home.name),
        (gettext("Workspace"), session.cwd),
        (gettext("Tags"), ", ".join(tags_by_session().get(session.session_id, []))),
        (gettext("Created"), when(session.created_at)),
        (gettext("Last activity"), when(session.updated_at)),
        (gettext("Model"), session.model),
        (gettext("Turns"), thousands(session.turns)),
        (gettext("Tokens"), thousands(session.total_tokens)),
        (
            gettext("With subagents"),
            session.child_count and thousands(sum(each.total_tokens for each in session.tree())),
        ),
        (gettext("Size"), size(session.size)),
        (gettext("Log"), session.log_path),
        *((gettext("Problem"), sentence) for sentence in session.problem_sentences),
    ]
