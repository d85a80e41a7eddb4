"""One session in full, as the API and `show` give it."""

from typing_extensions import TypedDict

from sessions_app.catalog.payloads import SessionPayload, integrations_of, session_payloads
from sessions_app.files.listing import flat_files
from sessions_app.files.payloads import FilePayload, file_payload
from sessions_app.models import Session


class Integration(TypedDict):
    kind: str
    name: str
    detail: str | None
    callCount: int


class SessionDetail(SessionPayload):
    files: list[FilePayload]
    integrations: list[Integration]
    children: list[SessionPayload]
    forks: list[str]


def session_detail(session: Session) -> SessionDetail:
    own, *children = session_payloads(session.tree())
    forks = session.forks()
    return {
        **own,
        "files": [file_payload(entry) for entry in flat_files(session)],
        "integrations": [
            {"kind": use.kind, "name": use.name, "detail": use.detail or None, "callCount": use.calls}
            for use in integrations_of(session)
        ],
        "children": children,
        "forks": list(forks.values_list("session_id", flat=True)),
    }
