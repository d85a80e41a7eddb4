import json


def save_registry(home, workspaces, archived=(), pinned=()):
    """Write `workspace.json` from `{path: session ids}`. The workspaces get the ids w0, w1 and so on."""
    times = dict.fromkeys(["createdAt", "updatedAt"], "2027-01-01T00:00:00.000Z")
    table = {
        f"w{number}": {"path": str(path), "title": f"Workspace {number}", "sessionIds": list(ids), **times}
        for number, (path, ids) in enumerate(workspaces.items())
    }
    lists = {"workspaceIds": list(table), "archivedSessionIds": list(archived), "pinnedSessionIds": list(pinned)}
    document = {
        "unit": {"name": "workspace", "version": 2},
        "global": {"initialized": True, **lists},
        "tables": {"workspaces": table},
    }
    home.workspace_file.parent.mkdir(parents=True, exist_ok=True)
    home.workspace_file.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
