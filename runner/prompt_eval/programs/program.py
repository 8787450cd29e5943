"""One side's code, ready to be called: its checkout, and the processes that run it."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, TypeVar

from prompt_eval.core import limits
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import with_marks, with_paths
from prompt_eval.core.text import quote
from prompt_eval.files.trees.tree import Tree
from prompt_eval.programs.checkout import Checkout
from prompt_eval.programs.environment import environment_of, pointing_at, worker_command
from prompt_eval.programs.pool import Pool
from prompt_eval.programs.processes import Groups, Waited, Worker, new_address, run_command
from prompt_eval.programs.same_code import SameCode
from prompt_eval.programs.types import Code, Host, Result

# A fork shares its memory and its imports. Any other process pays for both again.
MOST_FORKS, MOST_PROCESSES, MOST_COMMANDS = 64, 8, 16
NOT_FOUND = re.compile(r"^exit code 127|No module named|Cannot find (module|package)")


class Session(NamedTuple):
    """One process for one case."""

    address: str
    call: Callable[[Mapping[str, Any], Waited], Result]
    parent: str = ""  # the address of the process that it is a copy of


class Done(Protocol):
    @property
    def is_repeatable(self) -> bool: ...


Outcome = TypeVar("Outcome", bound=Done)
Job = Callable[[Session], Outcome]


class DoesNotLoad(Exception):
    """The code itself is at fault."""


class Program:
    """It may be called from many threads. Nothing is checked out or started before the first call."""

    def __init__(self, tree: Tree, code: Code, host: Host) -> None:
        self.tree = tree
        self.code = code
        self.host = host
        self.gateway: Callable[[str], str] | None = None  # a worker's URL, by its address
        self.checkout: Checkout | None = None
        self._fault: Exception | None = None
        self._preparing, self._forking = threading.Lock(), threading.Lock()
        self._commands = threading.Semaphore(MOST_COMMANDS)
        self._parent: Worker | None = None  # only ever forked
        self._late_imports: list[str] = []  # those of its copies, which it can spare the next ones
        self._first_jobs: dict[Worker, tuple[Job[Any], Done]] = {}
        self._keeps_state: bool | None = None

    def run(self, job: Job[Outcome], is_alone: bool = False) -> Outcome:
        """`is_alone` asks for a process that has seen no other case, where that is cheap."""
        self._prepare()
        if self.code.command:
            with self._commands:
                address = new_address()
                return job(Session(address, partial(self._call_command, address)))
        worker, is_kept = self._pool.take(is_new=is_alone and self._parent is not None), False
        session = Session(worker.address, partial(self._call, worker), worker.parent)
        try:
            outcome = job(session)
            first_job, first = self._first_jobs.setdefault(worker, (job, outcome))
            is_reused = first is not outcome
            if is_reused and self._keeps_state is None and worker.is_alive:
                # After another case, does the first still go the same way?
                self._keeps_state = first_job(session) != first or bool(self._keeps_state)
            is_kept = worker.is_alive and first.is_repeatable and not self._keeps_state
        finally:
            if not is_kept:
                worker.close()
                self._first_jobs.pop(worker, None)
            self._pool.give_back(worker if is_kept else None)
        return self.run(job) if is_reused and self._keeps_state else outcome

    def load(self) -> None:
        """Raises a Problem if it cannot be called. Of a command, only its `setup` is tried."""
        try:
            self._prepare()
        except DoesNotLoad as fault:
            raise Problem(f"{quote(self.code.name)} does not load: {fault}.") from None

    def stop_forking(self) -> None:
        self._parent, self._pool.most = None, MOST_PROCESSES

    def _prepare(self) -> None:
        with self._preparing:
            if self.checkout is None and self._fault is None:
                try:
                    self._set_up()
                except (Problem, DoesNotLoad) as fault:
                    self._fault = fault
        if self._fault:
            raise self._fault.with_traceback(None)

    def _set_up(self) -> None:
        if self.host.refusal:
            raise Problem(f"{quote(self.code.name)} was not run. {self.host.refusal}")
        checkout = self.checkout = Checkout(self.tree, self.code, self.host)
        self._folder, self._media, self._placeless = checkout.folder, checkout.media, checkout.placeless
        self._groups, self._same_code = Groups(), SameCode(checkout, self.host.changed)
        self._env = environment_of(checkout, self.code)
        if setup := self.code.setup:
            env = {name: value for name, value in self._env.items() if name != "PROMPT_EVAL_SIDE"}
            done = run_command(self._groups, ["sh", "-c", setup], self._folder, env, limits.SETUP_SECONDS)
            if done.crash:
                advice = f" {self.host.advice}" if NOT_FOUND.search(done.crash) else ""
                raise Problem(f"`setup` failed for {quote(self.code.name)}: {done.crash}.{advice}")
        if not self.code.command:
            worker = self._start()
            self._parent = worker if worker.said.get("can_fork") else None
            most = MOST_FORKS if self._parent else MOST_PROCESSES
            self._pool = Pool(lambda: self._fork() or self._start(), self._groups.computing, most)
            self._pool.give_back(None if self._parent else worker)

    def _start(self) -> Worker:
        address, command = new_address(), worker_command(self.code, self._env)
        env = self._env | self._gateway_env(address)
        try:
            worker = Worker.start(self._groups, command, self._folder, env, address)
        except OSError as error:
            raise self._missing(f"{quote(command[0])}: {error.strerror}") from None
        loaded = self._vetted(worker, worker.receive(limits.LOAD_SECONDS))
        if loaded.crash:
            worker.close()
            raise DoesNotLoad(self._placeless(loaded.crash))
        return worker

    def _fork(self) -> Worker | None:
        with self._forking:
            address, modules, self._late_imports = new_address(), self._late_imports, []
            try:
                return self._parent and self._parent.fork(address, self._gateway_env(address), modules)
            except OSError:  # it has died, such as for lack of memory
                self.stop_forking()
                return None

    def _call(self, worker: Worker, values: Mapping[str, Any], waited: Waited) -> Result:
        result = worker.call(self._written(values), self.code.timeout, waited)
        self._late_imports += worker.said.get("modules", ())
        return self._same_on_both_sides(self._vetted(worker, result))

    def _call_command(self, address: str, values: Mapping[str, Any], waited: Waited) -> Result:
        code, given, env = self.code, self._written(values).encode(), self._env | self._gateway_env(address)
        try:
            result = run_command(self._groups, code.command, self._folder, env, code.timeout, given, waited)
        except OSError as error:
            raise self._missing(f"{quote(code.command[0])}: {error.strerror}") from None
        if NOT_FOUND.search(result.crash):
            raise self._missing(result.crash)
        return self._same_on_both_sides(result)

    def _written(self, values: Mapping[str, Any]) -> str:
        return with_paths(json.dumps(values), self._media)

    def _same_on_both_sides(self, result: Result) -> Result:
        text = json.dumps(result, ensure_ascii=False)
        if self.code.kind == "builder" and not result.crash:
            text = with_marks(text, self._media)
        return Result(*json.loads(self._placeless(text)))

    def _vetted(self, worker: Worker, result: Result) -> Result:
        """Raises a Problem if the environment is at fault, and not the code."""
        if worker.said.get("is_missing"):
            raise self._missing(self._placeless(result.crash))
        if file := next(filter(self._same_code.is_shared, worker.said.get("loaded", ())), None):
            raise Problem(
                f"{quote(self.code.name)} loads {quote(file, 300)} from outside its checkout, so both sides "
                "would run the same code. Import it by a relative path, or install it as editable."
            )
        return result

    def _missing(self, what: str) -> Problem:
        return Problem(f"{quote(self.code.name)} cannot run here: {what.rstrip('.')}. {self.host.advice}")

    def _gateway_env(self, address: str) -> dict[str, str]:
        return pointing_at(self.gateway(address)) if self.gateway else {}


program_of = cache(Program)
