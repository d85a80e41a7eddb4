"""Random shell commands, edits and changes by hand to a workspace, and what rolling them back must give."""

import os
import stat
from pathlib import Path


def picture(folder):
    """What stands at each path below a folder, apart from git's own data."""
    seen = {}
    for above, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(above, name) for name in folders + files):
            name, mode = path.relative_to(folder).as_posix(), stat.S_IMODE(path.lstat().st_mode)
            if path.is_symlink():
                seen[name] = ("link", 0, os.readlink(path))
            else:
                seen[name] = ("folder", mode, None) if path.is_dir() else ("file", mode, path.read_bytes())
    return seen
