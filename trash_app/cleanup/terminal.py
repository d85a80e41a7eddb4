"""How `cleanup` prints its rows."""

from collections.abc import Sequence

from django.utils.translation import gettext

from sessions_app.lib.figures import size
from sessions_app.lib.text import one_line
from trash_app.trash.plans.commands import VerbCommand

from .payloads import Row, Summary


class CleanupCommand(VerbCommand):
    def report(self, reply: Summary, rows: Sequence[Row], action: str, json: bool) -> None:
        if json:
            self.write_json(reply)
            return
        states = {"planned": gettext("Planned"), "done": gettext("Done"), "skipped": gettext("Skipped")}
        for row in rows:
            columns = [states[row["status"]], row["sessionId"], size(row["size"]), row["title"], row["reason"]]
            self.stdout.write("\t".join(one_line(column) for column in columns if column))
        figures = {"action": action, "count": reply["count"], "size": size(reply["bytes"])}
        self.stdout.write(
            gettext("%(action)s: %(count)s (%(size)s). Skipped: %(skipped)s.")
            % (figures | {"skipped": len(rows) - reply["count"]})
        )
        if reply["dryRun"] and reply["count"]:
            self.ask_to_confirm(reply["confirm"])
