"""Add a home, or remove one. Neither changes a file in it."""

import os
import re
from itertools import chain, count
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Count
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.paths import path_from_here
from sessions_app.cost.charges import price_usage
from sessions_app.dsh.home.discovery import homes_with_sessions
from sessions_app.dsh.home.layout import Home, overlapped_folder
from sessions_app.dsh.home.paths import is_within
from sessions_app.homes import all_homes, answering, home_named, real_folders
from sessions_app.lib.refusals import NotFound, PathOccupied, ProtectedPath, Refusal, cannot_read
from sessions_app.lib.text import fold, is_storable
from sessions_app.mirror.all_homes import forget_removed_homes
from sessions_app.mirror.lock import mirror_lock
from sessions_app.mirror.sync import scrub
from sessions_app.models import AddedHome, HiddenPath, MirroredHome, MirrorState, Session, Spending
from trash_app.keep.actions import erase_keep, require_nothing_lost

from .data_folders import adopt_data_of

_LONGEST_NAME = 40
_NAME = re.compile(rf"\w[\w .@'’-]{{0,{_LONGEST_NAME - 1}}}")
# DSH makes the first only with its first session.
_MARKS_OF_A_HOME = {"sessions", "storages", "profiles"}


class HomePayload(TypedDict):
    name: str
    readOnly: bool
    sessions: int
    path: str
    warnings: list[str]


class HomesReply(TypedDict):
    homes: list[HomePayload]


def homes_reply() -> HomesReply:
    """`sessions` counts the rows of the list."""
    counts = dict(Session.objects.filter(is_primary=True).values_list("home_key").annotate(Count("pk")))
    return {
        "homes": [
            {
                "name": home.name,
                "readOnly": home.read_only,
                "sessions": counts.get(home.key, 0),
                "path": str(home.root),
                "warnings": [refusal.sentence(gettext) for refusal in MirroredHome.of(home).refusals],
            }
            for home in all_homes()
        ]
    }


def add_home(actor: Actor, name: str, path: str, read_only: bool = False) -> Home:
    """A name whose folder is gone can be given its new place, and its logs are then not read again."""
    require(actor, Role.ADMIN)
    if not _NAME.fullmatch(name := name.strip()):
        message = gettext_noop("A home’s name is 1 to %(most)s letters, digits, spaces, dots or hyphens, not %(name)s.")
        raise Refusal(message, most=_LONGEST_NAME, name=name)
    new = _home_at(path)
    with mirror_lock():
        # Their keys may be given out again, if the people's database was lost.
        forget_removed_homes()
        namesake = next((home for home in all_homes() if fold(home.name) == fold(name)), None)
        if namesake and not _has_left(namesake):
            raise Refusal(gettext_noop("There is a home called %(name)s already."), name=namesake.name)
        _require_apart(new, [home for home in all_homes() if home != namesake])
        values = {"name": name, "path": str(new.root), "read_only": read_only or bool(namesake and namesake.read_only)}
        with transaction.atomic():
            AddedHome(pk=namesake.key if namesake else None, **values).save()
            if not namesake:
                adopt_data_of(home_named(name))
    return home_named(name)


def _home_at(typed: str) -> Home:
    home = Home.at(Path(path_from_here(typed)))
    if not typed.strip() or "\0" in typed or not is_storable(str(home.root)):
        raise Refusal(gettext_noop("Give the path of the home’s folder, such as ~/.dsh."))
    try:
        names = os.listdir(home.root)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(gettext_noop("There is no folder at %(path)s."), path=home.root) from None
    except OSError as error:
        raise cannot_read(home.root, error.strerror) from None
    if _MARKS_OF_A_HOME.isdisjoint(names):
        message = gettext_noop("%(path)s is not a DSH home. Give the folder that holds `sessions`, such as ~/.dsh.")
        raise Refusal(message, path=home.root)
    return home


def _has_left(home: Home) -> bool:
    return home.key != Home.FIRST and bool(answering([home])) and not os.path.lexists(home.sessions)


def _require_apart(new: Home, others: list[Home]) -> None:
    """Or an action in one would change the other."""
    for other in others:
        theirs = real_folders([other])
        if any(overlapped_folder(folder, theirs) for folder in real_folders([new])):
            message = gettext_noop("%(path)s is, holds or lies in the home %(name)s, which is shown already.")
            raise PathOccupied(message, path=new.root, name=other.name)
    if is_within(os.path.realpath(settings.DATA_DIR), os.path.realpath(new.root)):
        message = gettext_noop("%(path)s holds dshadmin’s data folder, so it cannot be added as a home.")
        raise ProtectedPath(message, path=new.root)


def found_homes() -> dict[str, Path]:
    """Other homes of this user that have sessions, each under a name that is free."""
    homes = all_homes()
    shown, taken, found = real_folders(homes), {fold(home.name) for home in homes}, {}
    for name, root in [] if settings.DEMO else homes_with_sessions(os.environ):
        if not overlapped_folder(os.path.realpath(root), shown):
            free = next(each for each in chain([name], (f"{name}-{n}" for n in count(2))) if each not in taken)
            taken.add(free)
            found[free] = root
    return found


def add_found_home(actor: Actor, path: str) -> Home:
    """A page can add only what was found. Any other path takes the command, whose user owns the files."""
    require(actor, Role.ADMIN)
    for name, root in found_homes().items():
        if str(root) == path:
            return add_home(actor, name, path)
    raise NotFound(gettext_noop("That home is not on offer. To add any folder, run: dshadmin homes add NAME PATH"))


def remove_home(actor: Actor, name: str) -> Home:
    """Its text and spending go. Stars, tags, notes and exclusions stay, and hold again if it is added back."""
    require(actor, Role.ADMIN)
    with mirror_lock():
        if (home := home_named(name)).key == Home.FIRST:
            message = gettext_noop("%(name)s is the first home, which DSH_HOME names. It cannot be removed.")
            raise Refusal(message, name=home.name)
        require_nothing_lost(home)
        erase_keep(home)
        elsewhere = Session.with_trashed.exclude(home_key=home.key).values("session_id")
        only_here = Session.with_trashed.filter(home_key=home.key).exclude(session_id__in=elsewhere)
        with transaction.atomic():
            HiddenPath.objects.filter(session_id__in=only_here.values("session_id")).delete()
            Spending.objects.filter(home_key=home.key).exclude(session_id__in=elsewhere).delete()
            AddedHome.objects.filter(pk=home.key).delete()
        forget_removed_homes()
        price_usage(full=True)
        MirrorState.record(scrub_due=True)
        scrub()
    return home
