from tests.agents.warm_command import warm_command, warm_folder  # noqa: F401
