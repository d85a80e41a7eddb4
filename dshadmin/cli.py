"""The entry point of `dshadmin` and `manage.py`. Worker processes import this file, so it loads Django late."""

import atexit
import errno
import gc
import io
import locale
import os
import sys
from contextlib import ExitStack, suppress

# These need no tables.
_UNPREPARED = {"help", "check", "makemigrations", "makemessages", "compilemessages"}
_SERVERS = {"serve", "runserver"}
# These change nothing and print at their end, so they can start again once a corrupt database has been rebuilt.
_REPEATABLE = {"sync", "list", "show", "read", "search", "export", "changes", "stats", "doctor"}
# Imports and rows make many objects and little garbage. At Python's default, collecting takes a sixth of a command.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    arguments = sys.argv[1:]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Python ends by looking for garbage among all that was imported, which takes a fifth of a short command.
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "dshadmin.settings"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Output is UTF-8 whatever the console's code page.
            stream.reconfigure(encoding="utf-8", errors="replace")
    with ExitStack() as cleanup:
        if arguments[:1] == ["serve"] and "--demo" in arguments:
            from .demo.sandbox import sandbox

            cleanup.enter_context(sandbox())
        try:
            _run(arguments)
            sys.stdout.flush()
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as error:
            if _is_closed_pipe(error):
                # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return
            from .failures import explain

            if "--traceback" in arguments or (sentence := explain(error)) is None:
                raise
            sys.exit(f"dshadmin: {sentence}")


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        import _winapi
        import msvcrt

        # There a closed pipe is reported as an invalid argument. Writing nothing to it tells the two apart.
        try:
            _winapi.WriteFile(msvcrt.get_osfhandle(sys.stdout.fileno()), b"")
        except OSError:
            return True
    return isinstance(error, BrokenPipeError)


def _run(arguments: list[str]) -> None:
    import django
    from django.core.management import execute_from_command_line
    from django.utils import translation

    from sessions_app.sight import seeing_all

    django.setup()
    if _system_language().startswith(("zh", "chinese")):
        translation.activate("zh-hans")
    if arguments in ([], ["-h"], ["--help"], ["--version"], ["version"]):
        from .about import product_version, usage

        print(product_version() if "version" in str(arguments) else usage())
        return
    if arguments[0] in _UNPREPARED or not {"-h", "--help", "--version"}.isdisjoint(arguments):
        execute_from_command_line(["dshadmin", *arguments])
    else:
        # Whoever runs a command owns the files. A server's requests each say for themselves who is asking.
        with seeing_all():
            _run_on_database(arguments)


def _run_on_database(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    from sessions_app.mirror.corruption import note_if_corrupt

    from .stores.prepare import prepare

    prepare(long_running=arguments[0] in _SERVERS or "--watch" in arguments)
    try:
        execute_from_command_line(["dshadmin", *arguments])
    except Exception as error:
        if arguments[0] not in _REPEATABLE or not note_if_corrupt(error):
            raise
        prepare()
        execute_from_command_line(["dshadmin", *arguments])


def _system_language() -> str:
    name = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG")
    with suppress(ValueError):
        name = name or locale.getlocale()[0]
    return (name or "").lower()
