from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _


class ApiToken(models.Model):
    """Only a hash is kept. The token is random and long, so a plain SHA-256 cannot be reversed by guessing."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, verbose_name=_("account"))
    digest = models.TextField(unique=True)
    hint = models.TextField(_("ends with"))
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return f"…{self.hint}"


class PasswordAttempts(models.Model):
    """The recent attempts for one name. People type passwords into that field, so only its hash is kept."""

    name_digest = models.TextField(unique=True)
    first_at = models.FloatField(db_index=True)  # in epoch seconds
    count = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.name_digest
