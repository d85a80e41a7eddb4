from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def overview(request: HttpRequest) -> HttpResponse:
    return redirect("admin:sessions_app_session_changelist")
