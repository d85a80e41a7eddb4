import os
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.filters import SessionFilter
from sessions_app.catalog.lookup import find_session
from sessions_app.catalog.workspaces import workspace_named
from sessions_app.dsh.home.layout import expand
from sessions_app.homes import has_several_homes, home_named, within, within_named
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.commands import add_home_option
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import printable
from trash_app.backup.writer import backup_to_path, default_name


class Command(Base):
    help = "Write sessions with their subagents, attachments, tags and notes to one unmasked ZIP, and print its path."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="default: every session")
        parser.add_argument("--workspace", default="", help="only this workspace, by folder or id")
        parser.add_argument("--tag", default="", help="only sessions with this tag")
        add_home_option(parser)
        parser.add_argument("-o", "--output", metavar="FILE", default=".", help="a new file, or a folder to put one in")

    def handle(self, ids: list[str], workspace: str, tag: str, output: str, **options: Any) -> None:
        if ids and (workspace or tag):
            raise Refusal(gettext_noop("Give either ids or filters, not both."))
        target = expand(output)
        if target.is_dir() or output.endswith(("/", os.sep)):
            target /= default_name()
        sync_in_terminal()
        with within_named(options["home"]) if ids else within(home_named(options["home"])):
            matching = SessionFilter({"workspace": workspace_named(workspace), "tag": tag, "all": True}).sessions()
            sessions = list(map(find_session, ids) if ids else matching)
        written = backup_to_path(local_actor(), sessions, target)
        for warning in written.warnings:
            self.tell(warning)
        figures = {"count": written.sessions, "size": size(target.stat().st_size)}
        self.tell(gettext("Sessions backed up: %(count)s (%(size)s). The file is not masked.") % figures)
        if has_several_homes() and not ids:
            self.tell(gettext("In the home %(name)s only.") % {"name": home_named(options["home"]).name})
        self.stdout.write(printable(str(target)))
