"""A folder that is kept out of search stays out under its new name, for the sessions that will start there too."""

from sessions_app.dsh.home.paths import is_within
from sessions_app.dsh.log.moves import FolderMove
from sessions_app.models import Exclusion


def folders_to_exclude(old_spellings: set[str], new: str) -> set[str]:
    excluded = list(Exclusion.objects.filter(kind=Exclusion.WORKSPACE).values_list("value", flat=True))
    arriving = set()
    for old in old_spellings:
        if any(is_within(old, folder) for folder in excluded):
            arriving.add(new)
        else:
            arriving |= {FolderMove(old, new, 0).carry(folder) for folder in excluded if is_within(folder, old)}
    return {path for path in arriving if not any(is_within(path, folder) for folder in excluded)}


def exclude(folders: set[str]) -> None:
    Exclusion.objects.bulk_create(Exclusion(kind=Exclusion.WORKSPACE, value=folder) for folder in sorted(folders))
