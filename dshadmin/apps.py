from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig
from django.db.models.signals import post_delete, post_save, pre_delete
from django.utils.translation import gettext_lazy as _


class DshadminConfig(AppConfig):
    name = "dshadmin"
    verbose_name = _("Settings")

    def ready(self) -> None:
        from dshadmin.homes.data_folders import announce_rules, lift_everywhere, take_over_rules
        from dshadmin.stores import prepare
        from sessions_app.mirror.signals import sync_starting
        from sessions_app.models import Exclusion

        prepare.connect_receivers()
        sync_starting.connect(take_over_rules)
        pre_delete.connect(lift_everywhere, sender=Exclusion)
        post_save.connect(announce_rules, sender=Exclusion)
        post_delete.connect(announce_rules, sender=Exclusion)


class LateAdminConfig(SimpleAdminConfig):
    """The URL configuration discovers the admin modules, so that commands without pages never load them."""

    default_site = "dshadmin.site.ProductSite"
