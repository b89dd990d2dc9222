from tests.hooks.warm_start import hook_client, warm_hooks  # noqa: F401
