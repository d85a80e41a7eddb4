from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Server:
    origin: str
    login_link: str
    process: object


@contextmanager
def serving(run, *arguments, **variables):
    """A real `serve` on a free loopback port."""
    process = run.start("serve", "--port", "0", "--no-browser", *arguments, **variables)
    try:
        link = process.stdout.readline().strip()
        assert link.startswith("http"), process.stderr.read()
        yield Server(link.partition("/login/")[0], link, process)
    finally:
        process.terminate()
        _, errors = process.communicate(timeout=30)
    assert "Traceback" not in errors, errors
