"""Accounts and API tokens in the admin."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as _stock_editors  # noqa: F401  (registers what is replaced below)
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from dshadmin.models import ApiToken
from sessions_app.access import Role, actor_of, require, role_of
from sessions_app.interface.admin import ListAdmin

from . import actions as accounts
from .forms import LoginForm, RoleForm


@admin.register(ApiToken)
class TokenAdmin(ListAdmin):
    change_list_template = "accounts/tokens.html"
    list_select_related = ["user"]
    ordering = ["-created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        actor = actor_of(request)
        return ApiToken.objects.all() if actor.is_admin else ApiToken.objects.filter(user__username=actor.name)

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), path("<int:pk>/revoke/", require_POST(self.revoke), name="revoke-token")]

    def revoke(self, request: HttpRequest, pk: int) -> HttpResponse:
        if accounts.revoke_tokens(actor_of(request), ApiToken.objects.filter(pk=pk)):
            self.message_user(request, gettext("The token is revoked."))
        return redirect("admin:dshadmin_apitoken_changelist")


class AccountAdmin(ListAdmin):
    change_list_template = "accounts/list.html"
    ordering = ["username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        require(actor_of(request), Role.ADMIN)
        return User.objects.all()

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), path("<int:pk>/role/", require_POST(self.change_role), name="change-role")]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        response: Any = super().changelist_view(request, {"roles": list(Role)})
        if context := getattr(response, "context_data", None):
            context["accounts"] = [(user, role_of(user)) for user in context["cl"].result_list]
        return response

    def change_role(self, request: HttpRequest, pk: int) -> HttpResponse:
        for user in self.get_queryset(request).filter(pk=pk):
            accounts.change_access(actor_of(request), user, RoleForm(request.POST).checked()["role"])
            self.message_user(request, gettext("The account %(name)s is updated.") % {"name": user.username})
        return redirect("admin:auth_user_changelist")


# Roles are three fixed groups, so Django's own editors for users and groups would only mislead.
admin.site.unregister([User, Group])
admin.site.register(User, AccountAdmin)
admin.site.login_form = LoginForm
