"""A home in which every action has something to do, and which can be put back after one."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import connections

from dshadmin.demo.log import Log
from dshadmin.stores.sqlite_files import PEOPLE_NAME

from .clients import Api
from .leftovers import put_record, store_image, store_upload
from .mirror import sync
from .samples import digests


class FurnishedHome:
    """`mark` ends every id, name and text in it. `more(log)` adds a turn to the main session and the trashed one."""

    def __init__(self, home, projects, mark="", id_mark="", more=lambda log: None):
        self.home, self.projects, self.mark = home, projects, mark
        self.workspace, self.elsewhere = projects / f"app{mark}", projects / f"elsewhere{mark}"
        self.elsewhere.mkdir(parents=True)
        names = ("main", "loose", "broken", "trashed", "spare", "ghost")
        self.session, self.loose, self.broken, self.trashed, spare, ghost = (name + id_mark for name in names)
        self.folder = str(self.workspace / "notes")
        self.created = str(self.workspace / "notes" / f"a{mark}.txt")
        self.overwritten, self.removed = str(self.workspace / f"b{mark}.txt"), str(self.workspace / "c.txt")
        self.backup = projects / "spare.zip"

        self._write_main(more)
        more(trashed := self._chat(self.trashed))
        broken = self._chat(self.broken)
        broken.seq -= 3
        for log in (trashed, broken.prompt(f"again{mark}").reply("Done."), self._chat(self.loose)):
            log.save(home)
        spare_log = self._chat(spare).save(home)
        self._register([self.session, self.broken, self.trashed, ghost])
        store_upload(home, b"unused", f"upload{mark}")
        put_record(home, ghost)
        sync()

        api = Api("admin")
        self.backup.write_bytes(api.send("POST", "backup", sessionIds=[spare]).getvalue())
        shutil.rmtree(spare_log.parent)
        api.post("sessions/delete", sessionId=self.trashed, confirm=f"DELETE SESSION {self.trashed}")
        (self.entry,) = (entry["id"] for entry in api.get("trash")["entries"])
        api.post("prices", provider=f"acme{mark}", model=f"large{mark}", currency="CNY", input=1, output=1)

    def _chat(self, session_id):
        return Log(session_id, self.workspace).prompt(f"hunter2222 mango{self.mark}").reply("Done.")

    def _write_main(self, more):
        log = Log(self.session, self.workspace, agentPreset=f"preset{self.mark}")
        log.put(self.overwritten, f"old{self.mark}\n").put(self.removed, f"lost{self.mark}\n")
        log.prompt(f"kiwi {self.mark}", store_image(self.home)[1]).title(f"Fruit{self.mark}")
        log.write(self.created, "one\n").read(self.overwritten).write(self.overwritten, f"new{self.mark}\n")
        log.read(self.removed).shell("rm c.txt")
        os.remove(self.removed)
        log.shell(f"make{self.mark}", f"no{self.mark}", 2).reply("Done.")
        more(log)
        log.save(self.home)

    def _register(self, members):
        """The broken session is in two workspaces."""
        title = f"App{self.mark}"
        workspaces = {
            f"here{self.mark}": {"path": str(self.workspace), "title": title, "sessionIds": members},
            "other": {"path": str(self.projects), "title": "Other", "sessionIds": [self.broken]},
        }
        registry = {
            "unit": {"name": "workspace", "version": 2},
            "global": {"initialized": True, "workspaceIds": list(workspaces)},
            "tables": {"workspaces": workspaces},
        }
        self.home.workspace_file.parent.mkdir(exist_ok=True)
        self.home.workspace_file.write_text(json.dumps(registry), "utf-8")

    def state(self):
        """The files, and what people have stored."""
        with closing(sqlite3.connect(settings.DATA_DIR / PEOPLE_NAME)) as people:
            # Django notes each model when a stock page first shows it.
            stored = [row for row in people.iterdump() if "django_content_type" not in row]
        return digests(self.home.root), digests(self.projects), stored

    def keep(self):
        """Remember how things are now, for `put_back`."""
        connections.close_all()
        for folder, copy in self._copies():
            shutil.copytree(folder, copy)

    def put_back(self):
        connections.close_all()
        for folder, copy in self._copies():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)

    def _copies(self):
        folders = (self.home.root, self.projects, settings.DATA_DIR)
        return [(folder, folder.with_name(f"{folder.name}-kept")) for folder in folders]
