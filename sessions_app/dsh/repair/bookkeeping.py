"""The rules for what DSH notes beside the conversation: requests, retries, titles, commands and subagents."""

from sessions_app.dsh.home.paths import is_local

from .flaws import Flaw
from .ledger import Json, Ledger, Row, is_count, part
from .surface import Surface
from .turns import Turns


class Bookkeeping:
    def __init__(self, ledger: Ledger, turns: Turns, surface: Surface, header: Json) -> None:
        self._ledger, self._turns, self._surface, self._header = ledger, turns, surface, header
        self.is_inherited = False  # the events so far are a copy of another session's
        self._requests: set[int] = set()
        self._provider: object = None
        self._system_prompt: object = ""
        self._retries: list[Json] = []  # of the current step
        self._retry_ids: set[str] = set()
        self._started_retries: list[Json] = []
        self._commands: set[str] = set()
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
        self._requests.add(self._ledger.keep(row))

    def take_tool_change(self, row: Row) -> None:
        if "headerSeq" in row.data:
            if (request := self._ledger.new_seq(row.data["headerSeq"])) not in self._requests:
                self._ledger.drop(row, Flaw.REFERENCE)
                return
            row.put(row.data, "headerSeq", request)
        self._turns.place(row)
        self._surface.prepare()
        self._surface.append(row)

    def take_retry(self, row: Row) -> None:
        data, turns = row.data, self._turns
        if not turns.turn:
            self._ledger.drop(row, Flaw.UNPAIRED)
            return
        turns.number(row)
        self._retries = [retry for retry in self._retries if retry | turns.here == retry]
        if row.type == "llm/retry":
            chain = [retry for retry in self._retries if retry.get("policyKey") == data.get("policyKey")]
            fits = data.get("provider") == self._provider and data.get("retry") == len(chain) + 1
            fits &= all(retry.get("retryId") == data.get("retryId") for retry in chain)
            # The very first releases gave a chain of retries no id.
            fits &= bool(chain) or "retryId" not in data or str(data["retryId"]) not in self._retry_ids
            if fits:
                self._retries.append(data)
                self._retry_ids.add(str(data.get("retryId")))
        else:
            attempt = {key: data.get(key) for key in ("retryId", "retry")}
            fits = attempt not in self._started_retries and any(retry | attempt == retry for retry in self._retries)
            self._started_retries += [attempt] if fits else []
        self._keep_if(fits, row)

    def take_title(self, row: Row) -> None:
        """A person's title cites nothing. Any other cites the prompts that it was made from."""
        data, ledger, prompts = row.data, self._ledger, self._surface.prompts
        written = data["messageSeqs"] if isinstance(data.get("messageSeqs"), list) else [None]
        cited = list(dict.fromkeys(seq for seq in map(ledger.new_seq, written) if seq in prompts))
        is_by_person = row.type == "session/title" and part(data, "source").get("kind") == "user"
        ledger.note(Flaw.REFERENCE, len(cited) != len(written) or bool(cited) == is_by_person)
        if row.type == "session/title-llm-request" and len(cited) != max(len(written), 1):
            ledger.drop(row, Flaw.REFERENCE)
            return
        cited = [] if is_by_person else cited or list(prompts)[:1]
        if row.type == "session/title" and not is_by_person and not (cited and part(data, "source")):
            ledger.note(Flaw.BAD_FIELD, row.put(data, "source", {"kind": "user"}) and bool(cited))
            cited = []
        row.put(data, "messageSeqs", cited)
        ledger.keep(row)

    def run_command(self, row: Row) -> None:
        self._keep_if(row.data["commandId"] not in self._commands, row)
        self._commands.add(row.data["commandId"])

    def finish_command(self, row: Row) -> None:
        data = row.data
        if "sourceEventSeq" in data:
            source = self._ledger.new_seq(data["sourceEventSeq"])
            if source is not None and data.get("kind") == "success":
                row.put(data, "sourceEventSeq", source)
            else:
                self._ledger.note(Flaw.REFERENCE, row.remove(data, "sourceEventSeq"))
        self._keep_if(data["commandId"] in self._commands, row)

    def take_delivery(self, row: Row) -> None:
        """DSH's mark of how much of the log it has sent to the provider. Those of another format do not count."""
        data = row.data
        if (version := data.get("sessionFormatVersion", 0)) != self._ledger.version:
            self._keep_if(is_count(version), row)
            return
        through = data.get("throughSeq")
        is_copied = self.is_inherited and "parentSession" in self._header
        fits = is_count(through) and through < row.seq and (is_copied or data.get("sessionId") == self._header["id"])
        if fits and row.seq != self._ledger.next_seq:
            row.put(data, "throughSeq", self._ledger.new_seq(through) or 0)
        self._keep_if(fits and self._ledger.next_seq > 0, row)

    def take_child(self, row: Row) -> None:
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

    def _keep_if(self, fits: bool, row: Row) -> None:
        if fits:
            self._ledger.keep(row)
        else:
            self._ledger.drop(row, Flaw.UNPAIRED)


class Queue:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting: dict[str, list[Json]] = {"next-turn": [], "next-step": []}
        self._taken: list[Json] = []  # out of the queue, and not yet seen in the conversation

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
        waiting[start:start] = inserted
        if "outcome" not in data and not inserted:
            self._taken += removed
        if (start, count, len(inserted)) == (data.get("start"), asked, len(data["inserted"])):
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
                self._ledger.add("agent/inbox/spliced", removal)

    def undelivered(self, or_next: bool) -> list[Json]:
        """What was taken and has not appeared; failing that, and `or_next`, what was to be taken next."""
        taken, self._taken = self._taken, []
        return taken or (self._waiting["next-turn"][:1] if or_next else [])
