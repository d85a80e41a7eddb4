from django.urls import path

from .views import entries, sessions

urlpatterns = [
    path("trash/sessions/", sessions.preview_many, name="trash-sessions"),
    path("trash/sessions/confirm/", sessions.trash_sessions, name="trash-sessions-confirm"),
    path("trash/session/<str:key>/", sessions.preview_one, name="trash-session"),
    path("trash/session/<str:key>/files/", sessions.preview_files, name="trash-files"),
    path("trash/session/<str:key>/files/confirm/", sessions.trash_files, name="trash-files-confirm"),
    path("trash/session/<str:key>/files/show/", sessions.show_hidden, name="trash-show-hidden"),
    path("trash/restore/", entries.restore, name="trash-restore"),
    path("trash/restore/many/", entries.restore_many, name="trash-restore-many"),
    path("trash/purge/", entries.purge, name="trash-purge"),
    path("trash/reveal/", entries.reveal, name="trash-reveal"),
    path("trash/read/<str:entry_id>/", entries.read, name="trash-read"),
]
