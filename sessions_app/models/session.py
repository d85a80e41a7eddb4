from collections import defaultdict
from typing import Any, ClassVar

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.home.layout import escape
from sessions_app.dsh.home.paths import base_name, is_within
from sessions_app.dsh.log.problems import Problem, stored_problems
from sessions_app.people.models import Withheld

from .homes import HomeManager, HomeRow

KEEP_FOLDER = "keep"  # in the data folder


class SessionManager(HomeManager["Session"]):
    def get_queryset(self) -> models.QuerySet["Session"]:
        return super().get_queryset().defer("cursor")


class PresentSessionManager(SessionManager):
    def get_queryset(self) -> models.QuerySet["Session"]:
        return super().get_queryset().filter(trashed=False)


class Session(HomeRow):
    """One session folder. A trashed session keeps its row, so that it can be read and is restored at no cost."""

    FORK, SUBAGENT = "fork", "subagent"  # the third kind is "root"
    # The fourth origin is "own". An opening is the first prompt or goal of a session that DSH gave no title.
    INHERITED_TITLE, CACHED_TITLE, OPENING_TITLE = "inherited", "cached", "opening"

    # Not unique: a session can be in the trash and back in the home, and a broken home can hold one id twice.
    session_id = models.TextField(db_index=True)
    # None for a delegated session that only the projection cache knows.
    directory = models.TextField(null=True, unique=True)  # noqa: DJ001
    trashed = models.BooleanField(_("In the trash"), db_default=False)

    # From the log. Counts and tokens are the session's own: no inherited events and no subagents.
    log_path = models.TextField(db_default="")
    log_size = models.BigIntegerField(db_default=0)
    superseded_size = models.BigIntegerField(db_default=0)
    folder_size = models.BigIntegerField(db_default=0)  # those two, and whatever else is in its folder
    format_version = models.IntegerField(null=True)
    kind = models.TextField()
    parent_session = models.TextField(db_default="", db_index=True)
    cwd = models.TextField(db_default="")
    cwd_key = models.TextField(db_default="")
    title = models.TextField(db_default="")
    unmasked_title = models.TextField(db_default="")
    title_origin = models.TextField(db_default="")
    label = models.TextField(db_default="")
    agent_preset = models.TextField(db_default="")
    model = models.TextField(db_default="")
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField(_("Last activity"), db_index=True)
    turns = models.IntegerField(db_default=0)
    steps = models.IntegerField(db_default=0)
    prompts = models.IntegerField(db_default=0)
    replies = models.IntegerField(db_default=0)
    tool_calls = models.IntegerField(db_default=0)
    tool_errors = models.IntegerField(db_default=0)
    uploads = models.IntegerField(db_default=0)
    compactions = models.IntegerField(db_default=0)
    input_tokens = models.BigIntegerField(db_default=0)
    cache_read_tokens = models.BigIntegerField(db_default=0)
    cache_write_tokens = models.BigIntegerField(db_default=0)
    output_tokens = models.BigIntegerField(db_default=0)
    total_tokens = models.BigIntegerField(db_default=0)
    compaction_tokens = models.JSONField(null=True)  # the same four figures, in that order
    message_count = models.IntegerField(db_default=0)
    inherited_count = models.IntegerField(db_default=0)
    first_message_time = models.BigIntegerField(db_default=0, db_index=True)
    turn_open = models.BooleanField(db_default=False)
    # "approval", "question" or "plan" if the log ends with one open. It is still awaited only if DSH has it open.
    waiting_on = models.TextField(db_default="")
    # Nothing was ever said in it, not even by a session that it was forked from.
    blank = models.BooleanField(db_default=False)
    problems = models.JSONField(null=True)  # None for a sound log
    credentials = models.JSONField(null=True)  # how many were masked, by kind; None if none
    # The kind of each value that is masked wherever it stands. Never to be shown; see mirror/family_secrets.py.
    secrets = models.JSONField(null=True)
    secrets_mark = models.TextField(db_default="")
    secrets_checked = models.IntegerField(db_default=0)  # how many messages the mark vouches for

    # From the other sessions, workspace.json and favourites.
    is_primary = models.BooleanField(db_default=False)
    root_pk = models.BigIntegerField(db_default=0)
    child_count = models.IntegerField(db_default=0)
    own_size = models.BigIntegerField(db_default=0)  # its folder and its cache record; for sums over many sessions
    # The size that is shown: its own and its subagents'. It is what trashing it moves and purging it frees.
    size = models.BigIntegerField(db_default=0)
    workspace_id = models.TextField(db_default="")
    archived = models.BooleanField(_("Archived"), db_default=False)
    pinned = models.BooleanField(_("Favourite"), db_default=False)
    # A star may come from elsewhere too. This is what a rebuild of `workspace.json` goes by.
    pinned_in_dsh = models.BooleanField(db_default=False)
    shares_id = models.BooleanField(db_default=False)  # with another folder in the home
    # The key of a copy in another home that stands for this one, and how many messages the two start with alike.
    twin_of = models.BigIntegerField(null=True)
    twin_shared = models.IntegerField(db_default=0)

    # Search and MCP show only its messages after this position, or with None nothing of it. See `Withheld`.
    searchable_from = models.IntegerField(null=True)
    # Only admins see its messages up to this position, or with `WHOLE` anything of it. That holds until a sync knows.
    private_until = models.IntegerField(db_default=Withheld.WHOLE)
    # What the search index holds of it. A contentless index can only delete text that it is shown again.
    indexed_from = models.IntegerField(null=True)
    indexed_title = models.TextField(db_default="")

    stamp = models.TextField(db_default="")
    cursor = models.BinaryField(null=True)

    objects: ClassVar[PresentSessionManager] = PresentSessionManager()
    with_trashed: ClassVar[SessionManager] = SessionManager()

    class Meta:
        verbose_name = _("session")
        verbose_name_plural = _("sessions")
        indexes = [
            models.Index(fields=["id"], condition=models.Q(trashed=True), name="trashed_sessions"),
            models.Index(
                fields=["id", "private_until"], condition=models.Q(private_until__gt=0), name="private_sessions"
            ),
            models.Index(fields=["id"], condition=models.Q(twin_of__isnull=False), name="twin_sessions"),
            # Counting the list and offering its workspaces then need none of the wide rows.
            models.Index(
                fields=["trashed", "is_primary", "cwd_key", "cwd", "home_key", "twin_of"], name="session_places"
            ),
            # Nor does a sync, for the little that it asks of every session.
            models.Index(fields=["id"], condition=models.Q(problems__isnull=False), name="damaged_sessions"),
            models.Index(
                fields=["directory", "stamp", "folder_size", "trashed", "session_id", "home_key"], name="session_stamps"
            ),
            models.Index(
                fields=["root_pk", "session_id", "workspace_id", "archived", "pinned", "pinned_in_dsh", "home_key"],
                name="session_standing",
            ),
        ]

    def __str__(self) -> str:
        return self.label or self.title or gettext("Untitled session")

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.url_key])

    @property
    def url_key(self) -> str:
        """Escaping leaves no colon in an id, so the forms cannot collide."""
        if self.trashed:
            return f"trashed:{self.pk}"
        return f"folder:{self.pk}" if self._is_not_the_only_one else escape(self.session_id)

    @property
    def reference(self) -> str:
        """What finds this session and no other."""
        return self.directory if self._is_not_the_only_one and self.directory else self.session_id

    @property
    def _is_not_the_only_one(self) -> bool:
        # A row that was loaded in part goes by its id, and costs no further query.
        return bool(vars(self).get("shares_id") or vars(self).get("twin_of"))

    @property
    def is_changeable(self) -> bool:
        return not self.trashed and not self.home.read_only

    @property
    def api_title(self) -> str | None:
        return api_title(self)

    @property
    def private(self) -> bool:
        return self.private_until == Withheld.WHOLE

    @property
    def is_lost(self) -> bool:
        """Its row is as a trashed session's, but its folder is the keep's copy."""
        return self.trashed and is_within(self.directory or "", str(settings.DATA_DIR / KEEP_FOLDER))

    @property
    def workspace_name(self) -> str:
        return base_name(self.cwd)

    @property
    def problem_list(self) -> list[Problem]:
        return stored_problems(self.problems)

    @property
    def problem_sentences(self) -> list[str]:
        return problem_sentences(self)

    def neighbours(self) -> models.QuerySet["Session"]:
        """The sessions of its own home, in the trash or not. Kin never crosses homes."""
        return Session.with_trashed.filter(home_key=self.home_key)

    def forks(self) -> models.QuerySet["Session"]:
        forks = self.neighbours().filter(trashed=False, kind=Session.FORK, parent_session=self.session_id)
        return forks.order_by("created_at")

    def subagents(self) -> list[tuple[int, "Session"]]:
        """Its subagents at any depth, each with that depth and after its own parent."""
        if not self.child_count:
            return []
        children = defaultdict(list)
        relatives = Session.with_trashed.filter(root_pk=self.root_pk, trashed=self.trashed, is_primary=False)
        for relative in relatives.order_by("-created_at"):
            children[relative.parent_session].append(relative)
        found = []
        stack = [(1, child) for child in children.pop(self.session_id, [])]
        while stack:
            depth, session = stack.pop()
            found.append((depth, session))
            stack += [(depth + 1, child) for child in children.pop(session.session_id, [])]
        return found

    def tree(self) -> list["Session"]:
        return [self, *(session for _depth, session in self.subagents())]


# A long list is made from plain rows, so these two take either a row or a session.
def api_title(row: Any) -> str | None:
    """DSH's own title. Pages prefer a subagent's label, which names it better."""
    return row.title or row.label or None


def problem_sentences(row: Any) -> list[str]:
    return [problem.sentence(gettext) for problem in stored_problems(row.problems)]
