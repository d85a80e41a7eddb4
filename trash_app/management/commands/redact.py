import getpass
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.refusals import Refusal
from trash_app.mending.redact.actions import Redaction, redact
from trash_app.mending.redact.payloads import redaction_reply
from trash_app.mending.redact.target import Wanted
from trash_app.mending.terminal import MendingCommand


class Command(MendingCommand):
    help = (
        "Remove a leaked secret from sessions. It is read from a hidden prompt or standard input, never from an "
        "argument. Prints the plan, and acts only with --confirm."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="with its subagents and forks; default: all sessions")
        parser.add_argument("--detected", action="store_true", help="every credential that is recognised, instead")
        parser.add_argument("--everywhere", action="store_true", help="what is detected in ID goes from all sessions")
        parser.add_argument("--purge", action="store_true", help="also erase every copy in the trash; no undo")
        super().add_arguments(parser)

    def handle(
        self, ids: list[str], detected: bool, purge: bool, confirm: str | None, json: bool, **options: Any
    ) -> None:
        wanted = Wanted("" if detected else _read_secret(), detected, ids, options["everywhere"])
        first_sync_in_terminal()
        plan = redact(local_actor(), settings.DSH_HOME, wanted, confirm, purge)
        try:
            self.report(plan, json, redaction_reply(plan))
        finally:
            if not plan.items:
                self.tell(gettext("It was not found in these sessions."))
                if "?" in wanted.text:
                    self.tell(gettext("Windows PowerShell pipes non-English letters as “?”. Type it at the prompt."))
            for remnant in plan.remnants:
                self.tell(f"{remnant.sentence} {remnant.id}".rstrip())
            for sentence in plan.advice:
                self.tell(sentence)
        self._tell_about_purging(plan, purge)

    def _tell_about_purging(self, plan: Redaction, purge: bool) -> None:
        if plan.is_purged:
            self.tell(gettext("Its copies in the trash are deleted permanently."))
        elif plan.result and plan.copies_in_trash:
            sentence = gettext("To erase every copy in the trash: dshadmin trash purge %(ids)s")
            self.tell(sentence % {"ids": " ".join(plan.copies_in_trash)})
        elif not plan.result and (plan.going or plan.earlier_copies) and not (purge and plan.going):
            sentence = gettext('To erase every copy in the trash too, with no undo: --purge --confirm "%(text)s"')
            self.tell(sentence % {"text": plan.confirm_with_purge})


def _read_secret() -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(gettext("The secret (not shown): "))
        return sys.stdin.buffer.read().decode()
    except EOFError:
        return ""
    except UnicodeDecodeError:
        raise Refusal(gettext_noop("The secret must be UTF-8 text.")) from None
