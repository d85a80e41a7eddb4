"""The product's settings, pointed at a scratch folder before they are read."""

import atexit
import os
import shutil
import tempfile

_scratch = tempfile.mkdtemp(prefix="dshadmin-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("DSHADMIN_")]:
    del os.environ[_name]
os.environ["DSH_HOME"] = os.path.join(_scratch, "no-home")
os.environ["DSHADMIN_DATA_DIR"] = os.path.join(_scratch, "data")
os.environ["LC_MESSAGES"] = "C"
os.environ.pop("LC_ALL", None)
# The tests start thousands of commands, and each would compile the whole product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Playwright runs an event loop in the thread of the tests.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from dshadmin.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Or every test client would list all the static files before its first request.
WHITENOISE_AUTOREFRESH = True
