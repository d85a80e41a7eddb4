from django.urls import include, path

urlpatterns = [
    path("", include("sessions_app.annotations.urls")),
    path("", include("sessions_app.browse.urls")),
    path("", include("sessions_app.changes.urls")),
    path("", include("sessions_app.cost.urls")),
    path("", include("sessions_app.export.urls")),
    path("", include("sessions_app.files.urls")),
    path("", include("sessions_app.live.urls")),
    path("", include("sessions_app.meaning.urls")),
    path("", include("sessions_app.privacy.urls")),
    path("", include("sessions_app.recording.urls")),
    path("", include("sessions_app.search.urls")),
    path("", include("sessions_app.transcript.urls")),
]
