"""The `moabsim` command. Each subcommand is the `command` of its own module, imported only when it is run."""

import importlib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from moabsim.diagnostics import InputError, printable
from moabsim.process import collector_paused

TASKS = {
    "Check a config": {
        "lint": "Find mistakes in a moab.cfg or maui.cfg.",
        "show": "Show what a policy really grants and limits.",
        "rule": "Describe a lint rule or a parameter, or list the rules.",
        "lsp": "Serve lint to an editor.",
    },
    "Find out what happened": {
        "explain": "Tell why jobs wait, and when they start.",
        "audit": "Check whether the scheduler did what its policy says.",
    },
    "Try a change": {
        "simulate": "Replay jobs under a policy.",
        "compare": "Show what another policy, mode, cluster or load would change.",
        "tune": "Try values for weights and limits, and show the trade-offs.",
    },
    "Keep a promise": {
        "verify": "Check a promise, such as that a QOS never costs time.",
        "test": "Check scenarios and case folders against what they expect.",
    },
    "Convert": {
        "convert": "Print jobs, nodes or events as CSV.",
        "export": "Carry a policy over to Slurm.",
    },
}
COMMANDS = [name for commands in TASKS.values() for name in commands]

UNUSABLE_INPUT = 2
INTERRUPTED = 130  # what a shell reports for SIGINT
PIPE_CLOSED = 141  # and for SIGPIPE


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with collector_paused():
            command: click.Command = importlib.import_module(f"moabsim.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, commands in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _without_tracebacks(ctx):  # --help and --version print here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
            ctx.color = False
        with _without_tracebacks(ctx):
            return super().invoke(ctx)


@contextmanager
def _without_tracebacks(ctx: click.Context) -> Iterator[None]:
    if sys.stdout is None:
        click.echo("moabsim: error: standard output is closed", err=True)
        ctx.exit(UNUSABLE_INPUT)
    sys.stderr = sys.stderr or io.StringIO()  # closed, as by 2>&-
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # so that a closed pipe is met here, not as Python shuts down
    except InputError as error:
        click.echo(error.describe(), err=True)
        ctx.exit(UNUSABLE_INPUT)
    except KeyboardInterrupt:
        ctx.exit(INTERRUPTED)
    except BrokenPipeError:
        _drop_unwritable_output()
        ctx.exit(PIPE_CLOSED)
    except OSError as error:
        _drop_unwritable_output()
        click.echo(printable(f"{error.filename or 'moabsim'}: error: {error.strerror or error}"), err=True)
        ctx.exit(UNUSABLE_INPUT)


def _drop_unwritable_output() -> None:
    """Or Python would try again as it shuts down, and report that too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="moabsim", prog_name="moabsim", message="%(prog)s %(version)s")
def main() -> None:
    """Lint a Moab or Maui policy, and see what it does to real jobs.

    \b
    Examples:
      moabsim lint moab.cfg
      moabsim explain moab.cfg --nodes pbsnodes.txt --jobs qstat.txt
      moabsim audit moab.cfg --nodes pbsnodes.txt --jobs accounting/
      moabsim compare moab.cfg --nodes 256x16 --jobs accounting/
    """
