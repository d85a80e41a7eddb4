from collections.abc import Mapping
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext

from sessions_app.access import local_actor
from sessions_app.catalog.lookup import completed, home_of, require_sessions, selection_of
from sessions_app.interface.progress import first_sync_in_terminal, sync_in_terminal
from sessions_app.lib.refusals import Refusal, gettext_noop
from trash_app.models import TrashEntry, TrashState
from trash_app.trash import payloads, purges, put
from trash_app.trash.lookup import entries_matching, home_of_entries, selection_of_entries, trash_states
from trash_app.trash.mirror import refresh_trash
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.plan import Plan
from trash_app.trash.plans.spanning import home_by_home
from trash_app.trash.restores import restore_entries
from trash_app.trash.terminal import add_purge_options, entry_table


class Command(VerbCommand):
    help = "List or empty the trash, or put, restore or purge."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", type=str.lower, choices=["list", "put", "restore", "purge", "empty"])
        parser.add_argument(
            "ids", nargs="*", metavar="ID", help="sessions to put, by id or folder; entries to restore or purge"
        )
        parser.add_argument("--include-files", action="store_true", help="put, restore: also the session’s files")
        parser.add_argument(
            "--file",
            action="append",
            dest="paths",
            metavar="PATH",
            help="put: move this file of the session, and not the session; absolute or relative to its workspace",
        )
        add_purge_options(parser, "purge, empty")
        parser.add_argument("--force", action="store_true", help="with --file: even if it is not deletable")
        super().add_arguments(parser)

    def takes_id_prefixes(self, options: dict[str, Any]) -> bool:
        """These ids can be those of entries, and a confirm string can name one. See `_whole_ids`."""
        return False

    def handle(self, action: str, ids: list[str], paths: list[str] | None, **options: Any) -> None:
        if action == "empty" and ids:
            raise Refusal(gettext_noop("`empty` takes the whole trash. Use `purge` for single entries."))
        if action not in ("list", "empty") and not ids:
            raise Refusal(gettext_noop("Name at least one id. `dshadmin list` and `dshadmin trash list` show them."))
        if paths and (action != "put" or len(ids) != 1 or options["include_files"]):
            raise Refusal(gettext_noop("--file goes with `put` and one session id, without --include-files."))
        self.action = action
        first_sync_in_terminal()
        if action not in ("list", "empty"):
            ids = self._whole_ids(ids, are_sessions=action == "put")
        if action == "list":
            sync_in_terminal()
            self._list(" ".join(ids), options["home"], options["json"])
        elif action == "put":
            self._put(ids, paths, options)
        elif action == "restore":
            extras = {"include_files": options["include_files"], "as_single": len(ids) == 1}
            selection = selection_of_entries(ids, options["home"])
            act = partial(home_by_home, restore_entries, local_actor(), selection, **extras)
            self.run_verb(act, options, partial(payloads.restored, ids))
        else:
            self._purge(ids, options)

    def _whole_ids(self, typed: list[str], are_sessions: bool) -> list[str]:
        """Several can be given by their beginnings. One alone is named by the confirm string, so it must be whole."""
        if are_sessions:
            ids = self.whole_session_ids(typed)
        else:
            refresh_trash()
            known = set(TrashEntry.objects.values_list("pk", flat=True))
            ids = [completed(each, known) for each in typed]
        if len(ids) == 1 and ids != typed:
            raise Refusal(gettext_noop("The confirmation names the id, so give all of it: %(id)s"), id=ids[0])
        return ids

    def _list(self, words: str, home_name: str, json: bool) -> None:
        entries = entries_matching({"q": words, "home": home_name})
        if not self.is_for_a_person(json):
            for entry in payloads.entry_payloads(entries):
                self.write_json(entry, indent=None)
        elif entries:
            self.write_lines(entry_table(entries))
        else:
            self.tell(gettext("Nothing in the trash matches") if words else gettext("The trash is empty"))
        for state in trash_states(home_name):
            self._tell_problems(state)

    def _tell_problems(self, state: TrashState) -> None:
        for number, problem in state.problem_list:
            self.tell(gettext("audit.jsonl, line %(number)s: %(problem)s") % {"number": number, "problem": problem})
        for stray in state.unaccounted:
            self.tell(gettext("No audit line accounts for %(path)s") % stray)

    def _put(self, ids: list[str], paths: list[str] | None, options: dict[str, Any]) -> None:
        actor = local_actor()
        if paths:
            act = partial(put.trash_files, actor, home_of(ids, options["home"]), ids[0], paths, force=options["force"])
            self.run_verb(act, options, payloads.files_trashed)
        else:
            require_sessions(ids if options["confirm"] is None and not options["yes"] else [])
            extras = {"include_files": options["include_files"], "as_batch": len(ids) > 1}
            trash = partial(home_by_home, put.trash_sessions, actor, selection_of(ids, options["home"]), **extras)
            self.run_verb(trash, options, payloads.session_trashed if len(ids) == 1 else payloads.sessions_trashed)

    def _purge(self, ids: list[str], options: dict[str, Any]) -> None:
        extras = {name: options[name] for name in ("include_attachments", "include_copies")}
        home = home_of_entries(ids, options["home"])
        if ids:
            purge = partial(purges.purge_entries, local_actor(), home, ids, as_single=len(ids) == 1, **extras)
            self.run_verb(purge, options, payloads.purged)
        else:
            self.run_verb(partial(purges.empty_trash, local_actor(), home, None, **extras), options, payloads.emptied)

    def prints_json(self, plan: Plan[Any], options: Mapping[str, Any]) -> bool:
        """Scripts read the outcome of `--confirm` without asking for JSON."""
        return bool(options["json"] or (plan.result and self.action != "empty"))

    def conclude(self, plan: Plan[Any]) -> None:
        """A preview succeeds even if it says that nothing can go."""
        if plan.result:
            super().conclude(plan)
