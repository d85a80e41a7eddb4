"""The rules for what DSH notes beside the conversation: requests, retries, titles, commands and its queue."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from sessions_app.dsh.fold.reader import current_log, raw_events
from sessions_app.dsh.home.layout import escape
from sessions_app.dsh.home.paths import is_local

from .flaws import Flaw
from .formats import QUEUE, TITLE_REQUEST, data_shapes
from .ledger import Ledger, Row
from .shapes import COUNT, OBJECT, TEXT, Json, fits, having, is_count, one_of, part, without
from .surface import Surface
from .turns import Turns

_TITLE_PLUGIN = "dsh-session-title-llm"
_DESCRIPTION = having({"version": one_of(2, 3), "mode": one_of("continuable", "one-shot"), "label?": TEXT})
_DESCRIPTOR = having({"type": one_of("subagent/descriptor"), "time": COUNT, "data": _DESCRIPTION})
_DEFINED_TOOL = having({"name": TEXT, "description": TEXT, "parameters": OBJECT})


class Bookkeeping:
    def __init__(self, ledger: Ledger, turns: Turns, surface: Surface, header: Json, sessions: Path | None) -> None:
        self._ledger, self._turns, self._surface, self._header = ledger, turns, surface, header
        self._sessions = sessions
        self.is_inherited = False  # the events so far are a copy of another session's
        self.preset = self._renamed(header.get("agentPreset"))
        self._requests: dict[int, frozenset[str]] = {}  # each with the tools that a message may add
        self._provider: object = None
        self._system_prompt: object = ""
        self._retries: list[Json] = []  # of the current step
        self._retry_ids: set[str] = set()
        self._started_retries: list[Json] = []
        self._commands: set[str] = set()
        self._command_seqs: set[int] = set()
        self._children: set[str] = set()

    def take_request(self, row: Row) -> None:
        self._turns.enter_turn()
        if row.type == "request/context":
            self._ledger.keep(row)
            return
        header = row.data["header"]
        if header.get("system", "") != self._system_prompt:
            # The conversion of formats 0 to 2 makes a message of it, and that needs a step.
            self._system_prompt = header.get("system", "")
            self._turns.enter_step()
        self._provider = header["config"]["provider"]
        self._requests[self._ledger.keep(row)] = _defined_tools(header)

    def take_tool_change(self, row: Row) -> None:
        """A message that adds tools points to the request that defines them."""
        data, ledger, content = row.data, self._ledger, row.message["content"]
        written = request = ledger.new_seq(data.get("headerSeq"))
        if request not in self._requests:
            request = next(reversed(self._requests), None)
        defined = frozenset() if request is None else self._requests[request]
        kept = [block for block in content if block["type"] != "tool-addition" or block["toolName"] in defined]
        ledger.note(Flaw.BAD_CONTENT, row.put(row.message, "content", kept))
        if any(block["type"] == "tool-addition" for block in kept):
            ledger.note(Flaw.REFERENCE, request != written)
            row.put(data, "headerSeq", request)
        else:
            ledger.note(Flaw.REFERENCE, row.remove(data, "headerSeq"))
        self._turns.place(row)
        self._surface.prepare()
        self._surface.place(row)

    def take_retry(self, row: Row) -> None:
        data, turns = row.data, self._turns
        if not turns.turn:
            self._ledger.drop(row, Flaw.UNPAIRED)
            return
        turns.number(row)
        self._retries = [retry for retry in self._retries if retry | turns.here == retry]
        if row.type == "llm/retry":
            chain = [retry for retry in self._retries if retry.get("policyKey") == data.get("policyKey")]
            is_sound = data.get("provider") == self._provider and data.get("retry") == len(chain) + 1
            is_sound &= all(retry.get("retryId") == data.get("retryId") for retry in chain)
            # The very first releases gave a chain of retries no id.
            is_sound &= bool(chain) or "retryId" not in data or str(data["retryId"]) not in self._retry_ids
            if is_sound:
                self._retries.append(data)
                self._retry_ids.add(str(data.get("retryId")))
        else:
            attempt = {key: data.get(key) for key in ("retryId", "retry")}
            is_sound = attempt not in self._started_retries and any(retry | attempt == retry for retry in self._retries)
            self._started_retries += [attempt] if is_sound else []
        self._keep_if(is_sound, row)

    def take_title(self, row: Row) -> None:
        """A person's title cites nothing. Any other cites the prompts that it was made from."""
        data, ledger, prompts = row.data, self._ledger, self._surface.prompts
        written = data["messageSeqs"] if isinstance(data.get("messageSeqs"), list) else [None]
        cited = list(dict.fromkeys(seq for seq in map(ledger.new_seq, written) if seq in prompts))
        is_by_person = row.type == "session/title" and part(data, "source").get("kind") == "user"
        ledger.note(Flaw.REFERENCE, len(cited) != len(written) or bool(cited) == is_by_person)
        if row.type == TITLE_REQUEST and not (len(cited) == max(len(written), 1) and _asks_for_title(data)):
            ledger.drop(row, Flaw.REFERENCE)
            return
        cited = [] if is_by_person else cited or list(prompts)[:1]
        if row.type == "session/title" and not is_by_person and not (cited and part(data, "source")):
            ledger.note(Flaw.BAD_FIELD, row.put(data, "source", {"kind": "user"}) and bool(cited))
            cited = []
        row.put(data, "messageSeqs", cited)
        ledger.keep(row)

    def run_command(self, row: Row) -> None:
        self._command_seqs.add(self._ledger.next_seq)
        self._keep_if(row.data["commandId"] not in self._commands, row)
        self._commands.add(row.data["commandId"])

    def finish_command(self, row: Row) -> None:
        data = row.data
        if "sourceEventSeq" in data:
            source = self._ledger.new_seq(data["sourceEventSeq"])
            if source is not None and source not in self._command_seqs and data.get("kind") == "success":
                row.put(data, "sourceEventSeq", source)
            else:
                self._ledger.note(Flaw.REFERENCE, row.remove(data, "sourceEventSeq"))
        self._command_seqs.add(self._ledger.next_seq)
        self._keep_if(data["commandId"] in self._commands, row)

    def select_preset(self, row: Row) -> None:
        self.preset = self._renamed(row.data["agentPreset"])
        self._ledger.keep(row)

    def _renamed(self, preset: str | None) -> str:
        """Only the conversion from format 2 knows the old name."""
        return "ptc" if preset == "code" and self._ledger.version < 3 else preset or ""

    def take_delivery(self, row: Row) -> None:
        """DSH's mark of how much of the log it has sent to the provider. Those of another format do not count."""
        data = row.data
        if (version := data.get("sessionFormatVersion", 0)) != self._ledger.version:
            # A conversion refuses a mark that claims the format which it is about to write.
            self._keep_if(is_count(version) and not self._ledger.version < version <= 4, row)
            return
        through = data.get("throughSeq")
        is_copied = self.is_inherited and "parentSession" in self._header
        is_sound = (
            is_count(through) and through < row.seq and (is_copied or data.get("sessionId") == self._header["id"])
        )
        if is_sound and row.seq != self._ledger.next_seq:
            row.put(data, "throughSeq", self._ledger.new_seq(through) or 0)
        self._keep_if(is_sound and self._ledger.next_seq > 0, row)

    def take_child(self, row: Row) -> None:
        if self._ledger.version == 3 and self._sessions and not self.is_inherited:
            # The conversion compares the entry with what the subagent's own log says.
            own = _entry_of_child(self._sessions, self._header["id"], row.data["childId"])
            entry = without(row.data, "label") | own if "mode" in own else row.data | own
            if fits(data_shapes(3)[row.type], entry):
                self._ledger.note(Flaw.BAD_FIELD, row.put(row.event, "data", entry))
        self._keep_if(self.is_inherited or row.data["childId"] not in self._children, row)
        if not self.is_inherited:
            self._children.add(row.data["childId"])

    def change_directory(self, row: Row) -> None:
        """Only the last change is checked by DSH."""
        if isinstance(cwd := row.data.get("cwd"), str) and is_local(cwd):
            self._ledger.doubts.pop(Flaw.FOREIGN_DIRECTORY, None)
            self._ledger.keep(row)
        else:
            self._ledger.doubts[Flaw.FOREIGN_DIRECTORY] = self._ledger.line_number
            self._ledger.drop(row, None)

    def _keep_if(self, is_sound: bool, row: Row) -> None:
        if is_sound:
            self._ledger.keep(row)
        else:
            self._ledger.drop(row, Flaw.UNPAIRED)


def _entry_of_child(sessions: Path, parent_id: str, child_id: str) -> Json:
    """As much of it as can be read."""
    entry: Json = {}
    folder = next(sessions.glob(f"*/{escape(child_id)}"), None) if child_id else None
    with suppress(OSError):
        log = current_log(str(folder)) if folder else None
        for _, event in raw_events(log.path) if log else ():
            if not entry:
                is_child = (event.get("parentSession"), event.get("origin")) == (parent_id, "subagent")
                if not is_child or not is_count(event.get("createdAt")):
                    break
                entry["childCreatedAt"] = event["createdAt"]
            elif fits(_DESCRIPTOR, event) and event["time"] >= entry["childCreatedAt"]:  # an earlier one is inherited
                return entry | {key: value for key, value in event["data"].items() if key in ("mode", "label")}
    return entry


def _defined_tools(header: Json) -> frozenset[str]:
    tools = header.get("tools", [])
    names = Counter(str(tool.get("name")) for tool in tools)
    return frozenset(tool["name"] for tool in tools if fits(_DEFINED_TOOL, tool) and names[tool["name"]] == 1)


def _asks_for_title(request: Json) -> bool:
    if len(request["messages"]) != 1:
        return False
    source, content = request["messages"][0]["source"], request["messages"][0]["content"]
    is_from_plugin = source.get("plugin" if source["kind"] == "plugin" else "kind") == _TITLE_PLUGIN
    return is_from_plugin and [block["type"] for block in content] == ["text"]


class Queue:
    """DSH rebuilds its input queue from the log. A prompt that is left in it runs again."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting: dict[str, list[Json]] = {"next-turn": [], "next-step": []}
        self._taken: list[Json] = []  # out of the queue, and not yet seen in the conversation
        self._doubtful: set[str] = set()  # the ids of those that DSH could not have delivered as they were

    def check_waiting(self) -> None:
        ids = {message["id"] for waiting in self._waiting.values() for message in waiting}
        self._ledger.note(Flaw.BAD_FIELD, not self._doubtful.isdisjoint(ids))

    def splice(self, row: Row) -> None:
        data, ledger = row.data, self._ledger
        waiting = self._waiting[data["target"]]
        start = min(data["start"], len(waiting)) if is_count(data.get("start")) else len(waiting)
        asked = data.get("removedCount", 0)
        count = min(asked, len(waiting) - start) if is_count(asked) else 0
        removed = waiting[start : start + count]
        del waiting[start : start + count]
        inserted: list[Json] = []
        for message in data["inserted"]:
            others = [*inserted, *self._waiting["next-turn"], *self._waiting["next-step"]]
            if all(other.get("id") != message.get("id") for other in others):
                inserted.append(message)
        if row.doubts:
            # To DSH, two that have no id are the same one twice.
            self.check_waiting()
            ledger.note(Flaw.BAD_FIELD, len(inserted) > 1)
            self._doubtful |= {message["id"] for message in inserted}
        waiting[start:start] = inserted
        if "outcome" not in data and not inserted:
            self._taken += removed
        is_counted = is_count(data.get("start")) and is_count(asked)
        if is_counted and (start, count, len(inserted)) == (data["start"], asked, len(data["inserted"])):
            ledger.keep(row)
        elif count or inserted:
            ledger.note(Flaw.QUEUE)
            row.put(row.event, "data", data | {"start": start, "removedCount": count, "inserted": inserted})
            ledger.keep(row)
        else:
            ledger.drop(row, Flaw.QUEUE)

    def note_delivered(self, message_id: object) -> None:
        self._taken = [message for message in self._taken if message.get("id") != message_id]
        # DSH opens a log that only does this wrong, so it is put right along with other flaws.
        if not self._ledger.flaws:
            return
        for target, waiting in self._waiting.items():
            ids = [message.get("id") for message in waiting]
            if message_id in ids:
                self._ledger.note(Flaw.QUEUE)
                del waiting[start := ids.index(message_id)]
                removal = {"target": target, "start": start, "removedCount": 1, "inserted": []}
                self._ledger.add(QUEUE, removal)

    def undelivered(self, or_next: bool) -> list[Json]:
        """What was taken and has not appeared; failing that, and `or_next`, what was to be taken next."""
        taken, self._taken = self._taken, []
        return taken or (self._waiting["next-turn"][:1] if or_next else [])
