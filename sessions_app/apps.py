from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.translation import gettext_lazy as _


class SessionsConfig(AppConfig):
    name = "sessions_app"
    verbose_name = _("Sessions")

    def ready(self) -> None:
        from sessions_app.cost.charges import price_usage

        from .catalog.functions import add_functions
        from .mirror.signals import sessions_synced
        from .screen import put_up

        connection_created.connect(add_functions)
        connection_created.connect(put_up)
        # The trash's app is installed first, so its receiver has read the trashed logs by then.
        sessions_synced.connect(price_usage)
