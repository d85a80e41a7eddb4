from functools import partial
from typing import Any

from django.core.management.base import CommandParser

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import completed_session_ids
from sessions_app.homes import home_named
from sessions_app.interface.progress import sync_in_terminal
from trash_app.backup.bring import bring
from trash_app.backup.payloads import import_reply
from trash_app.backup.terminal import ImportCommand, typed_map


class Command(ImportCommand):
    help = "Copy sessions from another home into yours, or bring your copies up to date, so that DSH can continue them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="+", metavar="ID")
        parser.add_argument(
            "--from", dest="origin", metavar="NAME", help="the home to take them from, if several could"
        )
        super().add_arguments(parser)

    def handle(self, ids: list[str], origin: str | None, maps: list[str], keep_both: bool, **options: Any) -> None:
        sync_in_terminal()
        act = partial(
            bring,
            local_actor(),
            home_named(options["home"]),
            completed_session_ids(ids),
            origin=home_named(origin) if origin else None,
            folders=typed_map(maps),
            keep_both=keep_both,
            allow_secrets=options["allow_secrets"],
        )
        self.run_verb(act, options, import_reply)
