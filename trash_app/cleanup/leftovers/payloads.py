"""The leftovers, as the API and the command give them."""

from trash_app.cleanup.payloads import Row, Summary, row_of, summary_of
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.replies import Aftermath, aftermath

from .actions import Sweep


class LeftoverRow(Row):
    kind: str
    paths: list[str]


class LeftoversReply(Summary, Aftermath):
    leftovers: list[LeftoverRow]
    entryIds: list[str]


def leftovers_reply(sweep: Sweep) -> LeftoversReply:
    is_dry_run, result, rows = sweep.result is None, sweep.result or MoveResult(), list[LeftoverRow]()
    for each in sweep.leftovers:
        row = row_of(each.session.session_id if each.session else "", each.name, each.size, each.refusal, is_dry_run)
        rows.append({**row, "kind": each.kind.value, "paths": each.paths})
    return {**summary_of(sweep, is_dry_run), "leftovers": rows, "entryIds": result.entry_ids, **aftermath(result)}
