import sys
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from dshadmin.doctor.examination import doctor_reply, examine
from dshadmin.doctor.findings import SEVERITIES
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.text import one_line


class Command(Base):
    help = "Report damaged logs, layouts that stop DSH, leftovers and credentials. Exits 1 if any is an error."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the reply of GET /doctor")

    def handle(self, json: bool, **options: Any) -> None:
        sync_in_terminal()
        result = doctor_reply(examine())
        counts = dict.fromkeys(SEVERITIES, 0)
        for finding in result["findings"]:
            counts[finding["severity"]] += 1
            if not json:
                columns = (finding["severity"], finding["kind"], finding["sessionId"] or "-", finding["message"])
                self.stdout.write("\t".join(map(one_line, columns)))
        if json:
            self.write_json(result)
        self.tell(gettext("Errors: %(error)s. Warnings: %(warning)s. Remarks: %(info)s.") % counts)
        if counts["error"]:
            sys.exit(1)
