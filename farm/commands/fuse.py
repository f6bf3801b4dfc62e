"""`farm fuse`."""

import argparse
import math
from pathlib import Path

from farm.commands.corpus.options import comma_list
from farm.commands.options import add_search_options, add_study_options
from farm.commands.running import build_on, run_experiment
from farm.experiments.arguments import check_fusion


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs",
        metavar="DIR",
        nargs="+",
        type=_folders,
        help="fuse these `farm calibrate` runs, on their own corpus and folds, not the streams",
    )
    parser.add_argument(
        "--lengths",
        metavar="S1,S2",
        type=_seconds,
        help="also test on pieces of so many seconds, or none (default: 3,10,30; none with --runs)",
    )
    add_search_options(parser)
    add_study_options(parser)


def run(options: argparse.Namespace) -> None:
    settings = dict(options.set)
    folders = [
        *{folder.resolve(): folder for named in options.runs or () for folder in named}.values()
    ]
    if folders:
        check_fusion(len(folders), has_settings=bool(settings))
        build_on(options, folders)
    else:
        from farm.models.multistream.systems import stream_candidates

        stream_candidates(settings)  # refuses a bad --set before the corpus is read
    run_experiment(
        options, lambda study: study.fuse(folders, settings=settings, lengths=options.lengths)
    )


def _folders(text: str) -> list[Path]:
    """A job file joins its lists with commas."""
    return [Path(text)] if Path(text).exists() else [Path(name) for name in comma_list(text)]


def _seconds(text: str) -> list[float]:
    try:
        lengths = [] if text == "none" else [float(length) for length in comma_list(text)]
    except ValueError:
        lengths = [math.nan]
    if not all(0.1 <= length <= 86_400 for length in lengths):
        raise argparse.ArgumentTypeError(f"{text!r} is not lengths from 0.1 s up, such as 3,10,30")
    return lengths
