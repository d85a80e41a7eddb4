from typing import Any

from django.core.management.base import CommandParser

from sessions_app.access import local_actor
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import sync_in_terminal
from sessions_app.search import controls


class Command(Base):
    help = "Show or change the search index. Prints its status as JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = ["status", "rebuild", "delete", "exclude", "include", "meaning"]
        parser.add_argument("action", nargs="?", default="status", choices=actions)
        parser.add_argument("--session", metavar="ID", help="the session to exclude or include")
        parser.add_argument("--workspace", metavar="PATH", help="the workspace to exclude or include")
        meaning = parser.add_argument_group("meaning", "Turn on search by meaning: fetch a model and embed.")
        meaning.add_argument("--model", metavar="NAME_OR_FOLDER", default="", help="default: a multilingual one")
        meaning.add_argument("--hub", metavar="URL", default="", help="a mirror of the model hub")
        meaning.add_argument("--off", action="store_true", help="delete the model and the vectors instead")

    def handle(self, action: str, session: str | None, workspace: str | None, **options: Any) -> None:
        sync_in_terminal()
        if action == "meaning":
            self._set_meaning(options["model"], options["hub"], options["off"])
            return
        if action in ("exclude", "include"):
            controls.set_excluded(local_actor(), session, workspace, action == "exclude")
        elif action != "status":
            (controls.rebuild_index if action == "rebuild" else controls.delete_index)(local_actor())
        self.write_json(controls.index_status())

    def _set_meaning(self, model: str, hub: str, off: bool) -> None:
        from sessions_app.meaning.controls import embed_everything, meaning_status, turn_off

        if off:
            turn_off(local_actor())
        else:
            embed_everything(local_actor(), model, hub, self.tell)
        self.write_json(meaning_status())
