"""Routes that make and import backups."""

from django.http import HttpRequest, HttpResponseBase
from pydantic import Field, StrictBool

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.home.layout import expand
from sessions_app.homes import home_named
from sessions_app.interface.api import ContractRouter, Fields
from trash_app.trash.plans.routes import Confirmable

from .bring import bring
from .imports import import_path
from .payloads import ImportReply, import_reply
from .writer import backup_for_download

router = ContractRouter(tags=["Housekeeping"])


class BackupRequest(Fields):
    session_ids: list[str] = Field(min_length=1)


_DOWNLOAD = {"description": "A download", "content": {"application/zip": {}}}


@router.post("/backup", response=None, openapi_extra={"responses": {200: _DOWNLOAD}})
def download_backup(request: HttpRequest, body: BackupRequest) -> HttpResponseBase:
    """The sessions and their subagents, unmasked. `X-Missing-Attachments` counts attachments that were not found."""
    sessions = require_sessions(body.session_ids)
    export, written = backup_for_download(actor_of(request), sessions)
    response = export.response()
    response["X-Missing-Attachments"] = len(written.missing_attachments)
    return response


class ImportChoices(Confirmable):
    map: dict[str, str] = Field({}, description="`{old: new}`: sessions that were under a folder arrive under another")
    keep_both: StrictBool = Field(False, description="Import a session that has diverged as a fork of the one here")
    allow_secrets: StrictBool = Field(False, description="Also import sessions that may bring back a redacted secret")


class ImportRequest(ImportChoices):
    path: str = Field(description="A backup on the machine that dshadmin runs on")


@router.post("/backup/import", response=ImportReply)
def import_from_disk(request: HttpRequest, body: ImportRequest) -> ImportReply:
    """Verify a backup. With `IMPORT <count> SESSIONS`, add, update or heal its sessions."""
    actor, path = actor_of(request), expand(body.path)
    return import_reply(
        import_path(actor, body.chosen_home, path, body.consent, body.map, body.keep_both, body.allow_secrets)
    )


class BringRequest(ImportChoices):
    session_ids: list[str] = Field(min_length=1)
    from_home: str = Field("", description="The home to take them from, if several have them")


@router.post("/sessions/bring", response=ImportReply)
def bring_sessions(request: HttpRequest, body: BringRequest) -> ImportReply:
    """With `IMPORT <count> SESSIONS`, copy sessions from another home into `home`, or update the copies there."""
    origin = home_named(body.from_home) if body.from_home.strip() else None
    return import_reply(
        bring(
            actor_of(request),
            body.chosen_home,
            body.session_ids,
            body.consent,
            origin,
            body.map,
            body.keep_both,
            body.allow_secrets,
        )
    )
