import pytest

from tests.slow.rigs.machine import Machine


@pytest.fixture(scope="session")
def machine(tmp_path_factory: pytest.TempPathFactory) -> Machine:
    """One for all tests, so that the embedded model answers each request once."""
    return Machine(tmp_path_factory.mktemp("replies"))
