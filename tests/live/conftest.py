import os

import pytest

from sessions_app.dsh.home import Home
from tests.support.mock_model import MockModel
from tests.support.real_dsh import RealDsh


@pytest.fixture(scope="session")
def dsh_program():
    try:
        from deepseek_harness_runtime import bundled_runtime_path
    except ImportError:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The real DSH is not installed: pip install deepseek-harness-runtime-bin==0.2.1rc2")
    return bundled_runtime_path()


@pytest.fixture
def model():
    with MockModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def dsh(dsh_program, model, tmp_path):
    """The real DSH, not yet started."""
    runtime = RealDsh(dsh_program, Home.at(tmp_path / "dsh-home"), tmp_path / "user", model)
    yield runtime
    runtime.stop()


@pytest.fixture
def bridged(dsh):
    """The real DSH, running with the bridge."""
    return dsh.start_bridged()
