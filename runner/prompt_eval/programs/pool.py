"""Lends out one side's workers, and has only as many as keep the processors busy."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from prompt_eval.programs.processes import Worker

STALL_SECONDS = 0.01
PROCESSORS_A_SIDE = max(1, (os.cpu_count() or 1) // 2)


class Pool:
    """It has a number of places. Each is lent out, or holds an idle worker, or is empty."""

    def __init__(self, start: Callable[[], Worker], computing: Callable[[], int], most: int) -> None:
        self.most = most
        self._start = start
        self._computing = computing
        self._places = 1
        self._starting = 0
        self._free: SimpleQueue[Worker | None] = SimpleQueue()
        self._turn, self._counting = threading.Lock(), threading.Lock()

    def take(self, is_new: bool) -> Worker:
        with self._turn:
            worker = self._wait_for_a_place()
            if worker and not is_new:
                return worker
            with self._counting:
                self._starting += 1
        try:
            if worker:
                worker.close()
            return self._start()
        except BaseException:
            self.give_back(None)
            raise
        finally:
            with self._counting:
                self._starting -= 1

    def give_back(self, worker: Worker | None) -> None:
        """None leaves the place empty, for whoever takes it to start a worker."""
        with self._counting:
            if worker or self._places <= self.most:
                self._free.put(worker)
            else:
                self._places -= 1

    def _wait_for_a_place(self) -> Worker | None:
        while True:
            with suppress(Empty):
                return self._free.get(timeout=STALL_SECONDS)
            # No case has ended. One more worker helps if the others are waiting, as for a model.
            if self._places < self.most and self._starting + self._computing() < PROCESSORS_A_SIDE:
                with self._counting:
                    self._places += 1
                return None
