import threading
import traceback
from functools import partial
from typing import Any

from django.core.management.base import CommandParser

from dshadmin.failures import explain
from sessions_app.homes import home_named
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.commands import add_home_option
from sessions_app.interface.progress import describe, sync_in_terminal
from sessions_app.mirror.sync import SyncReport, sync


class Command(Base):
    help = "Mirror each home's sessions, files, trash and audit rows into the database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--full", action="store_true", help="read every log again")
        parser.add_argument("--watch", action="store_true", help="keep syncing as the disk changes")
        add_home_option(parser, "only this one, however slow it is")
        parser.add_argument("--json", action="store_true", help="print the counts as JSON")

    def handle(self, full: bool, watch: bool, json: bool, **options: Any) -> None:
        def report(result: SyncReport) -> None:
            if json:
                self.write_json(vars(result) | {"warnings": list(map(str, result.warnings))}, indent=None)
            else:
                self.stdout.write(describe(result))
            self.stdout.flush()

        only = home_named(options["home"]) if options["home"] else None
        report(sync_in_terminal(partial(sync, full=full, waits=bool(only)), only=only))
        if watch:
            from sessions_app.meaning import background
            from sessions_app.mirror.watch import follow_all

            background.keep_up()
            follow_all(
                threading.Event(),
                on_sync=lambda home, result: report(result) if result.read or result.removed else None,
                on_error=lambda error: self.tell(explain(error) or traceback.format_exc()),
            )
