from django import template

from trash_app.keep.actions import keep_status
from trash_app.keep.views import keep_notices

register = template.Library()
register.simple_tag(keep_notices)
register.simple_tag(keep_status)
