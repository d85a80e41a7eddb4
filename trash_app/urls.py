from django.urls import include, path

urlpatterns = [
    path("", include("trash_app.backup.urls")),
    path("", include("trash_app.cleanup.urls")),
    path("", include("trash_app.keep.views")),
    path("", include("trash_app.mending.redact.views")),
    path("", include("trash_app.mending.repair.views")),
    path("", include("trash_app.mending.move.views")),
    path("", include("trash_app.rollback.views")),
    path("", include("trash_app.sidebar.views")),
    path("", include("trash_app.trash.urls")),
]
