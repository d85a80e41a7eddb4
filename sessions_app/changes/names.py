"""What a workspace's files are called in a diff or a plan."""

from sessions_app.catalog.paths import spellings
from sessions_app.dsh.home.paths import flavour, is_within
from sessions_app.models import Session


class Names:
    """Paths as a patch gives them: below the workspace, with forward slashes."""

    def __init__(self, session: Session) -> None:
        # Recent logs record paths with their links resolved, but the workspace as it was typed.
        self._roots = [session.cwd] if session.home.read_only else spellings(session.cwd)

    def relative(self, path: str) -> str | None:
        for root in (root for root in self._roots if is_within(path, root)):
            rules = flavour(root)
            depth = len(rules.normpath(root).rstrip(rules.sep).split(rules.sep))
            return "/".join(path.split(rules.sep)[depth:]) or None
        return None

    def shown(self, path: str) -> str:
        return self.relative(path) or path

    def parts(self, path: str) -> list[str]:
        return (self.relative(path) or "").split("/")

    def spellings(self, path: str) -> list[str]:
        """Under each spelling of the workspace. No link below that is followed."""
        is_inside = self.relative(path) is not None
        return [flavour(root).join(root, *self.parts(path)) for root in self._roots] if is_inside else [path]
