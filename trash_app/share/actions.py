"""Add a share, remove one, and say how they stand."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.paths import path_from_here
from sessions_app.catalog.workspaces import folder_named, workspace_named
from sessions_app.dsh.home.layout import Home, overlapped_folder, unescape
from sessions_app.dsh.home.paths import path_key
from sessions_app.homes import all_homes, first_home, home_names, real_folders, within
from sessions_app.lib.atomic import writing_to
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotFound, PathOccupied, ProtectedPath, Refusal, cannot_read
from sessions_app.lib.text import is_storable
from sessions_app.models import Share
from trash_app.copier import OWN_FOLDER
from trash_app.trash.change import changing
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.plan import Consent, Item, Line, Plan

from .folder import copier_of, marker_of, update_share
from .selection import SharedTree, trees_for

# What a file system, a file manager or Syncthing puts in a folder that is otherwise empty.
_HARMLESS = {"lost+found", ".DS_Store", "desktop.ini", ".stfolder", ".stignore"}


class LeftOut(TypedDict):
    sessionId: str
    reason: str


class SharePayload(TypedDict):
    path: str
    home: str | None
    workspaces: list[str] | None
    reachable: bool
    logs: int
    leftOut: list[LeftOut]


class Sharing(Plan[SharedTree]):
    """Even with no session yet there is something to agree to: those that follow."""

    @property
    def has_work(self) -> bool:
        return True

    @property
    def can_go(self) -> bool:
        return not self.result


def add_share(
    actor: Actor, home: Home, path: str, workspaces: Sequence[str] | None, consent: Consent
) -> Plan[SharedTree]:
    """With no list of workspaces, all are shared. A folder that is a share already gets this choice instead."""
    with changing(actor, Role.ADMIN, home, consent) as change:
        share = _find(root := _resolved(path)) or Share(path=root)
        _require_free(share)
        folders = None if workspaces is None else sorted({folder_named(workspace_named(each)) for each in workspaces})
        plan = Sharing(Confirm.SHARE_SESSIONS, list(map(_item, trees_for(folders))), _stays(), is_by_rule=True)
        if share.pk:
            plan.stays.append(Line("", gettext("This replaces what the folder shares now.")))
        if not change.approves(plan, (root, folders)):
            return plan
        _prepare(share)
        share.home_key, share.folders = home.key, folders
        share.save()
    with within(home):
        update_share(share, home)
    plan.settle(MoveResult(refused=_refused(share, plan)))
    return plan


def _item(tree: SharedTree) -> Item[SharedTree]:
    session_id, size = tree.root.session_id, sum(member.log_size for member in tree.members)
    title = tree.root.title or gettext("Untitled session")
    return Item(session_id, tree, title, session_id, size, is_due=True, refusal=tree.refusal)


def _stays() -> list[Line]:
    return [
        Line("", gettext("Detected credentials are replaced, and an attachment that holds one is left out.")),
        Line("", gettext("Notes, tags, stars, recordings and the trash are not shared.")),
        Line("", gettext("Later sessions of these workspaces are shared without asking.")),
    ]


def _refused(share: Share, plan: Plan[SharedTree]) -> dict[str, Refusal]:
    reasons = {place: entry.refusal for place, entry in copier_of(share).entries.items() if entry.refusal}
    return {item.key: Refusal(reasons[place]) for item in plan.going if (place := item.subject.root.place) in reasons}


def _resolved(typed: str) -> str:
    if not typed.strip() or "\0" in typed or not is_storable(path := os.path.realpath(path_from_here(typed))):
        raise Refusal(gettext_noop("Give the path of the share’s folder."))
    return path


def _find(path: str) -> Share | None:
    return next((share for share in Share.objects.all() if path_key(share.path) == path_key(path)), None)


def _require_free(share: Share) -> None:
    """A share erases whatever it does not expect, and opens its folder to others."""
    # This very server may show the share.
    homes = [home for home in all_homes() if not (home.read_only and os.path.realpath(home.root) == share.path)]
    others = Share.objects.exclude(pk=share.pk).values_list("path", flat=True)
    copies = [str(parent) for parent in Path(share.path).parents if (parent / OWN_FOLDER / "copier.lock").exists()]
    taken = [*real_folders(homes), os.path.realpath(settings.DATA_DIR), *others, *copies]
    if folder := overlapped_folder(share.path, taken):
        message = gettext_noop("%(path)s is, holds or lies in %(folder)s. Choose a folder apart from it.")
        raise ProtectedPath(message, path=share.path, folder=folder)
    try:
        names = set(os.listdir(share.path))
    except FileNotFoundError:
        return
    except OSError as error:
        raise cannot_read(share.path, error.strerror) from None
    if names - _HARMLESS - {OWN_FOLDER} and not marker_of(copier_of(share)).exists():
        raise PathOccupied(gettext_noop("%(path)s is not empty. A share needs a folder of its own."), path=share.path)


def _prepare(share: Share) -> None:
    copier = copier_of(share)
    with writing_to(share.path):
        copier.root.mkdir(parents=True, exist_ok=True)
        if os.name == "posix":
            copier.root.chmod(0o2750)
        with copier.working():
            marker_of(copier).touch(mode=0o600)
            copier.make_folder(copier.home.sessions)


def remove_share(actor: Actor, path: str) -> Refusal | None:
    """Its `sessions` stays, empty: a server takes a missing one for an unplugged disk, and goes on showing it.

    Returns a warning if the folder is gone.
    """
    require(actor, Role.ADMIN)
    if not (share := _find(_resolved(path))):
        raise NotFound(gettext_noop("%(path)s is not a share. `dshadmin share list` shows them."), path=path)
    if not os.path.lexists(marker_of(copier_of(share))):
        share.delete()
        message = gettext_noop("%(path)s is not there. If it comes back, delete the sessions in it by hand.")
        return NotFound(message, path=share.path)
    # If this is interrupted, the next sync finishes emptying it.
    share.folders = []
    share.save()
    with within(first_home()):
        update_share(share, first_home())
    share.delete()
    return None


def list_shares() -> list[SharePayload]:
    return list(map(_payload, Share.objects.order_by("path")))


def _payload(share: Share) -> SharePayload:
    copier, entries = copier_of(share), []
    with suppress(OSError):
        entries = list(copier.entries.values())
    return {
        "path": share.path,
        "home": home_names().get(share.home_key),
        "workspaces": share.folders,
        "reachable": os.path.exists(marker_of(copier)),
        "logs": sum(1 for entry in entries if entry.stamp and not entry.refusal),
        "leftOut": [
            {"sessionId": unescape(each.name), "reason": gettext(each.refusal)} for each in entries if each.refusal
        ],
    }
