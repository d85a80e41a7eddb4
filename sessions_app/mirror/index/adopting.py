"""Take over another tool's exclusions before anything is indexed. Each is taken once, so an admin can lift it."""

from django.db import transaction

from sessions_app.dsh.fold.reader import LogFile
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.plugins import folders_of, read_excluded
from sessions_app.models import Exclusion, Preferences


def adopt_exclusions(home: Home, logs: list[LogFile]) -> None:
    excluded = read_excluded(home)
    offered = [[Exclusion.SESSION, name] for name in excluded.session_ids]
    offered += [[Exclusion.WORKSPACE, name] for name in excluded.workspaces]
    adopted = Preferences.load().adopted_exclusions if offered else []
    for kind, name in (offer for offer in offered if offer not in adopted):
        # A workspace with no session yet is tried again at the next sync.
        if values := folders_of(name, logs) if kind == Exclusion.WORKSPACE else {name}:
            with transaction.atomic():
                for value in values:
                    Exclusion.objects.get_or_create(kind=kind, value=value)
                adopted.append([kind, name])
                Preferences.record(adopted_exclusions=adopted)
