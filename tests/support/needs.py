import os

import pytest


def need(available, reason):
    """Skip when something optional is missing. CI installs everything, so there it is a failure."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
