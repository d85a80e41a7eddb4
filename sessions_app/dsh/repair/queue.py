"""DSH's input queue, which it rebuilds from the log. A prompt that is left in it runs again."""

from .flaws import Flaw
from .ledger import Json, Ledger, Row, is_count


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
