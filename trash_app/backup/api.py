"""Routes that make and import backups."""

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.home.layout import expand
from sessions_app.interface.api import ContractRouter, Fields

from .importing import import_path
from .payloads import ImportReply, import_reply
from .writing import backup_for_download

router = ContractRouter(tags=["Housekeeping"])


class BackupRequest(Fields):
    session_ids: list[str] = Field(min_length=1)


_DOWNLOAD = {"description": "A download", "content": {"application/zip": {}}}


@router.post("/backup", response=None, openapi_extra={"responses": {200: _DOWNLOAD}})
def download_backup(request: HttpRequest, body: BackupRequest) -> HttpResponseBase:
    """The sessions and their subagents, unmasked. `X-Missing-Attachments` counts attachments that were not found."""
    export, written = backup_for_download(actor_of(request), settings.DSH_HOME, require_sessions(body.session_ids))
    response = export.response()
    response["X-Missing-Attachments"] = len(written.missing_attachments)
    return response


class ImportRequest(Fields):
    path: str = Field(description="A backup on the machine that dshadmin runs on")
    map: dict[str, str] = Field({}, description="`{old: new}`: sessions that were under a folder arrive under another")
    confirm: str | None = Field(None, description="`IMPORT <count> SESSIONS`; leave it out for a preview")


@router.post("/backup/import", response=ImportReply)
def import_from_disk(request: HttpRequest, body: ImportRequest) -> ImportReply:
    """Verify a backup and, once confirmed, add the sessions that the home lacks."""
    return import_reply(import_path(actor_of(request), settings.DSH_HOME, expand(body.path), body.confirm, body.map))
