"""How a route is told to preview a plan, or to carry it out."""

from pydantic import Field, StrictBool

from sessions_app.interface.api import HomeRef

from .plan import PREVIEW, Consent


class Confirmable(HomeRef):
    confirm: str | None = Field(None, description="The preview's `confirm`; leave it out for a dry run")
    fingerprint: str | None = Field(None, description="The preview's; refuses if the plan has changed since")

    @property
    def consent(self) -> Consent:
        return Consent(self.confirm, self.fingerprint)


class Confirmed(Confirmable):
    """For the routes of the monitor plugin, where leaving `confirm` out is a mistake."""

    confirm: str = ""
    dry_run: StrictBool = Field(False, description="Only give the plan, with its `confirm` and `fingerprint`")

    @property
    def consent(self) -> Consent:
        return PREVIEW if self.dry_run else super().consent
