from django import template

from sessions_app.catalog.waits import waiting_label
from sessions_app.live.status import dsh_status, own_workspace_title, url_in_dsh

register = template.Library()
register.simple_tag(dsh_status)
register.simple_tag(own_workspace_title)
register.simple_tag(url_in_dsh)
register.filter(waiting_label)
