from django.contrib import admin
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from sessions_app.interface.api import API_PATH

from . import navigation
from .api import api

admin.autodiscover()

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index"), name="root"),
    path("favicon.ico", RedirectView.as_view(url=static("dshadmin/icon.svg")), name="favicon"),
    path("language/", set_language, name="set_language"),
    path(API_PATH.lstrip("/"), api.urls),
    path("admin/status/", navigation.status, name="status"),
    path("admin/", include("sessions_app.urls")),
    path("admin/", include("trash_app.urls")),
    path("admin/", include("dshadmin.doctor.urls")),
    path("admin/", include("dshadmin.homes.views")),
    path("", include("dshadmin.accounts.urls")),
    path("admin/", admin.site.urls),
]

handler403 = "dshadmin.middleware.forbidden"
handler404 = "dshadmin.middleware.not_found"
