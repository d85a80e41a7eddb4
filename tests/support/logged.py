import logging
from contextlib import contextmanager
from logging.handlers import BufferingHandler


@contextmanager
def no_traceback_logged():
    logged = BufferingHandler(capacity=10_000)
    logging.root.addHandler(logged)
    try:
        yield
    finally:
        logging.root.removeHandler(logged)
    tracebacks = [logged.format(record) for record in logged.buffer if record.exc_info]
    assert not tracebacks, "\n".join(tracebacks)
