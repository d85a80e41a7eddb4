from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import completed
from sessions_app.catalog.paths import path_from_here
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import has_several_homes, home_named, within, within_named
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from trash_app.backup.imports import Import
from trash_app.backup.payloads import import_reply
from trash_app.backup.terminal import ImportCommand, typed_map
from trash_app.keep.actions import update_all
from trash_app.keep.api import lost_reply
from trash_app.keep.lost import forget, lost_sessions, recover, recovered
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan


class Command(ImportCommand):
    help = "Bring back sessions that something else has deleted or damaged, from the keep."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="with their subagents; all if none is named")
        ways = parser.add_mutually_exclusive_group()
        ways.add_argument("--list", dest="lists", action="store_true", help="only list the lost sessions")
        ways.add_argument("--forget", dest="forgets", action="store_true", help="erase their last copies instead")
        ways.add_argument("--from", dest="origin", metavar="DIR", help="take all that a further keep holds")
        super().add_arguments(parser)

    def handle(
        self, ids: list[str], lists: bool, forgets: bool, origin: str | None, maps: list[str], **options: Any
    ) -> None:
        acts = ids or options["yes"] or options["confirm"] is not None
        if (lists and acts) or (maps and (lists or forgets)):
            raise Refusal(gettext_noop("--list stands alone, and --map goes only with a recovery."))
        actor, home = local_actor(), home_named(options["home"])
        self._elsewhere: list[str] = []
        if not lists and origin is None and not options["home"] and has_several_homes():
            home = self._home_of(ids) or home
        if lists:
            self._list(options["home"], options["json"])
        elif forgets:
            self.run_verb(partial(forget, actor, home, ids or None), options)
        else:
            folder = None if origin is None else Path(path_from_here(origin))
            if folder and not ids:
                sentence = gettext("The keep also holds another home. To recover it, give --from %(path)s")
                self._elsewhere = [sentence % {"path": each.parent} for each in sorted(folder.glob("homes/*/sessions"))]
            wishes = {"folders": typed_map(maps), "origin": folder, "allow_secrets": options["allow_secrets"]}
            act = partial(recover, actor, home, ids or None, **wishes)
            self.run_verb(act, options, import_reply)

    def _home_of(self, ids: list[str]) -> Home | None:
        """That of the lost sessions that are named. With none named, note the other homes that have lost some."""
        update_all()
        with within(None):
            lost = lost_sessions(local_actor())
        if not ids:
            sentence = gettext("Sessions are also lost in the home %(name)s. To reach them, give --home %(name)s")
            names = sorted({each.home.name for each in lost if each.home.key != Home.FIRST})
            self._elsewhere = [sentence % {"name": name} for name in names]
            return None
        session_id = completed(ids[0], {each.session.session_id for each in lost})
        homes = (each.home for each in lost if each.session.session_id == session_id)
        return min(homes, key=lambda home: home.key, default=None)

    def _list(self, home_name: str, json: bool) -> None:
        update_all()
        if json:
            self.write_json(lost_reply(local_actor(), home_name))
            return
        with within_named(home_name):
            sessions = lost_sessions(local_actor())
        causes = {"gone": gettext("Its log is gone"), "damaged": gettext("Its log was damaged")}
        for lost in sessions:
            noticed = f"{timezone.localtime(lost.noticed_at):%Y-%m-%d %H:%M}"
            self.stdout.write(
                "\t".join(map(one_line, [lost.session.session_id, noticed, causes[lost.cause], lost.session]))
            )
        if not sessions:
            self.tell(gettext("No session is lost."))

    def show(self, plan: Plan[Any]) -> None:
        VerbCommand.show(self, plan)
        for warning in [*(plan.warnings if isinstance(plan, Import) else ()), *self._elsewhere]:
            self.stdout.write(f"! {one_line(warning)}")
        if not plan.items and not self._elsewhere:
            self.stdout.write(gettext("No session is lost."))
        elif plan.result and isinstance(plan, Import):
            self.stdout.write(recovered(plan))
