import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def sandbox() -> Iterator[None]:
    """Point every setting at a temporary folder, before Django reads any of them."""
    with tempfile.TemporaryDirectory(prefix="dshadmin-demo-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for variable in ("DSHADMIN_SESSIONS_ROOT", "DSHADMIN_TITLES_ROOT", "DSHADMIN_TRASH_DIR"):
            os.environ.pop(variable, None)
        os.environ["DSH_HOME"] = os.environ["DSHADMIN_DEMO"] = str(folder / ".dsh")
        os.environ["DSHADMIN_DATA_DIR"] = str(folder / "data")
        yield
