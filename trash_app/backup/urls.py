from django.urls import path

from . import views

urlpatterns = [
    path("sessions/backup/", views.backup_selected, name="backup-selected"),
    path("sessions/bring/", views.bring_dialog, name="bring"),
    path("session/<key>/copies/", views.other_copies, name="session-copies"),
    path("backup/", views.backup_page, name="backup"),
    path("backup/download/", views.backup_matching, name="backup-matching"),
    path("backup/left-out/", views.left_out, name="backup-left-out"),
    path("backup/import/", views.import_upload, name="import-backup"),
]
