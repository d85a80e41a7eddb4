"""Tags as they are shown. Like a title, a tag has any credential in it masked for everyone."""

from collections import defaultdict

from sessions_app.lib.masking import Secrets
from sessions_app.mirror.remembered import values_in_tags
from sessions_app.models import Tag

MAX_TAG_LENGTH = 50


def shown_names() -> dict[str, str]:
    """For each stored name. A value that is recognised in one session is masked on all that carry the tag."""
    names = list(Tag.objects.values_list("name", flat=True).distinct())
    secrets = Secrets(values_in_tags() if names else {})
    return {name: secrets.mask(name)[:MAX_TAG_LENGTH] for name in names}


def stored_names() -> dict[str, list[str]]:
    """For each shown name."""
    stored = defaultdict(list)
    for name, shown in shown_names().items():
        stored[shown].append(name)
    return dict(stored)


def stored_tags() -> dict[str, list[str]]:
    """By session id, unmasked."""
    tags = defaultdict(list)
    for session_id, name in Tag.objects.order_by("name").values_list("session_id", "name"):
        tags[session_id].append(name)
    return tags


def tags_by_session() -> dict[str, list[str]]:
    tags = stored_tags()
    shown = shown_names() if tags else {}
    # A tag may have been removed between the two queries.
    return {key: sorted({shown[name] for name in names if name in shown}) for key, names in tags.items()}
