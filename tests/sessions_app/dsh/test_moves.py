import json
import tracemalloc

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.log.folder_moves import MOVES_NAME, Destination, FolderMove, read_moves
from sessions_app.dsh.log.writer import encode, intact_lines, write_log


@pytest.mark.parametrize(
    ("old", "new", "path", "expected"),
    [
        ("/a/app", "/b", "/a/app/src/X.py", "/b/src/X.py"),
        ("/a/app/", "/b", "/a/app", "/b"),
        ("/a/app", "/b", "/a/apple/x", "/a/apple/x"),
        ("/a", "/b", "/a/../etc/x", "/a/../etc/x"),
        ("/", "/b", "/x/y", "/b/x/y"),
        ("/a", "/", "/a/y", "/y"),
        ("/a", "/a/sub", "/a/x", "/a/sub/x"),
        ("/a", "/a/sub", "/a/sub/x", "/a/sub/x"),
        ("/a/sub", "/a", "/a/sub/x", "/a/x"),
        ("/a", "/b", "/a/back\\slash", "/b/back\\slash"),
        ("c:/users/李/", "/home/li", "C:\\Users\\李\\Src\\A.py", "/home/li/Src/A.py"),
        ("C:\\", "/c", "\\\\?\\C:\\Src\\A.py", "/c/Src/A.py"),
        ("\\\\nas\\share", "/mnt", "\\\\NAS\\share\\Src", "/mnt/Src"),
        ("/home/li", "D:\\", "/home/li/src/a.py", "D:\\src\\a.py"),
        ("", "/b", "/a/x", "/a/x"),
    ],
)
def test_a_path_is_carried_to_the_same_place_under_the_new_folder(old, new, path, expected):
    assert FolderMove(old, new, 0).carry(path) == expected


@pytest.mark.parametrize("text", [b"", b"{}", b'[{"old": 1}]', b"\xff"])
def test_a_spoilt_list_of_moves_counts_as_none(tmp_path, text):
    (tmp_path / MOVES_NAME).write_bytes(text)
    assert read_moves(tmp_path) == []


@pytest.mark.parametrize("name", ["session.v4.jsonl.zstd", "session.v4.jsonl"])
def test_only_the_directories_in_a_log_change(home, tmp_path, name):
    log = Log("a", "C:\\app").prompt('working-directory/change C:\\app "cwd" \ud83d')
    for cwd in ("c:\\APP\\Src", "D:\\elsewhere", "/srv/other"):
        log.add("working-directory/change", {"cwd": cwd})
    source = log.reply("done").save(home, name)
    Destination.of(FolderMove("C:\\app", "/new", 0), "C:\\app").copy_log(source, tmp_path / name)
    pairs = zip(intact_lines(source), intact_lines(tmp_path / name), strict=True)
    changed = [json.loads(after) for before, after in pairs if before != after]
    assert [row.get("data", row)["cwd"] for row in changed] == ["/new", "/new/Src", "/new"]


def test_a_huge_log_is_moved_in_bounded_memory(tmp_path):
    source, target = tmp_path / "old.jsonl.zstd", tmp_path / "new.jsonl.zstd"
    event = encode({"type": "note", "seq": 0, "data": "x" * 100_000})
    write_log(source, [encode({"type": "session", "cwd": "/a"}), *[event] * 2000])
    tracemalloc.start()
    try:
        Destination.of(FolderMove("/a", "/b", 0), "/a").copy_log(source, target)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40 * 2**20
    assert sum(line == event for line in intact_lines(target)) == 2000
