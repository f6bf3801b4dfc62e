"""The command line.

A command is a module with `add_options(parser)` and `run(options)`. It imports anything heavy
inside `run`, so that help and option errors come at once.
"""

import argparse
import errno
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from farm import __version__
from farm.cluster.s3 import mirrored
from farm.commands.encoding import use_utf8
from farm.commands.job_file import job_arguments
from farm.errors import InputError, RunError, command_line

COMMANDS = {
    "corpus": "import, segment, check or synthesise a corpus",
    "calibrate": "measure how well one word or recording tells the dialect",
    "ensemble": "measure how well a speaker's words together tell it, and which words",
    "spontaneous": "train on words, test on continuous speech",
    "identity": "show how much a split that leaks speakers flatters a model",
    "fuse": "combine several models, or several kinds of features",
    "audit": "check whether a model can hear the room or the microphone instead",
    "explore": "show which words and measures separate which dialects",
    "distances": "measure and map how far apart speakers or sites sound",
    "locate": "measure how well a new speaker can be placed on the map",
    "embed": "write the speech encoder's vector for each utterance",
    "compare": "set finished runs side by side, with paired tests",
    "train": "train and save a classifier for new recordings",
    "predict": "classify recordings with a saved classifier",
    "evaluate": "measure a saved classifier on another labelled corpus",
    "serve": "open a page on this computer to try a saved classifier",
    "ui": "open MLflow's view of the runs",
    "submit": "run a command or a job file on a cluster",
    "cluster": "check a cluster file before anything is billed",
    "cache": "show or prune what FARM_HOME holds",
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="farm",
        description="Measure how well the dialects in a corpus can be told apart.",
        epilog="Start with `farm corpus import`. `farm COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:], allow_abbrev=False
        )
        if name in arguments[:1]:
            import_module(f"{__name__}.{name}").add_options(command)
    job_finder = argparse.ArgumentParser(prog="farm", add_help=False, allow_abbrev=False)
    job_finder.add_argument("--job", type=Path)
    if (job := job_finder.parse_known_args(arguments)[0].job) and arguments[0] in COMMANDS:
        # The file's options go first, so that typed ones override them.
        arguments = [arguments[0], *job_arguments(job, arguments[0]), *arguments[1:]]
    options, unknown = parser.parse_known_args(arguments or ["--help"])
    if unknown:  # refused by the command, whose usage shows what it does take
        commands.choices[options.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    return options


@command_line()
def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        use_utf8()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # as schedulers end a run
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        with mirrored(options):
            import_module(f"{__name__}.{options.command}").run(options)
    except InputError as error:
        return _fail(str(error), 2)
    except RunError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted. Finished work is kept: run the same command to go on.", 130)
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _fail(
                f"The disk is full ({error.filename}). Finished work is kept: free some space "
                "(see `farm cache`) and run the same command again.",
                1,
            )
        if error.filename is None:
            raise
        return _fail(f"{error.filename}: {error.strerror}. Check the path and its rights.", 2)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"farm: {message}", file=sys.stderr)
    return status
