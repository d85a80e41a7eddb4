"""Logging in by link, and the Settings page."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST

from sessions_app.access import actor_of, identify

from . import actions as accounts
from .forms import InvitationForm, PasswordChangeForm
from .throttle import forget_attempts

# A link proves who someone is as well as the old password does, so that login may set a new one, once.
_MAY_RESET_PASSWORD = "may_reset_password"


def _user(request: HttpRequest) -> User:
    assert isinstance(request.user, User), "the gate admits no one without a login"
    return request.user


@require_http_methods(["GET", "POST"])
def login_link(request: HttpRequest) -> HttpResponse:
    if user := authenticate(request, sesame=request.GET.get(settings.SESAME_TOKEN_NAME, "")):
        if request.method == "GET" and request.user.is_authenticated and request.user != user:
            identify(request, request.user)
            return render(request, "accounts/switch.html", {"account": user})
        login(request, user)
        request.session[_MAY_RESET_PASSWORD] = True
    elif request.user.is_authenticated:
        message = gettext("This link has been used or has expired. You are still logged in as %(name)s.")
        messages.warning(request, message % {"name": request.user.get_username()})
    else:
        return render(request, "accounts/login.html", {"link_failed": True}, status=403)
    return redirect("admin:index")


@require_POST
def invite(request: HttpRequest) -> HttpResponse:
    asked = InvitationForm(request.POST).checked()
    existed = bool(accounts.find_account(asked["name"]))
    user = accounts.invited_account(actor_of(request), **asked)
    link = accounts.login_link(user, request.build_absolute_uri("/").rstrip("/"))
    return render(request, "accounts/invitation.html", {"account": user, "existed": existed, "secret": link})


@require_POST
def new_token(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/token.html", {"secret": accounts.issue_token(_user(request))})


def set_password(request: HttpRequest) -> HttpResponse:
    user = _user(request)
    needs_old_password = user.has_usable_password() and not request.session.get(_MAY_RESET_PASSWORD)
    form_class = PasswordChangeForm if needs_old_password else SetPasswordForm
    form = form_class(user, request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/password.html", {"form": form})
    update_session_auth_hash(request, form.save())
    request.session.pop(_MAY_RESET_PASSWORD, None)
    forget_attempts(user.username)
    messages.success(request, gettext("Your password is set."))
    return redirect("settings")
