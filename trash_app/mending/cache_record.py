"""The cache record of a session whose log is rewritten."""

import json
from typing import Any

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.secrets.logs import redacted_store
from sessions_app.dsh.secrets.redactor import Redactor
from trash_app.trash.disk.drafts import Drafts

# DSH passes over a row of another version, and works it out again from the log.
_OUTDATED = {"ver": 0}


def cut_down_record(
    drafts: Drafts,
    home: Home,
    session_id: str,
    title_row: dict[str, Any] | None = None,
    redactor: Redactor | None = None,
    **identity: Any,
) -> None:
    """Keep the title, by which DSH lists the session, and the list that alone ties it to subagents without a log.

    `title_row` overrides fields of that row, and `identity` those that must match the header (`cwd`).
    A record that cannot be understood just goes to the trash with the log.
    """
    path, kept = home.projection_file(session_id), {"title": title_row or {}, "subagentCatalog": _OUTDATED}
    try:
        document = json.loads(redacted_store(path, redactor, has_met_secret=True)[0] if redactor else path.read_bytes())
        record = document["record"]
        record["rows"] = {name: record["rows"][name] | kept[name] for name in kept if name in record["rows"]}
        record["identity"] |= identity
    except (OSError, ValueError, KeyError, TypeError):
        return
    drafts.record(session_id).write_bytes(json.dumps(document).encode())
