"""Routes for the statistics, the doctor and backups."""

from django.http import HttpRequest, HttpResponseBase
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.api import annotations
from sessions_app.api.base import ContractRouter, Fields
from sessions_app.dsh.home import expand
from sessions_app.lookup import require_sessions
from trash_app.cleanup import api as cleanup

from .backup.importing import import_path
from .backup.payloads import ImportReply, import_reply
from .backup.writing import backup_for_download
from .doctor.findings import Report, examine, report
from .doctor.ghosts import remove_ghosts
from .overview.ledger import Ledger, Period
from .overview.stats import Stats, stats_of

router = ContractRouter(tags=["Housekeeping"])
router.add_router("", annotations.router)
router.add_router("", cleanup.router)


class PeriodQuery(Fields):
    after: str = Field("", description="A date in the machine's zone, an ISO 8601 time or epoch milliseconds")
    before: str = Field("", description="The same; a date includes that day")


@router.get("/stats", response=Stats)
def get_stats(request: HttpRequest, query: Query[PeriodQuery]) -> Stats:
    """Sessions, disk, tokens and tool use. Each token counts once; compaction is apart. The disk is as it is now."""
    return stats_of(Ledger(Period.parse(query.after, query.before)))


@router.get("/doctor", response=Report)
def get_findings(request: HttpRequest) -> Report:
    """What is wrong in the DSH home, errors first."""
    return report(examine())


class Removed(TypedDict):
    removed: list[str]


@router.post("/doctor/remove-ghosts", response=Removed)
def remove_ghost_ids(request: HttpRequest) -> Removed:
    """Take ids that name no session out of DSH's workspaces, pins and archive."""
    return {"removed": remove_ghosts(actor_of(request))}


class BackupRequest(Fields):
    session_ids: list[str] = Field(min_length=1)


_DOWNLOAD = {"description": "A download", "content": {"application/zip": {}}}


@router.post("/backup", response=None, openapi_extra={"responses": {200: _DOWNLOAD}})
def download_backup(request: HttpRequest, body: BackupRequest) -> HttpResponseBase:
    """The sessions and their subagents, unmasked. `X-Missing-Attachments` counts attachments that were not found."""
    export, written = backup_for_download(actor_of(request), require_sessions(body.session_ids))
    response = export.response()
    response["X-Missing-Attachments"] = len(written.missing_attachments)
    return response


class ImportRequest(Fields):
    path: str = Field(description="A backup on the machine that dshadmin runs on")
    confirm: str | None = Field(None, description="`IMPORT <count> SESSIONS`; leave it out for a preview")


@router.post("/backup/import", response=ImportReply)
def import_from_disk(request: HttpRequest, body: ImportRequest) -> ImportReply:
    """Verify a backup and, once confirmed, add the sessions that the home lacks."""
    return import_reply(import_path(actor_of(request), expand(body.path), body.confirm))
