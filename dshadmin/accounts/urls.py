from django.urls import path

from . import views

urlpatterns = [
    path("login/", views.login_link, name="login-link"),
    path("admin/settings/invite/", views.invite, name="invite"),
    path("admin/settings/token/", views.new_token, name="new-token"),
    path("admin/settings/password/", views.set_password, name="set-password"),
]
