"""The base of every command that shows a plan and carries it out."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.homes import has_several_homes
from sessions_app.interface.commands import Command, add_home_option
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.trash.notices import remarks

from .plan import Consent, Item, Line, Offer, Plan
from .replies import sessions_reply

SomePlan = TypeVar("SomePlan", bound=Plan[Any])
_AGREEMENTS = {"y", "yes", "是"}
# Windows takes 8,191 characters in a command line.
_IDS_IN_A_COMMAND = 400


def how_to_take(offer: Offer) -> str:
    return gettext("%(option)s takes it.") % {"option": "--" + offer.name.replace("_", "-")}


class VerbCommand(Command):
    def add_arguments(self, parser: CommandParser) -> None:
        add_home_option(parser)
        parser.add_argument("--confirm", metavar="TEXT", help="act; the string that the plan ends with")
        parser.add_argument("--fingerprint", metavar="TEXT", help="from a --json plan; refuses if that has changed")
        parser.add_argument("--yes", action="store_true", help="act on the plan as it is now, without asking")
        parser.add_argument("--json", action="store_true", help="print the API's reply")

    def run_verb(
        self,
        act: Callable[[Consent], SomePlan],
        options: Mapping[str, Any],
        reply: Callable[[SomePlan], Mapping[str, object]] = sessions_reply,
    ) -> None:
        """Show the plan. Carry it out if the options say so, or if a person who is asked does."""
        if options["yes"] and options["confirm"] is not None:
            raise Refusal(gettext_noop("Give either --yes or --confirm."))
        plan = act(Consent(options["confirm"], options["fingerprint"], options["yes"]))
        if self.prints_json(plan, options):
            self.write_json(reply(plan))
        else:
            self.show(plan)
            if plan.can_go and self._is_agreed(plan):
                plan = act(Consent(plan.confirm, plan.fingerprint))
                self.show(plan)
        self.conclude(plan)

    def prints_json(self, plan: Plan[Any], options: Mapping[str, Any]) -> bool:
        return bool(options["json"])

    def show(self, plan: Plan[Any]) -> None:
        if plan.homes and has_several_homes():
            self.stdout.write(plan.where)
        for item in plan.items:
            self.write_lines(self.describe(item, plan))
        for offer in plan.offers:
            option = how_to_take(offer)
            for line in offer.lines or ():
                self._write_line(
                    gettext("Also") if offer.is_taken else gettext("Stays"), line, not offer.is_taken and option
                )
        for line in plan.stays:
            self._write_line(gettext("Stays"), line)
        for start in range(0, len(plan.entry_ids), _IDS_IN_A_COMMAND):
            ids = " ".join(plan.entry_ids[start : start + _IDS_IN_A_COMMAND])
            self.stdout.write(gettext("To undo: dshadmin trash restore %(id)s") % {"id": ids})

    def describe(self, item: Item[Any], plan: Plan[Any]) -> Iterator[str]:
        columns = [item.status_label, item.session_id or item.key, size(item.size) if item.size else "", item.title]
        yield "\t".join(map(one_line, dict.fromkeys(filter(None, columns))))
        sentences = [f"- {text}" for text in item.changes] + [f"! {text}" for text in item.warnings]
        for sentence in [f"! {item.reason}"] if item.refusal else sentences:
            yield f"  {one_line(sentence)}"

    def conclude(self, plan: Plan[Any]) -> None:
        """Remarks, and the refusal that fails the command."""
        for remark in remarks(plan.result) if plan.result else ():
            self.tell(remark)
        if failure := plan.failure:
            raise failure

    def _write_line(self, label: str, line: Line, *more: object) -> None:
        columns = [label, line.key, line.name, line.reason, *more]
        self.stdout.write("\t".join(map(one_line, dict.fromkeys(filter(None, columns)))))

    def _is_agreed(self, plan: Plan[Any]) -> bool:
        if not (plan.has_work and self.stdout.isatty() and sys.stdin and sys.stdin.isatty()):
            # An id is any text, and this line gets pasted into a shell.
            is_plain = re.fullmatch(r"[\w ./#:-]*", plan.confirm)
            quoted = f'"{plan.confirm}"' if is_plain else shlex.quote(plan.confirm)
            sentence = gettext("Nothing was done. To go ahead, add: --confirm %(text)s") % {"text": quoted}
            self.stdout.write(one_line(sentence))
            return False
        if plan.is_final:
            question = gettext("This cannot be undone. Type %(text)s to go ahead:") % {"text": plan.confirm}
            is_agreed = self._ask(question).casefold() == plan.confirm.strip().casefold()
        else:
            is_agreed = self._ask(gettext("Go ahead? [y/N]")).casefold() in _AGREEMENTS
        if not is_agreed:
            self.stdout.write(gettext("Nothing was done."))
        return is_agreed

    def _ask(self, question: str) -> str:
        self.stdout.write(one_line(question), ending=" ")
        self.stdout.flush()
        return sys.stdin.readline().strip()
