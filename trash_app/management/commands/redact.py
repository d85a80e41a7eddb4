import getpass
import sys
from functools import partial
from typing import Any, cast

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import home_of
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.mending.redact.actions import Redaction, redact
from trash_app.mending.redact.payloads import redaction_reply
from trash_app.mending.redact.target import Wanted
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan


class Command(VerbCommand):
    help = (
        "Remove a leaked secret from sessions. It is read from a hidden prompt or standard input, never from an "
        "argument. Prints the plan first."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="with its subagents and forks; default: all sessions")
        parser.add_argument("--detected", action="store_true", help="every credential that is recognised, instead")
        parser.add_argument(
            "--leave-out", action="append", default=[], metavar="VALUE_ID", help="a detected value that is to stay"
        )
        parser.add_argument("--everywhere", action="store_true", help="what is detected in ID goes from all sessions")
        parser.add_argument("--purge", action="store_true", help="also erase every copy in the trash; no undo")
        super().add_arguments(parser)

    def handle(self, ids: list[str], detected: bool, **options: Any) -> None:
        secret = "" if detected else _read_secret()
        self._may_be_garbled = "?" in secret
        wanted = Wanted(secret, detected, ids, options["everywhere"], options["leave_out"])
        first_sync_in_terminal()
        act = partial(redact, local_actor(), home_of(ids, options["home"]), wanted, purge=options["purge"])
        self.run_verb(act, options, redaction_reply)

    def show(self, plan: Plan[Any]) -> None:
        values = [] if plan.result else cast(Redaction, plan).values
        for value in values:
            label = gettext("Left out") if value.is_left_out else gettext("Recognised")
            self.stdout.write("\t".join(map(one_line, [label, value.id, value.hint, value.summary])))
        if values:
            self.stdout.write(gettext("To keep one of these values, add --leave-out and its id."))
        super().show(plan)

    def conclude(self, plan: Plan[Any]) -> None:
        redaction = cast(Redaction, plan)
        if not plan.items and not redaction.values:
            self.tell(gettext("It was not found in these sessions."))
            if self._may_be_garbled:
                self.tell(gettext("Windows PowerShell pipes non-English letters as “?”. Type it at the prompt."))
        for sentence in redaction.cautions:
            self.tell(sentence)
        if redaction.is_purged:
            self.tell(gettext("Its copies in the trash are deleted permanently."))
        elif plan.result and redaction.copies_in_trash:
            sentence = gettext("To erase every copy in the trash: dshadmin trash purge %(ids)s")
            self.tell(sentence % {"ids": " ".join(redaction.copies_in_trash)})
        super().conclude(plan)


def _read_secret() -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(gettext("The secret (not shown): "))
        return sys.stdin.buffer.read().decode()
    except EOFError:
        return ""
    except UnicodeDecodeError:
        raise Refusal(gettext_noop("The secret must be UTF-8 text.")) from None
