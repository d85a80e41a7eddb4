"""All that a new verb takes: one function that plans, a route, a view with its template, and a command.

This one moves DSH's cache records to the trash. It gets previews, the check, locks, the journal, audit and Undo.
"""

import io
import re
from functools import partial

import pytest
from django.conf import settings
from django.core.management import call_command
from django.urls import include, path
from ninja import NinjaAPI

from dshadmin.demo.log import Log
from sessions_app.access import Role, actor_of, local_actor
from sessions_app.catalog.lookup import require_sessions
from sessions_app.lib.confirmations import Confirm
from tests.support.leftovers import put_record
from trash_app.trash.change import changing
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.commands import VerbCommand
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import Item, Line, Plan
from trash_app.trash.plans.replies import SessionsReply, sessions_reply
from trash_app.trash.plans.routes import Confirmable

TEMPLATE = """{% extends "trash/plan_dialog.html" %}{% block button %}Drop the records{% endblock %}"""


def drop_records(actor, home, session_ids, consent):
    def item(session):
        name, record = session.session_id, str(home.projection_file(session.session_id))
        rewrite = Rewrite(name, "record-dropped", name, session.cwd, lambda drafts: drafts.trash_dsh_file(record))
        return Item(name, None, str(session), name, changes=[record], rewrite=rewrite)

    with changing(actor, Role.OPERATOR, home, consent) as change:
        plan = Plan(Confirm.DELETE_LEFTOVERS, list(map(item, require_sessions(session_ids))), [Line("The logs")])
        if change.approves(plan, sorted(session_ids)):
            change.carry_out(plan)
        return plan


class DropRequest(Confirmable):
    session_ids: list[str]


api = NinjaAPI(urls_namespace="new-verb")


@api.post("/drop", response=SessionsReply)
def route(request, body: DropRequest):
    return sessions_reply(drop_records(actor_of(request), settings.DSH_HOME, body.session_ids, body.consent))


def view(request):
    act = partial(drop_records, actor_of(request), settings.DSH_HOME, form_data(request).getlist("session"))
    return plan_page(request, act, "drop.html", lambda plan: f"Dropped {plan.count}.")


class Command(VerbCommand):
    def add_arguments(self, parser):
        parser.add_argument("ids", nargs="+", metavar="ID")
        super().add_arguments(parser)

    def handle(self, ids, **options):
        self.run_verb(partial(drop_records, local_actor(), settings.DSH_HOME, ids), options)


urlpatterns = [path("drop/", view), path("new/", api.urls), path("", include("dshadmin.urls"))]


@pytest.fixture
def record(home, project, settings, tmp_path):
    (tmp_path / "drop.html").write_text(TEMPLATE)
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], tmp_path]} for engine in settings.TEMPLATES]
    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": urlpatterns})
    Log("s", project).prompt("hello").reply("hi").save(home)
    return put_record(home, "s")


def test_its_page_previews_acts_and_offers_undo(record, pages):
    preview = pages.post("/drop/", {"session": "s"}).text
    assert record.exists() and preview.index("The logs") < preview.index("Drop the records")
    pages.post("/drop/", dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', preview)))
    assert not record.exists()
    [entry] = re.findall(r'name="entry" value="(\w+)"', pages.get("/admin/").text)
    pages.post("/admin/trash/restore/", {"entry": entry})
    assert record.exists()


def test_its_route_previews_and_acts(record, pages):
    send = partial(pages.post, "/new/drop", content_type="application/json")
    plan = send({"sessionIds": ["s"]}).json()
    assert record.exists()
    reply = send({"sessionIds": ["s"], "confirm": plan["confirm"], "fingerprint": plan["fingerprint"]}).json()
    assert (record.exists(), len(reply["entryIds"])) == (False, 1)


def test_its_command_previews_and_acts(record):
    call_command(Command(), "s", stdout=(output := io.StringIO()))
    assert record.exists() and '--confirm "DELETE 1 LEFTOVERS"' in output.getvalue()
    call_command(Command(), "s", "--yes", stdout=output)
    assert not record.exists()
