"""The workspace in DSH's sidebar that a moved session joins."""

from django.utils.translation import gettext

from sessions_app.dsh.bridge.sidebar import can_add_workspace, follow_workspace, workspace_id_at
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.models import Session
from trash_app.mending.plans import Item
from trash_app.trash.disk.drafts import Drafts


class Grouping:
    """It joins the one at its new folder, which is added if its old folder had one."""

    def __init__(self, home: Home) -> None:
        self._home, self._state, self._registry = home, dsh_state(home, fresh=True), read_registry(home)
        self._folders = {path_key(workspace.path) for workspace in self._registry.workspaces}
        self._positions = {
            name: position for space in self._registry.workspaces for position, name in enumerate(space.session_ids)
        }

    def describe(self, item: Item, root: Session, cwd: str) -> None:
        exists = bool(workspace_id_at(self._registry, cwd))
        if not exists and not self._had_one(root):
            return
        if not can_add_workspace(self._state):
            item.warnings.append(
                gettext(
                    "DSH is running without the current bridge, so it will list the session outside any workspace. "
                    "To avoid that, quit DSH or install the bridge in Settings first."
                )
            )
        elif exists:
            item.changes.append(gettext("It joins DSH’s workspace at that folder."))
        else:
            item.changes.append(gettext("DSH gets a workspace at that folder, which it joins."))

    def place(self, drafts: Drafts, root: Session, cwd: str) -> None:
        workspace_id = None
        if can_add_workspace(self._state):
            if self._had_one(root) and not workspace_id_at(self._registry, cwd):
                follow_workspace(self._home, self._state, root.cwd, cwd)
                self._registry = read_registry(self._home)
            workspace_id = workspace_id_at(self._registry, cwd)
        if placement := drafts.placements[root.session_id]:
            # Sessions that move together keep their order.
            position = self._positions.get(root.session_id, 0)
            drafts.placements[root.session_id] = placement | {"workspaceId": workspace_id, "position": position}

    def _had_one(self, root: Session) -> bool:
        return bool(root.workspace_id) or root.cwd_key in self._folders
