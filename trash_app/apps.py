from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class TrashConfig(AppConfig):
    name = "trash_app"
    verbose_name = _("Trash")

    def ready(self) -> None:
        from sessions_app.catalog import twins  # noqa: F401 (it registers the other homes as a store)
        from sessions_app.mirror.signals import mirror_released, sessions_synced, sync_starting

        from .keep.upkeep import update_keeps
        from .share.folder import update_shares
        from .trash import copies  # noqa: F401 (it registers the trash as a store)
        from .trash.mirror import before_sync, mirror_trash
        from .trash.recordings import tidy_recordings

        sync_starting.connect(before_sync)
        sessions_synced.connect(mirror_trash)
        sessions_synced.connect(tidy_recordings)
        mirror_released.connect(update_keeps)
        mirror_released.connect(update_shares)
