from dataclasses import fields
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext, gettext_noop

from sessions_app.homes import has_several_homes
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.lib.figures import when
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line
from sessions_app.search import results
from sessions_app.search.excerpt import Budget, build_excerpt, selections_of
from sessions_app.search.modes import EXACT, FORGIVING, MODES
from sessions_app.search.scope import SOURCE_LABELS, Scope

_LISTS = {
    "session": ("ID", "only this session and its subagents"),
    "workspace": ("NAME", "only this workspace, by name, folder or id"),
    "home": ("NAME", "only this home"),
    "tag": ("TAG", "only sessions with this tag"),
    "exclude-session": ("ID", "not this session"),
    "exclude-workspace": ("NAME", "not this workspace"),
}


class Command(Base):
    help = 'Search every session. With few hits it looks wider; "a phrase", -word, word* and OR work inside quotes.'

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("query", nargs="+")
        parser.add_argument("--mode", type=str.lower, choices=MODES, help="default: forgiving, or exact with --json")
        for name, (metavar, text) in _LISTS.items():
            options: dict[str, Any] = {"dest": f"{name.replace('-', '_')}s", "action": "append", "default": []}
            parser.add_argument(f"--{name}", f"--{name}s", metavar=metavar, help=f"{text}; can be repeated", **options)
        parser.add_argument("--project-path", default="", metavar="PATH", help="only sessions in or under this folder")
        parser.add_argument("--after", metavar="DATE", help="2026-10-31, an ISO 8601 time, or an age such as 30d")
        parser.add_argument("--before", metavar="DATE")
        parser.add_argument("--source", action="append", default=[], type=str.lower, choices=SOURCE_LABELS)
        parser.add_argument("--limit", type=int, default=results.DEFAULT_LIMIT)
        parser.add_argument("--offset", type=int, default=0)
        output = parser.add_mutually_exclusive_group()
        output.add_argument("--json", action="store_true", help="print the API's reply")
        output.add_argument("--excerpt", action="store_true", help="print the hits as one bounded excerpt")

    def handle(self, query: list[str], limit: int, offset: int, json: bool, excerpt: bool, **options: Any) -> None:
        if min(limit, offset) < 0:
            raise Refusal(gettext_noop("%(name)s must be a whole number."), name="--limit" if limit < 0 else "--offset")
        sync_in_terminal()
        scope = Scope(**{field.name: options[field.name] for field in fields(Scope)})
        mode = MODES[options["mode"] or (EXACT if json else FORGIVING)]
        found = results.search(" ".join(query), scope, mode, limit, offset)
        reply = results.reply(found)
        if json:
            self.write_json(reply)
            return
        for remark in filter(None, [found.exclusion_remark, *found.remarks]):
            self.tell(remark)
        if found.is_widened:
            self.tell(gettext("For only exactly this, add: --mode exact"))
        if excerpt and found.hits:
            self.stdout.write(build_excerpt(selections_of([hit.id for hit in found.hits]), Budget())["text"])
            return
        for group in found.groups:
            session = group.session
            where = [session.session_id, session.cwd, *([session.home.name] if has_several_homes() else [])]
            self.stdout.write(f"{one_line(session)}  ({', '.join(map(one_line, where))})")
            for hit in group.hits:
                mark = f"({gettext('Withdrawn')}) " if hit.withdrawn else ""
                self.stdout.write(f"  {when(hit.time)}  {hit.source:9}  {mark}{one_line(hit.snippet.text)}")
        if reply["indexEnabled"]:
            self.tell(gettext("Hits shown: %(shown)s of %(total)s.") % {"shown": len(found.hits), "total": found.total})
        else:
            self.tell(gettext("The search index is off. Turn it on with: dshadmin index rebuild"))
