from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from dshadmin.overview.stats import stats_with_cost
from sessions_app.cost.forms import ReportForm
from sessions_app.cost.report import Report, cost_csv
from sessions_app.cost.terminal import cost_lines
from sessions_app.cost.waste import waste_in
from sessions_app.homes import within_named
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.commands import add_home_option
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.interface.tables import labelled
from sessions_app.lib.figures import size, thousands


class Command(Base):
    help = "Print what was spent, by day, workspace and model."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--after", default="", metavar="DATE", help="such as 2026-10-31, or an age such as 30d")
        parser.add_argument("--before", default="", metavar="DATE", help="a date includes that day")
        parser.add_argument("--currency", default="", help="USD or CNY; by default the chosen one, or the language's")
        add_home_option(parser, "default: all")
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="print the reply of GET /stats")
        formats.add_argument("--csv", action="store_true", help="print a row for each day, workspace and model")

    def handle(self, json: bool, csv: bool, **options: Any) -> None:
        sync_in_terminal()
        with within_named(options["home"]):
            self._print(ReportForm(options).report(), json, csv)

    def _print(self, report: Report, json: bool, csv: bool) -> None:
        if csv:
            # Windows puts the carriage returns back.
            self.stdout.write(cost_csv(report).replace("\r\n", "\n"), ending="")
            return
        stats = stats_with_cost(report)
        if json:
            self.write_json(stats)
            return
        figures = [
            (gettext("Sessions"), thousands(stats["primarySessions"])),
            (gettext("Tokens"), thousands(stats["totalTokens"])),
            (gettext("On disk now"), size(stats["totalBytes"])),
        ]
        spending = cost_lines(stats["cost"], waste_in(report, with_urls=False))
        self.stdout.write("\n".join([*labelled(figures), "", *spending]))
