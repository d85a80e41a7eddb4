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


def _edited(edit):
    def broken(content):
        document = json.loads(content)
        edit(document, *document["tables"]["workspaces"].values())
        return json.dumps(document).encode()

    return broken


def _add_a_twin(document, first, _second):
    document["tables"]["workspaces"]["twin"] = first | {"sessionIds": [first["sessionIds"].pop()]}
    document["global"]["workspaceIds"].append("twin")


# Ways to make DSH refuse a file with two workspaces.
BREAKAGES = {
    "empty": lambda content: b"",
    "zeros": lambda content: bytes(len(content)),
    "cut early": lambda content: content[:120],
    "cut late": lambda content: content[: content.rindex(b'"sessionIds"')],
    "trailing text": lambda content: content + b"\n}",
    "stray comma": lambda content: content.replace(b'"initialized": true,', b'"initialized": true,,'),
    "BOM": lambda content: b"\xef\xbb\xbf" + content,
    "UTF-16": lambda content: content.decode().encode("utf-16"),
    "quotes in a title": lambda content: content.replace(b"Workspace 0", b'The "big" one'),
    "GBK and cut": lambda content: content.decode().encode("gbk")[:-9],
    "a list": lambda content: b"[]",
    "no header": lambda content: b'{"tables": {}}',
    "no time": _edited(lambda document, first, second: first.pop("createdAt")),
    "no path": _edited(lambda document, first, second: first.pop("path")),
    "null list": _edited(lambda document, first, second: second.update(sessionIds=None)),
    "no table": _edited(lambda document, first, second: document["tables"].clear()),
    "unlisted": _edited(lambda document, first, second: document["global"]["workspaceIds"].pop()),
    "listed twice": _edited(
        lambda document, first, second: document["global"]["workspaceIds"].extend([*document["global"]["workspaceIds"]])
    ),
    "same folder": _edited(_add_a_twin),
    "in two": _edited(lambda document, first, second: first["sessionIds"].extend(second["sessionIds"])),
    "twice in one": _edited(lambda document, first, second: second["sessionIds"].extend([*second["sessionIds"]])),
    "pending": _edited(
        lambda document, first, second: document["global"].update(
            pendingMutation={"operation": "create", "workspaceId": document["global"]["workspaceIds"][0]}
        )
    ),
}
