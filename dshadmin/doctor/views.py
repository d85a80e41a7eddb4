from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.access import actor_of
from sessions_app.interface.pages import asked_home
from trash_app.mending.repair.checkups import check_some_more
from trash_app.trash.plans.pages import plan_page
from trash_app.trash.plans.plan import Plan

from .cures import delete_old_databases, rebuild_workspaces, remove_ghosts
from .examination import SECTIONS, examine
from .findings import Finding

_IN_SUMMARY, _PER_PAGE = 10, 100
# The page is shown at once, and asks for the rest of the logs to be checked.
_SECONDS_FOR_THE_PAGE, _SECONDS_FOR_A_ROUND = 0.3, 2.0


@require_GET
def doctor(request: HttpRequest) -> HttpResponse:
    examination = examine(asked_home(request), None if "complete" in request.GET else _SECONDS_FOR_THE_PAGE)
    only = request.GET.get("kind")
    findings, sections, passed = examination.findings, [], []
    for kind in (kind for kind in SECTIONS if not only or kind.name == only):
        if found := [finding for finding in findings if finding.kind == kind.name]:
            paginator = Paginator(_repeats_together(found), _PER_PAGE if only else _IN_SUMMARY)
            page = paginator.get_page(request.GET.get("p") if only else 1)
            sections.append({"kind": kind, "severity": found[0].severity, "page": page})
        elif kind.all_clear and kind.name not in examination.undecided and not examination.home.read_only:
            passed.append(kind.all_clear)
    repair_url = reverse("repair")
    context = {
        "sections": sections,
        "passed": passed,
        "counts": Counter(finding.severity for finding in findings),
        "only": only,
        "unchecked": examination.unchecked_logs,
        "is_undecided": bool(examination.undecided),
        "can_repair": any(action["url"].startswith(repair_url) for finding in findings for action in finding.actions),
    }
    return render(request, "doctor/page.html", context)


def _repeats_together(findings: list[Finding]) -> list[Finding]:
    by_message = defaultdict(list)
    for finding in findings:
        by_message[finding.message].append(finding)
    return [finding for repeats in by_message.values() for finding in repeats]


@require_GET
def check_more(request: HttpRequest) -> HttpResponse:
    if unchecked := check_some_more(asked_home(request), _SECONDS_FOR_A_ROUND).unchecked:
        return render(request, "doctor/progress.html", {"unchecked": unchecked})
    # A plain reload could start over for ever, on a log whose result cannot be stored.
    return HttpResponseClientRedirect(reverse("doctor", query=request.GET.dict() | {"complete": "1"}))


@require_POST
def rebuild(request: HttpRequest) -> HttpResponse:
    done = gettext("DSH’s list of workspaces is rebuilt. You can start DSH again.")
    return _cure(request, rebuild_workspaces, gettext("Rebuild DSH’s list of workspaces"), gettext("Rebuild"), done)


@require_POST
def forget_ghosts(request: HttpRequest) -> HttpResponse:
    done = gettext("Ids removed from DSH’s lists: %(count)s.")
    return _cure(request, remove_ghosts, gettext("Listed in DSH, but gone"), gettext("Remove from DSH’s lists"), done)


@require_POST
def delete_copies(request: HttpRequest) -> HttpResponse:
    heading, done = gettext("Old copies of the database"), gettext("The old copies of the database are deleted.")
    return _cure(request, delete_old_databases, heading, gettext("Delete permanently"), done)


def _cure(request: HttpRequest, verb: Callable[..., Plan[Any]], heading: str, button: str, done: str) -> HttpResponse:
    act = partial(verb, actor_of(request), asked_home(request))
    return plan_page(
        request, act, "doctor/cure.html", lambda plan: done % {"count": plan.count}, heading=heading, button=button
    )
