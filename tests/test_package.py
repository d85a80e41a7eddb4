"""The product as people install it, run far from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from http.cookiejar import CookieJar
from importlib.util import find_spec
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.support.clients import ROOT
from tests.support.needs import need

pytestmark = pytest.mark.slow


def check_call(*command, **options):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_has_its_templates_static_files_translations_and_bridge(source, run, home, tmp_path):
    need(find_spec("build") and shutil.which("git") and (ROOT / ".git").exists(), "needs the dev extra and a git clone")
    if source == "wheel":
        check_call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", vars={"base": tmp_path / "env", "platbase": tmp_path / "env"})
    python, program = (Path(paths["scripts"], name) for name in (Path(sys.executable).name, "dshadmin"))
    check_call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    # The dependencies are borrowed. Their own .pth files, which lead to the checkout, are not read this way.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    check_call(program, "bridge", "install", cwd=tmp_path, env=run.environment)
    assert list(home.root.glob("dshadmin/*/recorder.mjs"))
    command = [program, "serve", "--demo", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, env=run.environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
            browser.addheaders = [("Accept-Language", "zh-CN")]
            assert "回收站" in browser.open(link).read().decode()
            assert (
                "--accent" in browser.open(link.partition("/login/")[0] + "/static/dshadmin/theme.css").read().decode()
            )
        finally:
            server.terminate()
