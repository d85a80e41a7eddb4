"""How higher apps take part in a sync. The first two are sent under the mirror lock, `within` the `home`."""

from pathlib import Path

from django.dispatch import Signal

# Before the disk is scanned. A receiver returns whether it may have moved anything.
sync_starting = Signal()
# After the sessions are mirrored. Receivers get `full`, and may append refusals to `warnings`.
sessions_synced = Signal()
# After a sync, even a failed one, and after a change: outside the lock, for slow work such as copying.
# Receivers get `warnings`, and `waits`, which is False for a preview: they then skip what another process is at.
mirror_released = Signal()


def rules_note(data_folder: Path) -> Path:
    """Another data folder leaves this file when its exclusions or private marks have changed. It asks for a sync."""
    return data_folder / "rules-have-changed"
