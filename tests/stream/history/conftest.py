import pytest

from baytop.stream.history.database import history_path


@pytest.fixture
def path():
    return history_path()
