import json
import shutil
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client

from tests.support.clients import ROOT, Api


@pytest.fixture
def released(home, settings, tmp_path, request):
    """What a release, by default 0.1, left, in place of the empty home and data folder. Nothing has opened it yet."""
    connection.close()
    shutil.rmtree(settings.DATA_DIR)
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / f"release-{getattr(request, 'param', '0.1')}.zip", tmp_path)
    tokens = json.loads((tmp_path / "tokens.json").read_text("ascii"))

    def api_as(role):
        api = Api.__new__(Api)
        api.client = Client(headers={"Authorization": f"Bearer {tokens[role]}"})
        return api

    return SimpleNamespace(admin=api_as("admin"), viewer=api_as("viewer"), backup=tmp_path / "backup.zip")
