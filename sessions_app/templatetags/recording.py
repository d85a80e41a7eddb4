from django import template

from sessions_app.dsh.recordings.settings import read_settings
from sessions_app.recording.actions import recording_status
from sessions_app.recording.views import recordable_folders, recording_offer

register = template.Library()
register.simple_tag(recordable_folders)
register.simple_tag(recording_offer)
register.simple_tag(recording_status)
register.simple_tag(read_settings, name="recording_settings")
