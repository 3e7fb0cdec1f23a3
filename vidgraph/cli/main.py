"""The entry point: every failure becomes one line, and Ctrl-C stops at once."""

import gc
import io
import logging
import os
import signal
import sys
import threading
from typing import Any

import click

from vidgraph.cli.commands import vidgraph
from vidgraph.support.errors import VidgraphError
from vidgraph.support.files import discard_unfinished
from vidgraph.support.parallel import progress


def run(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # Its complaints become our errors.
    try:
        with progress(sys.stderr.isatty()):
            # On Windows click would take a name such as clip[1].mp4 for a pattern.
            options: dict[str, Any] = {"standalone_mode": False, "windows_expand_args": False}
            return vidgraph.main(arguments, "vidgraph", **options) or 0
    except click.ClickException as error:
        message, status = error.format_message(), error.exit_code
    except (VidgraphError, OSError) as error:
        message, status = str(error), 1
    except MemoryError:
        message, status = "out of memory; use a frame range, a stride or a smaller --window", 1
    click.echo(f"vidgraph: {' '.join(message.splitlines())}", err=True)
    return status


def _stop(number: int, frame: object) -> None:
    if processes := sys.modules.get("multiprocessing"):
        for child in processes.active_children():
            child.kill()
    discard_unfinished()
    os.write(2, b"\nvidgraph: interrupted\n")
    os._exit(128 + number)


def main() -> None:
    """Run the command beside the main thread, which stays free to answer signals."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a small character set, which a file's name may not fit.
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    status = [1]
    worker = threading.Thread(target=lambda: status.append(run()))
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
    gc.freeze()  # Sweeping numba's many objects at exit would take a tenth of a short command.
    sys.exit(status[-1])
