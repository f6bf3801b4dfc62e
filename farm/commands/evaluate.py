"""`farm evaluate`."""

import argparse
from pathlib import Path

from farm.commands.corpus.options import add_reading_options
from farm.commands.options import add_model_argument
from farm.commands.running import load_model, run_experiment


def add_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("corpus", metavar="MANIFEST", help="other speakers, with their dialects")
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="folder for the results (default: a new one under results/)",
    )
    parser.add_argument(
        "--group-by",
        metavar="COLUMN",
        help="what the intervals count (default: site if each dialect has three, else speaker)",
    )
    add_reading_options(parser)
    parser.set_defaults(workers=0)


def run(options: argparse.Namespace) -> None:
    load_model(options)  # refuses a bad folder before the corpus is read
    run_experiment(options, lambda study: study.evaluate(options.model))
