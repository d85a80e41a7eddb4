import errno
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.urls import get_resolver
from django.utils import translation
from django.utils.translation import gettext, gettext_noop
from waitress.server import create_server

from dshadmin.accounts import actions as accounts
from dshadmin.failures import explain
from dshadmin.homes.actions import found_homes
from sessions_app.access import local_actor
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import has_several_homes
from sessions_app.interface.commands import Command as Base
from sessions_app.interface.progress import describe
from sessions_app.lib.refusals import Refusal
from sessions_app.meaning import background
from sessions_app.mirror.sync import SyncReport
from sessions_app.mirror.watch import follow_all
from trash_app.cleanup.daily import run_daily

logger = logging.getLogger(__name__)


class Command(Base):
    help = "Serve the admin and the API, sync, and keep following the disk."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_options(parser)
        parser.add_argument("--no-browser", action="store_true", help="only print the login link")
        parser.add_argument("--demo", action="store_true", help="show a generated home instead of yours")

    def handle(self, port: int, host: str, allow_host: list[str], no_browser: bool, **options: Any) -> None:
        names = host_names(host, allow_host)
        listener = _listen(host, port)
        settings.ALLOWED_HOSTS += names
        origin = f"http://{names[0]}:{listener.getsockname()[1]}"
        if settings.DEMO:
            from dshadmin.demo.home import write_demo_home

            write_demo_home(settings.DSH_HOME)

        from dshadmin.wsgi import application

        # A batch trash holds more descriptors than select() can take.
        server = create_server(application, sockets=[listener], threads=8, asyncore_use_poll=True, ident="dshadmin")
        get_resolver().url_patterns  # noqa: B018  (load the pages now, so that the first visit is quick)
        # What is loaded by now stays for good. Collections that walked it would stall one request in ten.
        gc.freeze()
        accounts.remember_origin(origin)
        link = accounts.login_link(accounts.owner_account(local_actor()), origin)
        for root in () if os.environ.get("DSH_HOME") else found_homes().values():
            self.tell(gettext("%(home)s has sessions too. To show them here, add it under Settings.") % {"home": root})
        self.tell(gettext("Serving %(home)s. This login link works once:") % {"home": settings.DSH_HOME.root})
        self.stdout.write(link)
        self.stdout.flush()

        background.keep_up()
        stop = threading.Event()
        watcher = threading.Thread(target=self._follow, args=(stop, translation.get_language()), daemon=True)
        watcher.start()
        threading.Thread(target=run_daily, args=(stop, self._tell_daily_failure), daemon=True).start()
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            server.run()
        finally:
            stop.set()
            # An unfinished sync is safe to abandon.
            watcher.join(timeout=2)

    def _tell_daily_failure(self, error: Exception) -> None:
        if sentence := explain(error):
            self.tell(sentence)
        else:
            logger.error("A daily clean-up failed.", exc_info=error)

    def _follow(self, stop: threading.Event, language: str) -> None:
        translation.activate(language)
        first = True

        def on_sync(home: Home, report: SyncReport) -> None:
            nonlocal first
            if home.key != Home.FIRST:
                return
            if first and report.sessions:
                self.tell(describe(report))
            elif first and not has_several_homes():
                message = gettext(
                    "%(path)s has no sessions yet. They appear as DSH writes them. "
                    "If your home is elsewhere, set DSH_HOME; to look around, try: dshadmin serve --demo"
                )
                self.tell(message % {"path": home.sessions})
            first = False

        def on_error(error: Exception) -> None:
            if sentence := explain(error):
                self.tell(sentence)
            elif not stop.is_set():
                logger.error("The sync failed and will be tried again.", exc_info=error)

        follow_all(stop, on_sync, on_error)


def add_address_options(parser: CommandParser) -> None:
    parser.add_argument("--port", type=int, default=accounts.DEFAULT_PORT, help="0 picks a free one")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name that browsers will use; needed when --host is beyond loopback",
    )


def host_names(host: str, allowed: list[str]) -> list[str]:
    """The names to answer to, the one for links first."""
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = host.lower() == "localhost"
    if any("*" in name or name.startswith(".") or not name for name in allowed):
        raise Refusal(gettext_noop("--allow-host takes one exact name, not a pattern."))
    if not loopback and not allowed:
        message = gettext_noop(
            "Listening on %(host)s shows your sessions to the network, unencrypted. An SSH tunnel is safer. "
            "To go ahead, add --allow-host with the name that browsers will use."
        )
        raise Refusal(message, host=host)
    names = [*allowed, host] if loopback else allowed
    return [f"[{name}]" if name.count(":") > 1 and not name.startswith("[") else name for name in names]


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = gettext_noop(
                "Port %(port)s is in use. If dshadmin is already running, get a login link with: "
                "dshadmin invite owner. Otherwise choose another with --port."
            )
        else:
            message = gettext_noop("Cannot listen on %(host)s port %(port)s: %(cause)s.")
        raise Refusal(message, host=host, port=port, cause=error) from None
