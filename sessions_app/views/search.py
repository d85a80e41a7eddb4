from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def search_page(request: HttpRequest) -> HttpResponse:
    return redirect("admin:sessions_app_session_changelist")


def timeline(request: HttpRequest, key: str) -> HttpResponse:
    return redirect("session", key)
