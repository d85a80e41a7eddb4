"""Write format-4 session logs in the shape that DSH gives them."""

import json
import os
from pathlib import Path
from typing import Any

from sessions_app.dsh.edits.endings import is_crlf, with_endings
from sessions_app.dsh.edits.file_changes import comparable
from sessions_app.dsh.edits.hunks import lines_of
from sessions_app.dsh.home.layout import Home, escape, slug
from sessions_app.dsh.log.frames import is_compressed
from sessions_app.dsh.log.writer import encode, frame
from sessions_app.lib.diffs import ADDED, REMOVED, UNENDED, compare, hunks, with_end_marked

Json = dict[str, Any]


def line(row: Json) -> bytes:
    return encode(row) + b"\n"


def blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


class Log:
    """A session under construction. `frames` holds its compressed batches, and `lines` the same events plain."""

    def __init__(self, session_id: str, cwd: str | Path, created: int = 1_790_000_000_000, **header: object) -> None:
        self.id, self.cwd, self.time = session_id, str(cwd), created
        self.seq = self.turn = self.step = 0
        self.pace = 700
        self.model = "deepseek-flash"
        self.provider = "deepseek-official"
        self.usage = {"inputTokens": 900, "outputTokens": 150, "cacheReadTokens": 4096}
        self.context_grows = False
        self.last_call = ("", "", 0)  # its id, its tool and its time
        first = {"type": "session", "version": 4, "id": session_id, "createdAt": created, "cwd": self.cwd}
        self.lines = [line(first | {"isSeeded": False, "delegationDepth": 0} | header)]
        self.frames = [frame(self.lines[0])]
        self.pending: list[bytes] = []

    def add(self, kind: str, data: Json, **extra: object) -> int:
        self.time += self.pace
        self.pending.append(line({"type": kind, "seq": self.seq, "time": self.time, "data": data} | extra))
        self.seq += 1
        return self.seq - 1

    def flush(self) -> None:
        if self.pending:
            self.frames.append(frame(b"".join(self.pending)))
            self.lines += self.pending
            self.pending = []

    def prompt(self, text: str, *attachments: Json) -> "Log":
        self.turn, self.step = self.turn + 1, 0
        content = [*blocks(text), *attachments]
        message = {"content": content, "source": {"kind": "user"}, "role": "user", "id": f"u{self.seq}"}
        self.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [message]})
        self.add("turn/start", {"turn": self.turn})
        self.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []})
        self._next_step()
        if self.turn == 1:
            # Without a system message at its head, DSH resumes a log once and refuses it from then on.
            head = {"id": "head", "role": "system", "source": {"kind": "system-prompt"}, "content": []}
            self.add("system/message", self._at() | {"message": head}, surfaceOp="append")
        self.add("user/message", message, surfaceOp="append")
        return self

    def inject(self, kind: str, text: str) -> "Log":
        message = {"content": blocks(text), "source": {"kind": kind}, "role": "user", "id": f"u{self.seq}"}
        self.add("user/message", message, surfaceOp="append")
        return self

    def title(self, text: str) -> "Log":
        self.add("session/title", {"title": text, "messageSeqs": [], "source": {"kind": "user"}})
        return self

    def call(
        self, name: str, arguments: Json, result: str, meta: Json | None = None, thought: str = "", failed: bool = False
    ) -> "Log":
        call_id, encoded = f"call_{self.seq:024x}", json.dumps(arguments, ensure_ascii=False)
        content = [{"type": "reasoning", "text": thought}] if thought else []
        self._assistant([*content, {"type": "tool-call", "id": call_id, "name": name, "arguments": encoded}])
        seq = self.add("tool/call", self._at() | {"callId": call_id, "name": name, "arguments": encoded})
        self.last_call = (call_id, name, self.time)
        self.flush()
        message: Json = {"role": "tool", "source": {"kind": "tool", "callId": call_id}, "toolCallId": call_id}
        message |= {"content": blocks(result), "isError": failed, "id": f"r{self.seq}"}
        data = self._at() | {"message": message, "meta": meta or {}}
        self.add("tool/result", data, sourceEventSeqs=[seq], surfaceOp="append")
        self.add("step/end", self._at())
        self._next_step()
        return self

    def reply(self, text: str) -> "Log":
        self._assistant(blocks(text))
        self.add("step/end", self._at())
        self.add("turn/end", {"turn": self.turn, "reason": {"kind": "completed"}})
        self.flush()
        return self

    def shell(self, command: str, output: str = "(no output)", exit_code: int = 0, thought: str = "") -> "Log":
        ending = f"\n[exit code: {exit_code}]" if exit_code else ""
        return self.call("bash", {"command": command}, output + ending, {"cwd": self.cwd}, thought)

    def read(self, name: str, thought: str = "", offset: int = 1, limit: int = 2000) -> "Log":
        """This and the next two act on the real file, as DSH's tools would."""
        path = Path(self.cwd, name)
        rows = lines_of(comparable(path.read_bytes().decode()))
        shown = list(enumerate(rows, 1))[offset - 1 : offset - 1 + limit]
        body = "\n".join(f"{number}: {row}" for number, row in shown)
        lines = [{"number": number, "text": row} for number, row in shown]
        meta = {"path": str(path), "offset": offset, "lines": lines, "totalLines": len(rows)}
        return self.call("read", {"file_path": name}, _file_result(path, body), meta, thought)

    def write(self, name: str, content: str, thought: str = "") -> "Log":
        path = Path(self.cwd, name)
        operation, verb = ("update", "Updated") if path.exists() else ("create", "Created")
        diffs = logged_hunks(path, path.read_bytes().decode(), content) if path.exists() else []
        meta = {"operation": operation, "path": str(path), "diffs": diffs}
        self.call("write", {"file_path": name, "content": content}, _file_result(path, f"{verb} file"), meta, thought)
        return self.put(name, content)

    def edit(self, name: str, old: str, new: str, thought: str = "", everywhere: bool = False) -> "Log":
        path = Path(self.cwd, name)
        before = path.read_bytes().decode()
        after = comparable(before).replace(old, new)
        arguments = {"file_path": name, "old_string": old, "new_string": new} | (
            {"replace_all": True} if everywhere else {}
        )
        meta = {"path": str(path), "diffs": logged_hunks(path, before, after)}
        self.call("edit", arguments, f"The file {path} has been updated successfully.", meta, thought)
        return self.put(name, with_endings(after, is_crlf(before)))

    def put(self, name: str, content: str) -> "Log":
        """Write a file at the time of the last tool result, leaving no record, as a shell command does."""
        path = Path(self.cwd, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
        moment = (self.time - 2 * self.pace) / 1000
        os.utime(path, (moment, moment))
        return self

    def subagent(self, session_id: str, label: str) -> "Log":
        """Start a child, and return its log."""
        self.call("subagent", {"description": label, "prompt": label}, f"started subagent {session_id}")
        entry = {"version": 0, "childId": session_id, "childCreatedAt": self.time, "mode": "continuable"}
        self.add("subagent/catalog", entry | {"label": label})
        child = Log(session_id, self.cwd, self.time, parentSession=self.id, origin="subagent", delegationDepth=1)
        child.add("subagent/descriptor", {"version": 3, "mode": "continuable", "provider": "spawn", "label": label})
        return child

    def fork(self, session_id: str) -> "Log":
        self.flush()
        fork = Log(session_id, self.cwd, self.time + self.pace, parentSession=self.id, isSeeded=True)
        fork.pending, fork.seq, fork.turn = self.lines[1:], self.seq, self.turn
        fork.add("session/end-seed", {"inherited": True})
        return fork

    def save(self, home: Home, name: str = "session.v4.jsonl.zstd") -> Path:
        self.flush()
        path = home.sessions / slug(self.cwd) / escape(self.id) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.frames if is_compressed(name) else self.lines))
        return path

    def _at(self) -> Json:
        return {"turn": self.turn, "step": self.step}

    def _next_step(self) -> None:
        self.step += 1
        self.add("step/start", self._at())

    def _assistant(self, content: list[Json]) -> None:
        self.flush()
        source = {"kind": "model", "provider": self.provider, "model": self.model}
        message = {"role": "assistant", "content": content, "source": source, "id": f"a{self.seq}"}
        usage = self.usage | {"totalTokens": sum(self.usage.values())}
        stream = [self._chunks(index, block) for index, block in enumerate(content)]
        data = self._at() | {"message": message, "usage": usage, "stream": stream}
        self.add("assistant/message", data, surfaceOp="append")
        if self.context_grows:
            self.usage = self.usage | {"cacheReadTokens": usage["totalTokens"]}

    def _chunks(self, index: int, block: Json) -> Json:
        text = block.get("text") or block.get("arguments", "")
        pieces = [text[start : start + 8] for start in range(0, len(text), 8)]
        row = {"type": f"{block['type']}-chunks", "time0": self.time, "index": index, "dt": [9] * (len(pieces) - 1)}
        if block["type"] == "tool-call":
            return row | {"id": block["id"], "name": block["name"], "args": pieces}
        return row | {"texts": pieces}


def _file_result(path: Path, body: str) -> str:
    return f"<path>{path}</path>\n<type>file</type>\n<content>\n{body}\n</content>"


def logged_hunks(path: Path | str, before: str, after: str) -> list[Json]:
    """A result's `meta.diffs`."""
    diffs = []
    for hunk in hunks(compare(*(with_end_marked(comparable(text)) for text in (before, after)))):
        old, new = ([row.text.removesuffix(UNENDED) for row in hunk if row.sign != sign] for sign in (ADDED, REMOVED))
        diffs.append({"path": str(path), "oldText": "\n".join(old) if old else None, "newText": "\n".join(new)})
    return diffs
