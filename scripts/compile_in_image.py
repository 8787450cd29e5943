"""Writes bytecode for the modules that a run loads, by importing them.

Every job starts a new container, which would compile them again. Compiling all that is installed would
cost the build far more, mostly for parts of the SDKs that are never loaded.
"""

import pkgutil
from contextlib import suppress
from importlib import import_module

import prompt_eval
from prompt_eval.core.errors import Problem

LOADED_ON_DEMAND = ("aiohttp", "genai_prices.data", "github", "jsonschema", "regex", "rich.table")
LOADED_ON_DEMAND += ("azure.identity", "boto3", "google.auth.identity_pool", "google.auth.transport.requests")

own = (module.name for module in pkgutil.walk_packages(prompt_eval.__path__, "prompt_eval."))
for name in (*own, *LOADED_ON_DEMAND):
    if name != "prompt_eval.__main__":
        with suppress(Problem):  # the image has no `local` extra
            import_module(name)
