"""The command line. Each command is a module, loaded only when it is used."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from prompt_eval import __version__
from prompt_eval.core.masking import learn_environment, mask
from prompt_eval.core.options import LEFTOVERS

# Each module has a click command named `command`.
COMMANDS = {
    name: f"prompt_eval.commands.{name.replace('-', '_')}"
    for name in (
        *("run", "compare", "action", "demo", "init", "check", "draft", "coverage", "add-case", "update"),
        *("calibrate", "migrate", "drift", "canary"),
    )
}


class _Stream(io.TextIOWrapper):
    """Shows no key, whoever prints. A reader that has left changes neither the work nor the exit code."""

    def write(self, text: str) -> int:
        with suppress(BrokenPipeError):
            super().write(mask(text))
        return len(text)

    def flush(self) -> None:
        try:
            super().flush()
        except BrokenPipeError:  # what is buffered needs somewhere to go, or closing would fail too
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(COMMANDS[cmd_name]).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (Exception, KeyboardInterrupt) as error:
            from prompt_eval.commands.output import print_error
            from prompt_eval.gate.verdict import NOT_MEASURED
            from prompt_eval.pipeline import explain

            print_error(explain(error))
            sys.exit(NOT_MEASURED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="prompt-eval")
def cli() -> None:
    """Tells whether a change made a prompt worse.

    Exits with 0 for `pass` and `skip`, 1 for `review` and `fail`, and 2 when it could not measure.
    """


def main(arguments: list[str] | None = None) -> None:
    # A run builds many small objects that live to its end, which the collector would scan again and again.
    gc.set_threshold(200_000, 50, 1000)
    # Pydantic would search every installed package for plugins, some of which trace what it validates.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # A cancelled job gets SIGTERM, and a background job starts with SIGINT ignored. Both end in `error`.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    learn_environment()
    sys.stdout, sys.stderr = (
        _Stream(each.buffer, each.encoding, "replace", line_buffering=True)
        for each in (sys.stdout, sys.stderr)
    )
    try:
        cli(arguments, prog_name="prompt-eval")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second one must not leave processes behind
        LEFTOVERS.close()
        gc.freeze()  # spares one more scan at exit
