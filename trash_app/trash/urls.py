from django.urls import path

from .views import entries, sessions

urlpatterns = [
    path("trash/sessions/", sessions.trash_sessions, name="trash-sessions"),
    path("trash/session/<str:key>/", sessions.trash_sessions, name="trash-session"),
    path("trash/session/<str:key>/files/", sessions.trash_files, name="trash-files"),
    path("trash/session/<str:key>/files/show/", sessions.show_hidden, name="trash-show-hidden"),
    path("trash/restore/", entries.restore, name="trash-restore"),
    path("trash/restore/many/", entries.restore_many, name="trash-restore-many"),
    path("trash/purge/", entries.purge, name="trash-purge"),
    path("trash/empty/", entries.empty, name="emptying"),
    path("trash/reveal/", entries.reveal, name="trash-reveal"),
    path("trash/read/<str:entry_id>/", entries.read, name="trash-read"),
]
