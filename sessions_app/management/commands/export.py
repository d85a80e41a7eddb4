import os
import shutil
import sys
from typing import Any

from django.core.management.base import CommandParser

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.home.layout import expand
from sessions_app.export.files import FORMATS, export_session, export_zip
from sessions_app.export.targets import require_harmless
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal


class Command(Base):
    help = "Export a session, or several as a ZIP. Credentials are masked unless --raw is given."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="+", metavar="ID", help="a session's id")
        parser.add_argument("--format", type=str.lower, choices=FORMATS, help="default: md, or the file's extension")
        parser.add_argument("--raw", action="store_true", help="leave credentials unmasked")
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")

    def handle(self, ids: list[str], format: str | None, raw: bool, output: str | None, **options: Any) -> None:
        target = expand(output) if output else None
        if target:
            require_harmless(target)
        extension = target.suffix[1:].lower() if target else ""
        chosen = format or (extension if extension in FORMATS else "md")
        sync_in_terminal()
        sessions = require_sessions(ids)
        if len(sessions) > 1 or extension == "zip":
            export = export_zip(local_actor(), sessions, chosen, raw)
        else:
            export = export_session(local_actor(), sessions[0], chosen, raw)
        with export.file as source:
            if target is None:
                shutil.copyfileobj(source, sys.stdout.buffer)
                return
            if raw and target.is_file():
                # The mode below only applies to a new file. This comes first, so that a refusal loses nothing.
                target.chmod(0o600)
            with open(target, "wb", opener=lambda path, flags: os.open(path, flags, 0o600 if raw else 0o666)) as file:
                shutil.copyfileobj(source, file)
