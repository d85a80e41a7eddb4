from importlib.util import find_spec

import pytest

from tests.support.mock_model import MockModel
from tests.support.needs import need
from tests.support.real_dsh import RealDsh


@pytest.fixture(scope="session")
def dsh_program():
    need(find_spec("deepseek_harness_runtime"), "The real DSH is not installed: pip install -e '.[dev]'")
    from deepseek_harness_runtime import bundled_runtime_path

    return bundled_runtime_path()


@pytest.fixture
def model():
    with MockModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def dsh(dsh_program, model, home, tmp_path, tmp_path_factory):
    """The real DSH on `home`, not yet started."""
    unpacked = tmp_path_factory.getbasetemp() / "dsh-libraries"
    runtime = RealDsh(dsh_program, home, tmp_path.resolve() / "user", model, unpacked)
    yield runtime
    runtime.stop()


@pytest.fixture
def bridged(dsh):
    """The real DSH, running with the bridge."""
    return dsh.start_bridged()
