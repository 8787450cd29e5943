"""Runs a blocking call without holding up the event loop, or the exit of an interrupted run."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


async def in_thread(work: Callable[[], Result]) -> Result:
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:  # a panic in native code is no Exception
                future.set_exception(error)

    # Python waits at exit for an executor's threads, and not for a daemon.
    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
