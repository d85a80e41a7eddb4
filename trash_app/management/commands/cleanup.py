from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import require_sessions
from sessions_app.homes import home_named
from sessions_app.interface.progress import first_sync_in_terminal
from sessions_app.lib.figures import when
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import join_sentences, one_line
from trash_app.cleanup.daily import Choice, Saving, drop_daily, find_saved, save_again, save_daily
from trash_app.cleanup.daily_report import DailyReport, daily_reply, daily_reports
from trash_app.cleanup.replies import cleanup_reply, leftovers_reply
from trash_app.cleanup.rules import CleanupRules
from trash_app.trash.payloads import emptied
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Item, Plan
from trash_app.trash.plans.replies import plan_reply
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
        daily = parser.add_mutually_exclusive_group()
        daily.add_argument("--daily", metavar="NAME", help="save it, to run once a day while dshadmin serves")
        daily.add_argument("--saved", action="store_true", help="list what runs daily, with the last week’s runs")
        daily.add_argument("--drop", metavar="NAME", help="stop running this one daily")
        super().add_arguments(parser)

    def handle(self, **options: Any) -> None:
        rules = CleanupRules(**{field.name: options[field.name] for field in fields(CleanupRules)})
        age = options["empty_trash"]
        if (rules or options["keep"]) and age is not None:
            raise Refusal(gettext_noop("Emptying the trash is a separate step. Give --empty-trash alone."))
        if options["leftovers"] and (rules or options["keep"] or age is not None):
            raise Refusal(gettext_noop("Leftovers are a separate step. Give --leftovers alone."))
        first_sync_in_terminal()
        keep = tuple(session.session_id for session in require_sessions(options["keep"]))
        choice = Choice(
            rules, keep, options["leftovers"], age, options["include_attachments"], options["include_copies"]
        )
        if options["saved"] or options["drop"] is not None:
            if choice != Choice():
                raise Refusal(gettext_noop("Give --saved or --drop without any rule."))
            self._saved(options["drop"], options["json"])
            return
        actor, home, name = local_actor(), home_named(options["home"]), options["daily"]
        if name is None:
            self.run_verb(partial(choice.act, actor, home), options, partial(_reply, choice))
        elif choice == Choice() and find_saved(name):
            self.run_verb(partial(save_again, actor, name), options, _saving_reply)
        else:
            self.run_verb(partial(save_daily, actor, home, name, choice), options, _saving_reply)

    def describe(self, item: Item[Any], plan: Plan[Any]) -> Iterator[str]:
        yield from super().describe(item, plan)
        for taken in plan.today.going if isinstance(plan, Saving) else ():
            yield from super().describe(taken, plan)

    def _saved(self, dropped: str | None, json: bool) -> None:
        if dropped is not None:
            drop_daily(local_actor(), dropped)
        reports = daily_reports()
        if json:
            self.write_json({"saved": list(map(daily_reply, reports))})
        elif not reports:
            self.tell(gettext("No clean-up runs daily."))
        for report in () if json else reports:
            self.write_lines(_report_lines(report))


def _report_lines(report: DailyReport) -> Iterator[str]:
    yield "\t".join(map(one_line, [report.saved.name, report.home, report.saved.saver, report.summary]))
    if report.held:
        review = gettext("To review it, give --daily with its name alone.")
        yield "  ! " + one_line(join_sentences([gettext("It waits for an admin."), report.held, review]))
    for each in report.runs:
        yield f"  {when(each.run.at)}\t" + one_line(join_sentences(filter(None, [each.outcome, each.failure])))


def _reply(choice: Choice, plan: Any) -> Mapping[str, object]:
    if choice.erases:
        return emptied(plan)
    return leftovers_reply(plan) if choice.leftovers else cleanup_reply(plan)


def _saving_reply(plan: Saving) -> Mapping[str, object]:
    """The items and the count are those of the first run."""
    return {**_reply(plan.choice, plan.today), **plan_reply(plan), "count": plan.today.count, "name": plan.named}
