from django import template

from trash_app.cleanup.daily_report import daily_reports

register = template.Library()
register.simple_tag(daily_reports)
