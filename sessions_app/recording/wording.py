"""What to tell people about a call or a path that was not recorded in full."""

from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.recordings.store import Gap

GAPS = {
    Gap.HOME_FOLDER: _("Not recorded: the workspace is a home folder."),
    Gap.TOO_LARGE: _("Not recorded: the workspace is too large."),
    Gap.TOO_SLOW: _("Not recorded: reading the workspace took too long."),
    Gap.FULL: _("Not recorded: the recordings have reached their quota."),
    Gap.FAILED: _("Not recorded: the workspace could not be read, or the recording could not be written."),
    Gap.FLOODED: _("The workspace holds more than can be recorded. What was there before is kept."),
    Gap.OUTSIDE: _("It worked outside the recorded folders."),
    Gap.RUNNING: _("It is still running."),
    Gap.INTERRUPTED: _("Its recording was cut short, so later changes by others may be listed with it."),
    Gap.DAMAGED: _("Part of its recording is damaged, or was erased."),
}

UNKEPT = {
    "skipped": _("Recording skips this folder."),
    "large": _("It is too large to record."),
    "special": _("It is not a file, a folder or a link."),
    "unreadable": _("It could not be read."),
    "over-limit": _("It was past the limits of the recording."),
}
