"""A sync run from a command: progress and warnings go to standard error."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.utils.translation import gettext

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.text import one_line
from sessions_app.mirror.all_homes import sync_all
from sessions_app.mirror.sync import SyncReport, sync_for_reading
from sessions_app.models import MirrorState


def sync_in_terminal(
    run: Callable[..., SyncReport] = sync_for_reading, warn: bool = True, only: Home | None = None
) -> SyncReport:
    bars: list[Any] = []

    def show(done: int, due: int) -> None:
        if not bars:
            from rich.console import Console
            from rich.progress import Progress

            bar = cleanup.enter_context(Progress(console=Console(stderr=True), transient=True))
            bars.extend([bar, bar.add_task(gettext("Reading logs"))])
        bars[0].update(bars[1], completed=done, total=due)

    with ExitStack() as cleanup:
        run = partial(run, on_progress=show if sys.stderr.isatty() else None)
        report = run(only) if only else sync_all(run)
    for warning in report.warnings if warn else ():
        print(one_line(warning.sentence(gettext)), file=sys.stderr)
    return report


def first_sync_in_terminal() -> None:
    """For a command whose action syncs by itself: only a first sync is long enough to need the progress bar."""
    if not MirrorState.load().synced_at:
        sync_in_terminal()


def describe(report: SyncReport) -> str:
    return gettext("Sessions: %(sessions)s. Read: %(read)s. Removed: %(removed)s. Damaged: %(damaged)s.") % vars(report)
