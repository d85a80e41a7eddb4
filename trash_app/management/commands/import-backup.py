from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.paths import path_from_here
from sessions_app.homes import home_named
from sessions_app.lib.figures import size
from trash_app.backup.imports import import_path
from trash_app.backup.payloads import import_reply
from trash_app.backup.terminal import ImportCommand, typed_map
from trash_app.trash.plans.plan import Plan


class Command(ImportCommand):
    help = "Verify a backup, then add the sessions that the home lacks, and update or heal those that are behind."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE")
        super().add_arguments(parser)

    def handle(self, file: str, maps: list[str], keep_both: bool, **options: Any) -> None:
        path, folders = Path(path_from_here(file)), typed_map(maps)
        act = partial(
            import_path,
            local_actor(),
            home_named(options["home"]),
            path,
            folders=folders,
            keep_both=keep_both,
            allow_secrets=options["allow_secrets"],
        )
        self.run_verb(act, options, import_reply)

    def show(self, plan: Plan[Any]) -> None:
        super().show(plan)
        if not plan.result:
            self.stdout.write(gettext("The backup is intact. It would add %(size)s.") % {"size": size(plan.size)})
