"""Run the product's commands, in this process or in one of their own."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from unittest import mock

import pytest
from django.conf import settings
from django.test import override_settings
from django.utils import translation

from dshadmin import cli

from .clients import ROOT
from .logged import no_traceback_logged


class Commands:
    def __init__(self, home, data_dir, **process_options):
        self._process_options = process_options
        self.environment = os.environ | {"DSH_HOME": str(home.root), "DSHADMIN_DATA_DIR": str(data_dir)}

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)],
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **self._process_options,
        )

    def on_terminal(self, *arguments, columns=100, **variables):
        """What a real pseudo-terminal of that width is sent on standard output."""
        termios = pytest.importorskip("termios")
        screen, device = os.openpty()
        termios.tcsetwinsize(device, (24, columns))
        environment = {name: value for name, value in (self.environment | variables).items() if name != "COLUMNS"}
        command = [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]
        process = subprocess.Popen(command, env=environment, stdout=device, stderr=subprocess.PIPE)
        os.close(device)
        output = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                output += chunk
        os.close(screen)
        _, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
        return output.decode().replace("\r\n", "\n")

    def apart(self, *arguments, status=0, **variables):
        """Returns the finished process, having checked its exit status."""
        process = self.start(*arguments, **variables)
        output, errors = process.communicate(timeout=120)
        return _checked(subprocess.CompletedProcess(arguments, process.returncode, output, errors), status)

    def __call__(self, *arguments, status=0, **variables):
        """As `apart`, but in this process, unless there are environment variables for a new one to start with."""
        if variables:
            return self.apart(*arguments, status=status, **variables)
        return _checked(run_here(arguments), status)


def _checked(finished, status):
    assert finished.returncode == status, finished.stderr
    assert "Traceback" not in finished.stderr
    return finished


class _Stream(io.TextIOWrapper):
    def __init__(self, is_terminal):
        super().__init__(io.BytesIO(), "utf-8", newline="", write_through=True)
        self.isatty = lambda: is_terminal

    def text(self):
        return self.buffer.getvalue().decode().replace("\r\n", "\n")


def run_here(arguments, is_terminal=False, keyboard=None):
    """Through the same entry point as a new process, which would spend half a second on loading the product.

    `keyboard` is called for each line that a person would type.
    """
    output, errors, status = _Stream(is_terminal), _Stream(is_terminal), 0
    with (
        mock.patch.object(sys, "argv", ["dshadmin", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", mock.Mock(readline=keyboard) if keyboard else sys.stdin),
        mock.patch.dict(os.environ),
        # Django would set logging up anew, on a stream that ends with the command.
        override_settings(LOGGING_CONFIG=None),
        # A test client leaves the language of its last request active.
        translation.override(settings.LANGUAGE_CODE),
        no_traceback_logged(),
        redirect_stdout(output),
        redirect_stderr(errors),
    ):
        try:
            cli.main()
        except SystemExit as ending:
            status = ending.code or 0
    if isinstance(status, str):
        print(status, file=errors)
        status = 1
    return subprocess.CompletedProcess(arguments, status, output.text(), errors.text())
