"""A well-formed request to every URL, with the least role that may send it. The tests of roles, hostile text, the
schema and load all work from these tables, and the first of them fails until a new URL has its line here."""

import re
from dataclasses import dataclass, field

from django.contrib.admin.utils import quote
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from dshadmin.models import ApiToken
from sessions_app.dsh.home.layout import escape
from sessions_app.models import Message, Price, Session, SessionFile, Workspace
from trash_app.models import AuditRow, TrashEntry

from .clients import account
from .surface import page_patterns

ROLES = ["viewer", "operator", "admin"]
PUBLIC_PAGES = {"favicon", "login-link", "set_language", "admin:login", "admin:logout"}


@dataclass
class Request:
    method: str
    name: str
    fields: dict
    changes: bool = False  # files, or what people have stored
    lacks: str = ""  # a part of the refusal, if it takes what a furnished home lacks, such as a running DSH
    arguments: dict = field(default_factory=dict)
    query: dict = field(default_factory=dict)
    preview: "Request | None" = None  # the page whose fingerprint it must send
    role: str = ""

    def __str__(self):
        return f"{self.method} {self.name}"

    def at(self, **arguments):
        self.arguments = arguments
        return self

    def asking(self, **query):
        self.query = query
        return self

    def after(self, preview):
        self.preview = preview
        return self

    def lacking(self, words):
        self.lacks = words
        return self

    def is_open_to(self, role):
        return ROLES.index(role) >= ROLES.index(self.role)

    @property
    def address(self):
        return reverse(self.name, kwargs=self.arguments)

    def visit(self, client):
        if self.method == "GET":
            return client.get(self.address, self.fields)
        form = {
            name: SimpleUploadedFile("a.zip", value) if isinstance(value, bytes) else value
            for name, value in self.fields.items()
        }
        if self.preview:
            form["fingerprint"] = re.findall(r'name="fingerprint" value="(.*?)"', self.preview.visit(client).text)
        return client.post(self.address, form, query_params=self.query)

    def call(self, api):
        return api.send(self.method, self.name, **self.fields)


def get(name, /, **fields):
    return Request("GET", name, fields)


def post(name, /, **fields):
    return Request("POST", name, fields)


def change(name, /, **fields):
    return Request("POST", name, fields, changes=True)


def _with_roles(*tables):
    for role, requests in zip(ROLES, tables, strict=True):
        for request in requests:
            request.role = role
    return [request for requests in tables for request in requests]


def api_requests(world):
    session, entry = world.session, world.entry
    one, many = {"sessionId": session}, {"sessionIds": [session]}
    viewer = [
        *map(get, ["sessions", "workspaces", "tags", "prices", "cost/waste", "index", "index/meaning"]),
        *map(get, ["dsh", "trash", "audit", "stats", "doctor", "homes"]),
        get("session", **one),
        get("session/export", **one, format="json"),
        *(get(f"session/{part}", **one) for part in ["history", "inspect", "note", "changes", "cost"]),
        get("session/similar", **one).lacking("meaning"),
        get("session/folder", **one, path=world.folder),
        get("files", path=world.created),
        post("search", query="kiwi"),
        post("excerpt", selections=[one | {"hitIds": [f"{session}:1"]}]),
        post("timeline", **one),
    ]
    operator = [
        change("sessions/pin", **one, pinned=True),
        change("sessions/tag", **many, add=["fruit"]),
        change("sessions/note", **one, text="ripe"),
        change("sessions/rename", **one, title="Kiwi"),
        change("sessions/archive", **one, archived=True),
        change("sessions/assign-workspace", sessionId=world.loose),
        change("sessions/unassign-workspace", **one),
        post("sessions/stop", **one, confirm=f"STOP SESSION {session}"),
        change("sessions/delete", **one, confirm=f"DELETE SESSION {session}"),
        change("sessions/delete-batch", **many, confirm="DELETE 1 SESSIONS"),
        change("sessions/repair", sessionIds=[world.broken], confirm="REPAIR 1 SESSIONS"),
        change("sessions/move", sessionIds=[world.loose], to=str(world.elsewhere), confirm="MOVE 1 SESSIONS"),
        change("files/delete", **one, paths=[world.created], confirm=f"DELETE FILES {session}"),
        change("files/rollback", **one, paths=[world.overwritten], confirm="ROLL BACK 1 FILES"),
        post("files/unhide", **one),
        change("trash/restore", id=entry, confirm=f"RESTORE {entry}"),
        change("trash/restore-batch", ids=[entry], confirm="RESTORE 1 ITEMS"),
        post("backup", **many),
        get("lost"),
        post("lost/recover", home="main"),
        change("cleanup", olderThan="1h", keep=[session, world.broken], confirm="DELETE 1 SESSIONS"),
        change("cleanup/leftovers", confirm="DELETE 1 LEFTOVERS"),
        change("doctor/remove-ghosts"),
        change("doctor/regroup"),
        change("doctor/rebuild-workspaces", confirm="REBUILD WORKSPACES"),
    ]
    admin = [
        change("sessions/redact", sessionIds=[world.loose], text="hunter2222", confirm="REDACT 1 SESSIONS"),
        post("sessions/start", text="kiwi", cwd=str(world.workspace)).lacking("DSH"),
        post("context", **one, text="kiwi").lacking("DSH"),
        post("desktop/restart").lacking("DSH"),
        change("bridge/install"),
        post("bridge/uninstall"),
        post("lost/forget", home="main"),
        get("recording"),
        change("recording", enabled=True),
        post("files/reveal", **one, path=world.created),
        post("trash/reveal"),
        post("trash/reveal-entry", id=entry),
        post("trash/preview-purge", ids=[entry]),
        change("trash/permanently-delete", id=entry, confirm=f"PURGE {entry}"),
        change("trash/permanently-delete-batch", ids=[entry], confirm="PURGE 1 ITEMS"),
        change("trash/empty", confirm="PURGE 1 ITEMS"),
        post("doctor/delete-old-databases"),
        post("cleanup/empty-trash", olderThan="1d", confirm="PURGE 0 ITEMS"),
        post("sessions/bring", sessionIds=[world.session]).lacking("already"),
        change("backup/import", path=str(world.backup), confirm="IMPORT 1 SESSIONS"),
        post("index"),
        post("reindex"),
        change("delete-index"),
        change("exclude", **one),
        get("private"),
        change("private", **one),
        post("index/meaning", enabled=False),
        change("prices", model="small", currency="CNY", input=1, output=2),
        change("prices/delete", priceId=Price.objects.get().pk),
        change("prices/flat-rate", provider="local"),
        change("prices/currency", currency="USD"),
    ]
    return _with_roles(viewer, operator, admin)


def page_requests(world, image_of=None):
    session, entry = world.session, world.entry
    one = {"session": session}
    rules = {"older_than": "1h", "keep": [session, world.broken]}
    secret = {"session": world.loose, "secret": "hunter2222"}
    lists = "dshadmin_apitoken sessions_app_session sessions_app_sessionfile trash_app_trashentry trash_app_auditrow"
    tabs = "menu more outline totals changes diff patch files file-rows timeline cost outlook similar"
    viewer = [
        *map(get, ["root", "admin:index", "admin:records", "status", "doctor", "doctor-more"]),
        *map(get, ["settings", "set-password", "price-settings", "index-settings", "meaning-settings"]),
        *map(get, ["cost", "cost-waste", "cost-csv", "live-restart"]),
        *(get(f"admin:{model}_changelist") for model in lists.split()),
        *_record_requests(),
        get("admin:app_list").at(app_label="sessions_app"),
        get("session"),
        *(get(f"session-{tab}") for tab in tabs.split()),
        get("session-unrecorded"),
        get("session-copies"),
        get("session-left-out"),
        get("session-earlier-text", file=world.removed),
        get("session-export", format="html"),
        get("session-message").at(position=1),
        get("session-image").at(position=_place_of_image(image_of or session), index=0),
        get("turn-cost").at(position=1),
        get("export-list").at(extension="csv"),
        get("search", q="kiwi"),
        get("cleanup", older_than="1h"),
        get("emptying"),
        get("trash-read").at(entry_id=entry),
        post("excerpt", hit=f"{session}:1"),
        post("export-selected", **one),
        post("sessions-gone", **one),
        post("refresh"),
        change("new-token"),
    ]
    operator = [
        change("session-star", pinned=1),
        change("star-many", **one, pinned=1),
        change("session-tag", add="fruit"),
        post("choose-tags", **one),
        change("tag-many", **one, add="fruit"),
        change("session-note", text="ripe"),
        change("live-rename", title="Kiwi"),
        change("live-place").asking(to="archive"),
        change("live-place-many", **one).asking(to="archive"),
        post("live-stop", confirm=f"STOP SESSION {session}"),
        post("live-stop-many", **one, confirm=f"STOP SESSION {session}"),
        get("trash-session"),
        post("trash-sessions", **one),
        change("trash-sessions", **one, confirm="DELETE 1 SESSIONS"),
        post("trash-files", path=world.created),
        change("trash-files", path=world.created, confirm=f"DELETE FILES {session}"),
        post("trash-show-hidden"),
        change("trash-restore", entry=entry),
        change("trash-restore-many", entry=entry),
        get("backup"),
        get("backup-left-out"),
        get("lost"),
        post("lost-recover"),
        post("backup-selected", **one),
        post("backup-matching"),
        change("cleanup", confirm="DELETE 1 SESSIONS").asking(**rules).after(get("cleanup", **rules)),
        get("leftovers"),
        change("leftovers", confirm="DELETE 1 LEFTOVERS").after(get("leftovers")),
        change("forget-ghosts", confirm="REMOVE 1 IDS"),
        change("rebuild-workspaces", confirm="REBUILD WORKSPACES"),
        get("repair"),
        change("repair", session=world.broken, confirm="REPAIR 1 SESSIONS"),
        get("move-folder", old=world.workspace, new=world.elsewhere),
        get("move-dialog", **one),
        change("move-plan", session=world.loose, new=world.elsewhere, confirm="MOVE 1 SESSIONS"),
        change("rollback", path=world.overwritten, confirm="ROLL BACK 1 FILES"),
    ]
    admin = [
        get("redact", **one),
        post("redact-plan", **secret),
        change("redact-plan", **secret, confirm="REDACT 1 SESSIONS").after(post("redact-plan", **secret)),
        post("session-reveal").asking(path=world.created),
        post("trash-reveal").asking(entry=entry),
        change("trash-purge", entry=entry, confirm="PURGE 1 ITEMS"),
        change("emptying", confirm="PURGE 1 ITEMS").after(get("emptying")),
        change("import-backup", file=world.backup.read_bytes(), confirm="IMPORT 1 SESSIONS"),
        get("daily-save", name="old", older_than="1h"),
        change("daily-save", name="old", older_than="1h", confirm="REPEAT old DAILY"),
        post("daily-drop", name="none").lacking("No daily clean-up"),
        post("delete-old-databases"),
        post("bring", **one).lacking("already"),
        post("home-add", path="/nowhere").lacking("on offer"),
        get("home-remove", home="main"),
        post("home-remove").asking(home="main").lacking("cannot be removed"),
        change("index", **one).at(action="exclude"),
        get("private-settings"),
        change("private-mark", **one),
        post("meaning-settings", enabled=0),
        post("live-recipient", text=f"kiwi{world.mark}"),
        post("live-new-chat", text=f"kiwi{world.mark}"),
        post("live-send", text="kiwi", recipient=session).lacking("DSH"),
        post("live-start", text="kiwi", question="Why?", folder=world.workspace).lacking("DSH"),
        change("live-bridge", installed=1),
        change("recording-settings", enabled=1),
        post("lost-forget"),
        post("keep-settings", enabled=1),
        post("live-restart").lacking("DSH"),
        change("price-add", model="small", currency="CNY", input=1, output=2),
        change("price-remove").at(pk=Price.objects.get().pk),
        change("price-flat-rate", provider="local"),
        change("price-currency", currency="USD"),
        get("admin:auth_user_changelist"),
        change("invite", name="mei", role="viewer"),
        change("admin:change-role", role="operator").at(pk=account("viewer").pk),
        change("admin:revoke-token").at(pk=ApiToken.objects.earliest("pk").pk),
    ]
    requests, patterns = _with_roles(viewer, operator, admin), dict(page_patterns())
    for request in requests:
        if "key" in patterns[request.name]:
            request.arguments["key"] = escape(session)
    return requests


def _place_of_image(session_id):
    messages = Message.objects.of(Session.objects.get(session_id=session_id))
    return next(message.position for message in messages if "attachments" in (message.detail or {}))


def _record_requests():
    for model in (Session, SessionFile, Workspace, TrashEntry, AuditRow):
        view = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        yield get(f"{view}_records")
        for page in ("record", "change"):
            yield get(f"{view}_{page}").at(object_id=quote(model.objects.earliest("pk").pk))
