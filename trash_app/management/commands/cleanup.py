from dataclasses import fields
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import require_sessions
from sessions_app.homes import home_named
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.refusals import Refusal
from trash_app.cleanup.leftovers import sweep_leftovers
from trash_app.cleanup.replies import cleanup_reply, leftovers_reply
from trash_app.cleanup.rules import CleanupRules, clean_up
from trash_app.trash.payloads import emptied
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.purges import empty_trash
from trash_app.trash.terminal import add_purge_options


class Command(VerbCommand):
    help = "Trash sessions by rule, or leftovers, or empty old trash. It shows the plan first."

    def add_arguments(self, parser: CommandParser) -> None:
        rules = parser.add_argument_group(
            "rules", "A session must meet all, except that one of the last three will do."
        )
        rules.add_argument("--older-than", metavar="AGE", default="", help="idle for longer than, such as 30d or 6mo")
        rules.add_argument("--larger-than", metavar="SIZE", default="", help="such as 10MB, subagents included")
        rules.add_argument("--workspace", default="", help="by path, name or id")
        rules.add_argument("--archived", action="store_true", help="archived in DSH")
        rules.add_argument("--blank", action="store_true", help="never prompted")
        rules.add_argument("--empty-forks", action="store_true", help="forks with nothing of their own")
        rules.add_argument("--orphans", action="store_true", help="subagents whose parent is gone")
        parser.add_argument("--keep", metavar="ID", action="append", default=[], help="leave this one; can be repeated")
        parser.add_argument("--leftovers", action="store_true", help="instead, trash files that no session needs")
        parser.add_argument("--empty-trash", metavar="AGE", help="instead, erase what has been in the trash this long")
        add_purge_options(parser, "with --empty-trash")
        super().add_arguments(parser)

    def handle(self, **options: Any) -> None:
        rules = CleanupRules(**{field.name: options[field.name] for field in fields(CleanupRules)})
        age = options["empty_trash"]
        if (rules or options["keep"]) and age is not None:
            raise Refusal(gettext_noop("Emptying the trash is a separate step. Give --empty-trash alone."))
        if options["leftovers"] and (rules or options["keep"] or age is not None):
            raise Refusal(gettext_noop("Leftovers are a separate step. Give --leftovers alone."))
        first_sync_in_terminal()
        home = home_named(options["home"])
        if age is not None:
            extras = {name: options[name] for name in ("include_attachments", "include_copies")}
            self.run_verb(partial(empty_trash, local_actor(), home, age, **extras), options, emptied)
        elif options["leftovers"]:
            self.run_verb(partial(sweep_leftovers, local_actor(), home), options, leftovers_reply)
        else:
            keep = [session.session_id for session in require_sessions(options["keep"])]
            self.run_verb(partial(clean_up, local_actor(), home, rules, keep), options, cleanup_reply)
