"""A page that names a missing stylesheet or script still loads, so no other test notices."""

import re

from django.contrib.staticfiles import finders

from tests.support.clients import ROOT


def test_every_file_that_a_template_names_exists():
    named = {
        name
        for template in (ROOT / "templates").rglob("*.html")
        for name in re.findall(r"""{% static ['"](.+?)['"]""", template.read_text("utf-8"))
    }
    assert named
    assert sorted(name for name in named if not finders.find(name)) == []
