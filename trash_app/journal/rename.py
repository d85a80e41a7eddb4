"""A rename that never replaces anything, however late it appears. The standard library has none for POSIX."""

import os
import sys

if sys.platform == "win32":
    from sessions_app.lib.atomic import rename_patiently

    def rename_new(source: str, target: str) -> None:
        rename_patiently(os.rename, source, target)

else:
    import ctypes
    import errno
    import stat

    _libc = ctypes.CDLL(None, use_errno=True)
    _AT_FDCWD, _RENAME_NOREPLACE, _RENAME_EXCL = -100, 1, 4
    _NOT_OFFERED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)

    def rename_new(source: str, target: str) -> None:
        """Raises FileExistsError if `target` is taken, even by a dangling link."""
        code = _rename_exclusively(os.fsencode(source), os.fsencode(target))
        if code in _NOT_OFFERED:
            _rename_in_steps(source, target)
        elif code:
            raise OSError(code, os.strerror(code), source, None, target)

    def _rename_exclusively(source: bytes, target: bytes) -> int:
        if hasattr(_libc, "renameat2"):
            failed = _libc.renameat2(_AT_FDCWD, source, _AT_FDCWD, target, _RENAME_NOREPLACE)
        elif hasattr(_libc, "renamex_np"):
            failed = _libc.renamex_np(source, target, _RENAME_EXCL)
        else:
            return errno.ENOSYS
        return ctypes.get_errno() if failed else 0

    def _rename_in_steps(source: str, target: str) -> None:
        """For network and FUSE volumes, which do not offer the flag."""
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
        if stat.S_ISDIR(os.lstat(source).st_mode):
            # All that a folder can replace is an empty folder.
            os.rename(source, target)
            return
        os.link(source, target, follow_symlinks=False)
        try:
            os.unlink(source)
        except OSError:
            os.unlink(target)
            raise
