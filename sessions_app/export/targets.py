"""Where a command may put an export or a backup."""

import os
from pathlib import Path

from django.utils.translation import gettext_noop

from sessions_app.dsh.home.paths import is_within
from sessions_app.homes import all_homes, answering
from sessions_app.lib.refusals import ProtectedPath


def require_harmless(target: Path) -> None:
    real = os.path.realpath(target)
    for home in answering(all_homes()):
        if is_within(real, os.path.realpath(home.root)):
            home.require_writable()
        if not home.read_only and is_within(real, os.path.realpath(home.sessions)):
            raise ProtectedPath(gettext_noop("An export inside the sessions folder could stop DSH from starting."))
