from collections.abc import Mapping
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import require_sessions
from sessions_app.catalog.prefixes import completed
from sessions_app.interface.progress import first_sync_in_terminal, sync_in_terminal
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal, gettext_noop
from sessions_app.lib.text import one_line
from trash_app.cleanup.terminal import CleanupCommand
from trash_app.models import TrashEntry, TrashState
from trash_app.trash import actions, payloads, purges, put
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.lookup import entries_matching, find_entry, with_obstacles
from trash_app.trash.mirror import refresh_trash
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan
from trash_app.trash.terminal import entry_table


class Command(CleanupCommand, VerbCommand):
    help = "List or empty the trash, or put, restore or purge. Prints the plan, and acts only with --confirm."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", type=str.lower, choices=["list", "put", "restore", "purge", "empty"])
        parser.add_argument(
            "ids", nargs="*", metavar="ID", help="sessions to put, by id or folder; entries to restore or purge"
        )
        parser.add_argument("--include-files", action="store_true", help="put: also move the deletable files")
        parser.add_argument(
            "--file",
            action="append",
            dest="paths",
            metavar="PATH",
            help="put: move this file of the session, and not the session; absolute or relative to its workspace",
        )
        self.add_attachments_option(parser, "purge, empty")
        parser.add_argument("--force", action="store_true", help="with --file: even if it is not deletable")
        super().add_arguments(parser)

    def takes_id_prefixes(self, options: dict[str, Any]) -> bool:
        """These ids can be those of entries, and a confirm string can name one. See `_whole_ids`."""
        return False

    def handle(self, action: str, ids: list[str], confirm: str | None, paths: list[str] | None, **options: Any) -> None:
        if action == "empty" and ids:
            raise Refusal(gettext_noop("`empty` takes the whole trash. Use `purge` for single entries."))
        if action not in ("list", "empty") and not ids:
            raise Refusal(gettext_noop("Name at least one id. `dshadmin list` and `dshadmin trash list` show them."))
        if paths and (action != "put" or len(ids) != 1 or options["include_files"]):
            raise Refusal(gettext_noop("--file goes with `put` and one session id, without --include-files."))
        self.home = settings.DSH_HOME
        first_sync_in_terminal()
        if action not in ("list", "empty"):
            ids = self._whole_ids(ids, are_sessions=action == "put")
        if action == "list":
            sync_in_terminal()
            self._list(" ".join(ids), options["json"])
        elif action == "empty":
            self.empty(None, confirm, None, options["json"], options["include_attachments"])
        elif action == "restore":
            self._restore(ids, confirm)
        elif action == "purge":
            self._purge(ids, confirm, options["include_attachments"])
        else:
            self._put(ids, paths, options | {"confirm": confirm})

    def _whole_ids(self, typed: list[str], are_sessions: bool) -> list[str]:
        """Several can be given by their beginnings. One alone is named by the confirm string, so it must be whole."""
        if are_sessions:
            ids = self.whole_session_ids(typed)
        else:
            refresh_trash(self.home)
            known = set(TrashEntry.objects.values_list("pk", flat=True))
            ids = [completed(each, known) for each in typed]
        if len(ids) == 1 and ids != typed:
            raise Refusal(gettext_noop("The confirmation names the id, so give all of it: %(id)s"), id=ids[0])
        return ids

    def _list(self, words: str, json: bool) -> None:
        entries = entries_matching({"q": words})
        if not self.is_for_a_person(json):
            for entry in payloads.entry_payloads(self.home, entries):
                self.write_json(entry, indent=None)
        elif entries:
            self.write_lines(entry_table(entries))
        else:
            self.tell(gettext("Nothing in the trash matches") if words else gettext("The trash is empty"))
        state = TrashState.load()
        for number, problem in state.problem_list:
            self.tell(gettext("audit.jsonl, line %(number)s: %(problem)s") % {"number": number, "problem": problem})
        for stray in state.unaccounted:
            self.tell(gettext("No audit line accounts for %(path)s") % stray)

    def _put(self, ids: list[str], paths: list[str] | None, options: dict[str, Any]) -> None:
        actor = local_actor()
        if paths:
            act = partial(put.trash_files, actor, self.home, ids[0], paths, force=options["force"])
            self.run_verb(act, options, payloads.files_trashed)
        else:
            require_sessions(ids if options["confirm"] is None and not options["yes"] else [])
            trash = partial(put.trash_sessions, actor, self.home, ids, include_files=options["include_files"])
            self.run_verb(trash, options, payloads.session_trashed if len(ids) == 1 else payloads.sessions_trashed)

    def prints_json(self, plan: Plan[Any], options: Mapping[str, Any]) -> bool:
        """Scripts read the outcome of `--confirm` without asking for JSON."""
        return bool(options["json"] or plan.result)

    def conclude(self, plan: Plan[Any]) -> None:
        """A preview succeeds even if it says that nothing can go."""
        if plan.result:
            super().conclude(plan)

    def _restore(self, ids: list[str], confirm: str | None) -> None:
        actor, single = local_actor(), len(ids) == 1
        if confirm is None:
            for entry, obstacle in with_obstacles(self.home, map(find_entry, ids)):
                self._row(gettext("refuse") if obstacle else gettext("restore"), entry.source, obstacle or entry)
            self.ask_to_confirm(Confirm.RESTORE_ENTRY.of(ids[0]) if single else Confirm.RESTORE_ENTRIES.of(len(ids)))
        else:
            result = (
                actions.restore_entry(actor, self.home, ids[0], confirm)
                if single
                else actions.restore_entries(actor, self.home, ids, confirm)
            )
            self._finish(payloads.restored(ids, result), result)

    def _purge(self, ids: list[str], confirm: str | None, include_attachments: bool) -> None:
        actor, single = local_actor(), len(ids) == 1
        if confirm is None:
            plan = purges.preview_purge(actor, self.home, ids)
            self.name_what_stays(plan, include_attachments)
            for reason in plan.reasons:
                self._row(gettext("refuse"), reason)
            for entry in plan.erasable:
                self._row(gettext("erase"), entry.destination, f"{entry}, {size(entry.size)}")
            self.ask_to_confirm(Confirm.PURGE_ENTRY.of(ids[0]) if single else Confirm.PURGE_ENTRIES.of(len(ids)))
        else:
            result = (
                purges.purge_entry(actor, self.home, ids[0], confirm, include_attachments)
                if single
                else purges.purge_entries(actor, self.home, ids, confirm, include_attachments)
            )
            self._finish(payloads.purged(result), result)

    def _row(self, fate: str, subject: object, note: object = "") -> None:
        self.stdout.write(f"{fate:<8} {one_line(subject)}" + (f"  ({one_line(note)})" if note else ""))

    def _finish(self, reply: object, result: MoveResult) -> None:
        self.write_json(reply)
        for refusal in result.refused.values():
            message = gettext_noop("Refused: %(count)s. The first: %(cause)s")
            raise Refusal(message, count=len(result.refused), cause=refusal.sentence(gettext))
