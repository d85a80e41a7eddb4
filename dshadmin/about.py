"""What `dshadmin --help` and `--version` print. Django's own list would bury our commands among forty others."""

from importlib.metadata import PackageNotFoundError, version

from django.core.management import get_commands, load_command_class

_OUR_APPS = ("dshadmin", "sessions_app", "trash_app")


def product_version() -> str:
    try:
        return version("dshadmin")
    except PackageNotFoundError:
        return "source"


def usage() -> str:
    ours = sorted((name != "serve", name, app) for name, app in get_commands().items() if app in _OUR_APPS)
    rows = [f"  {name:15}{load_command_class(app, name).help.partition('. ')[0].rstrip('.')}" for _, name, app in ours]
    ending = "`dshadmin COMMAND --help` gives a command's options. `dshadmin help` also lists Django's own commands."
    return "\n".join(["usage: dshadmin COMMAND [options]", "", *rows, "", ending])
