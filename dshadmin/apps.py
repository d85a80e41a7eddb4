from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig
from django.utils.translation import gettext_lazy as _


class DshadminConfig(AppConfig):
    name = "dshadmin"
    verbose_name = _("Settings")

    def ready(self) -> None:
        from dshadmin.stores import prepare

        prepare.connect_receivers()


class LateAdminConfig(SimpleAdminConfig):
    """The URL configuration discovers the admin modules, so that commands without pages never load them."""

    default_site = "dshadmin.site.ProductSite"
