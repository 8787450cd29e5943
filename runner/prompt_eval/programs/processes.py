"""The processes that run the team's code. Each leads a group, so that whatever it starts ends with it."""

import itertools
import json
import os
import secrets
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from prompt_eval.core import limits
from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import mask
from prompt_eval.core.options import LEFTOVERS
from prompt_eval.core.text import well_formed
from prompt_eval.programs.types import Result

# Says how many seconds of a call have gone into waiting for a model.
Waited = Callable[[], float]
POLL_SECONDS = 0.25
TAIL_BYTES = 600
_numbers = itertools.count(2)


class Groups:
    """Once it is closed no process starts, whichever thread asks."""

    def __init__(self) -> None:
        self._open: dict[int, subprocess.Popen[bytes] | None] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        LEFTOVERS.callback(self._close)

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_closed:
                raise Problem("The run has ended.")
            process = subprocess.Popen(command, start_new_session=True, **options)
            self._open[process.pid] = process
        return process

    def adopt(self, group: int) -> None:
        with self._lock:
            self._open[group] = None
        if self._is_closed:
            self.end(group)

    def end(self, group: int) -> int | None:
        """The exit code, if it is a child of ours."""
        if group not in self._open:
            return None
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
        process = self._open.pop(group, None)
        return process.wait() if process else None

    def computing(self) -> int:
        """How many of the leaders, and of us, have work for a processor just now. Only Linux says."""
        count = 0
        for process in (os.getpid(), *self._open):
            with suppress(OSError):
                count += b") R " in Path(f"/proc/{process}/stat").read_bytes()
        return count

    def _close(self) -> None:
        with self._lock:
            self._is_closed = True
        for group in list(self._open):
            self.end(group)


def new_address() -> str:
    """A loopback address of its own names a worker, also to the gateway."""
    return f"127.{'.'.join(map(str, (2**16 + next(_numbers)).to_bytes(3)))}"


def run_command(
    groups: Groups,
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    given: bytes = b"",
    waited: Waited = float,
) -> Result:
    """Its value is what it printed. Files stand in for pipes, which a leftover child could hold open."""
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        stdin.write(given)
        stdin.seek(0)
        process = groups.start(command, cwd=folder, env=env, stdin=stdin, stdout=out, stderr=log)
        started, has_ended = time.monotonic(), False
        while not has_ended and time.monotonic() - started - waited() < timeout:
            with suppress(subprocess.TimeoutExpired):
                has_ended = process.wait(POLL_SECONDS) is not None
            has_ended |= out.tell() > limits.RESULT_BYTES
        groups.end(process.pid)
        if not has_ended:
            return _hung(timeout)
        if out.tell() > limits.RESULT_BYTES:
            return TOO_LARGE
        if process.returncode:
            return Result(crash=f"exit code {process.returncode}: {_tail(log) or _tail(out)}".rstrip(": "))
        out.seek(0)
        return Result(out.read().decode("utf-8-sig", "replace"))


class Worker:
    """A process that has loaded a function, and is sent one line of JSON for each call."""

    def __init__(
        self, groups: Groups, group: int, channel: socket.socket, log: IO[bytes], address: str
    ) -> None:
        self.address = address
        self.parent = ""  # the address of the worker that it is a copy of
        self.said: dict[str, Any] = {}  # its last message
        self._groups = groups
        self._group = group
        self._channel = channel
        self._log = log

    @property
    def is_alive(self) -> bool:
        return bool(self.said)

    @classmethod
    def start(
        cls, groups: Groups, command: Sequence[str], folder: Path, env: Mapping[str, str], address: str
    ) -> "Worker":
        """It loads the function, and `receive` then says how that went."""
        ours, theirs = socket.socketpair()
        log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            streams = {
                "stdin": subprocess.DEVNULL,
                "stdout": log,
                "stderr": log,
                "pass_fds": [theirs.fileno()],
            }
            process = groups.start([*command, str(theirs.fileno())], cwd=folder, env=env, **streams)
        return cls(groups, process.pid, ours, log, address)

    def fork(self, address: str, env: Mapping[str, str], modules: Sequence[str]) -> "Worker":
        """A copy that has the imports behind it. `modules` are those that an earlier copy went on to need."""
        name = f"\0prompt-eval-{secrets.token_hex(16)}"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(name)
            listener.listen()
            listener.settimeout(limits.LOAD_SECONDS)
            self._send(json.dumps({"fork": name, "address": address, "env": env, "modules": modules}))
            copy = Worker(self._groups, 0, listener.accept()[0], self._log, address)
        copy.parent, copy._group = self.address, copy.receive(limits.LOAD_SECONDS).value
        if not copy.is_alive:
            raise ChildProcessError
        self._groups.adopt(copy._group)
        return copy

    def call(self, values: str, timeout: float, waited: Waited = float) -> Result:
        """`values` is JSON."""
        with suppress(OSError):  # it has died, which reading shows
            self._send(f'{{"values": {values}}}')
        return self.receive(timeout, waited)

    def receive(self, timeout: float, waited: Waited = float) -> Result:
        self.said, line, started = {}, bytearray(), time.monotonic()
        self._channel.settimeout(POLL_SECONDS)
        while not line.endswith(b"\n"):
            try:
                piece = self._channel.recv(2**16)
            except TimeoutError:
                if time.monotonic() - started - waited() < timeout:
                    continue
                return _hung(timeout)
            except OSError:
                piece = b""
            if not piece:
                return Result(crash=f"the process ended: {_tail(self._log)}".rstrip(": "))
            line += piece
            if len(line) > limits.RESULT_BYTES:
                return TOO_LARGE
        self.said = json.loads(line)
        return Result(self.said.get("value"), mask(well_formed(self.said.get("crash", ""))))

    def close(self) -> None:
        self._groups.end(self._group)
        self._channel.close()

    def _send(self, line: str) -> None:
        self._channel.settimeout(limits.LOAD_SECONDS)
        self._channel.sendall(f"{line}\n".encode())


TOO_LARGE = Result(crash=f"its result is over {limits.RESULT_BYTES // 2**20} MiB")


def _hung(timeout: float) -> Result:
    return Result(crash=f"no result in {timeout:g} s, which is the suite's `timeout`", has_hung=True)


def _tail(log: IO[bytes]) -> str:
    size = os.fstat(log.fileno()).st_size
    text = os.pread(log.fileno(), 8 * TAIL_BYTES, max(0, size - 8 * TAIL_BYTES)).decode(errors="replace")
    return " ".join(mask(text).split())[-TAIL_BYTES:]
