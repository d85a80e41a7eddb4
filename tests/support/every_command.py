"""A line for every command, and for each of its forms of output, that works on a `FurnishedHome`."""

from .hostile import NASTY

# These run until they are stopped, print nothing of a session, or print what an import does.
OTHER_COMMANDS = {"serve", "mcp", "invite", "token", "bridge", "autostart", "bring"}


def command_lines(world):
    session, entry, formats = world.session, world.entry, ("md", "html", "json")
    with_json = [["list", "--all"], ["show", session], ["search", "onerror"], ["stats"], ["doctor"], ["sync", "--full"]]
    with_json += [["trash", "list"], ["homes", "list"]]
    with_json += [["record", "on", "--workspace", str(world.workspace)], ["record", "status"]]
    with_json += [["keep", "status"], ["recover", "--list"], ["recover"], ["recover", "--forget"]]
    plans = [
        (["trash", "put", session, "--include-files"], f"DELETE SESSION {session}"),
        (["trash", "put", session, "--file", world.created], f"DELETE FILES {session}"),
        (["trash", "restore", entry], f"RESTORE {entry}"),
        (["trash", "purge", entry], f"PURGE {entry}"),
        (["trash", "empty"], "PURGE 1 ITEMS"),
        (["cleanup", "--older-than", "1h"], None),
        (["cleanup", "--older-than", "1h", "--daily", "old"], "REPEAT old DAILY"),
        (["cleanup", "--leftovers"], "DELETE 1 LEFTOVERS"),
        (["doctor", "--rebuild-workspaces"], "REBUILD WORKSPACES"),
        (["doctor", "--remove-ghosts"], "REMOVE 1 IDS"),
        (["import-backup", world.backup], "IMPORT 1 SESSIONS"),
        (["share", "add", world.elsewhere / "share", "--all"], None),
        (["move", world.loose, "--to", world.elsewhere], "MOVE 1 SESSIONS"),
        (["repair", world.broken], "REPAIR 1 SESSIONS"),
        (["redact", world.loose], "REDACT 1 SESSIONS"),
        (["rollback", session, "--file", world.overwritten], "ROLL BACK 1 FILES"),
    ]
    with_json += [line for line, _ in plans]
    return [
        *with_json,
        *([*line, "--json"] for line in with_json),
        *([*line, "--confirm", confirm] for line, confirm in plans if confirm),
        *(["export", session, "--format", name, *raw] for name in formats for raw in ([], ["--raw"])),
        *(["read", session, *option] for option in ([], ["--full"])),
        *(["changes", session, *option] for option in ([], ["--raw"])),
        ["search", "kiwi", "--excerpt"],
        ["stats", "--csv"],
        ["share", "list"],
        ["cleanup", "--saved"],
        ["rename", world.loose, NASTY],
        ["private", "add", "--session", session],
        ["index", "exclude", "--session", session],
        ["backup", "-o", world.elsewhere / "all.zip"],
    ]
