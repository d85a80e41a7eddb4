from django.urls import path

from sessions_app.views import annotations
from trash_app.cleanup import views as cleanup

from .backup import views as backup
from .doctor import views as doctor

urlpatterns = [
    path("session/<key>/tag/", annotations.tag, name="session-tag"),
    path("session/<key>/note/", annotations.note, name="session-note"),
    path("sessions/tags/", annotations.choose_tags, name="choose-tags"),
    path("sessions/tag/", annotations.tag_many, name="tag-many"),
    path("sessions/backup/", backup.backup_selected, name="backup-selected"),
    path("backup/", backup.backup_page, name="backup"),
    path("backup/download/", backup.backup_matching, name="backup-matching"),
    path("backup/import/", backup.import_upload, name="import-backup"),
    path("doctor/", doctor.doctor, name="doctor"),
    path("doctor/ghosts/", doctor.forget_ghosts, name="forget-ghosts"),
    path("cleanup/", cleanup.preview, name="cleanup"),
    path("cleanup/run/", cleanup.run, name="cleanup-run"),
    path("cleanup/trash/", cleanup.preview_emptying, name="emptying"),
    path("cleanup/trash/run/", cleanup.run_emptying, name="emptying-run"),
]
