"""How higher apps take part in a sync. Both are sent under the mirror lock, `within` the `home`."""

from django.dispatch import Signal

# Before the disk is scanned. A receiver returns whether it may have moved anything.
sync_starting = Signal()
# After the sessions are mirrored. Receivers get `full`, and may append refusals to `warnings`.
sessions_synced = Signal()
