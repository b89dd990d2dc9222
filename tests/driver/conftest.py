import pytest

from tests.agents.warm_command import warm_command, warm_folder  # noqa: F401


@pytest.fixture(autouse=True)
def warm_roles(monkeypatch, warm_folder):  # noqa: F811
    """The agent's script puts this on its PATH. `run` itself stays the real program."""
    monkeypatch.setenv("WARM_FOLDER", str(warm_folder))
