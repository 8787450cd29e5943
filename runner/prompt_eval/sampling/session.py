"""Opens the store and the connections for a piece of work, and closes them whatever happens."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from prompt_eval.options import Options
from prompt_eval.results import Usage
from prompt_eval.sampling.ledger import Ledger
from prompt_eval.sampling.sampler import Sampler
from prompt_eval.sampling.store import Store
from prompt_eval.suites.config import Budget

Result = TypeVar("Result")


def with_sampler(
    work: Callable[[Sampler], Awaitable[Result]],
    options: Options,
    budget: Budget,
    usage: Usage,
    store: Store | None = None,
) -> Result:
    max_calls = min(filter(None, (options.max_calls, budget.calls)), default=None)
    max_dollars = min(filter(None, (options.max_dollars, budget.dollars)), default=None)
    if options.shard:  # the caps are for the whole run
        parts = options.shard[1]
        max_calls, max_dollars = max_calls and max_calls // parts, max_dollars and max_dollars / parts
    results: list[Result] = []

    async def run() -> None:
        opened = store or Store(options.cache_dir)
        sampler = Sampler(opened, Ledger(usage, max_calls, max_dollars), options.env, options.concurrency)
        try:
            # Not returned: on leaving, asyncio takes the repr of its task, and so of the whole result.
            results.append(await work(sampler))
        finally:
            opened.close()
            await sampler.close()

    asyncio.run(run())
    return results[0]
