import hashlib
import io
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.annotations.marks import change_tags, set_favourite, set_note
from sessions_app.catalog.lookup import find_session
from sessions_app.models import Favourite, Note, Tag
from tests.support.mirror import sync
from trash_app.backup.writer import write_backup


@pytest.fixture
def tree(home, project, admin):
    """A tagged favourite with a note, an image, a cache record and a subagent."""
    digest = hashlib.sha256(b"image").hexdigest()
    image = home.attachments / "objects" / digest[:2] / digest
    image.parent.mkdir(parents=True)
    image.write_bytes(b"image")
    root = Log("root/1", project).prompt("look", {"type": "image", "attachment": {"attachmentId": f"sha256:{digest}"}})
    root.subagent("child", "help").prompt("go").reply("done").save(home)
    root.reply("seen").save(home)
    home.projections.mkdir(parents=True)
    home.projection_file("child").write_text('{"record": {}}')
    sync()
    change_tags(admin, ["root/1"], add=["发布"])
    set_note(admin, "root/1", "keep this")
    set_favourite(admin, [find_session("root/1")], True)
    return find_session("root/1")


@pytest.fixture
def backup(home, admin, tree):
    """The bytes of a backup of `tree`, whose home and annotations have since been lost."""
    file = io.BytesIO()
    write_backup(admin, [tree], file)
    shutil.rmtree(home.root)
    home.sessions.mkdir(parents=True)
    for model in (Tag, Note, Favourite):
        model.objects.all().delete()
    sync()
    return file.getvalue()
