"""`farm audit`."""

import argparse
from pathlib import Path

from farm.commands.options import add_study_options, add_words_option
from farm.commands.running import run_experiment
from farm.errors import InputError
from farm.evaluation.run_folder import read_result


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--run",
        metavar="DIR",
        type=Path,
        help="a finished run, to see whom it gets wrong; its corpus and dialects are the default",
    )
    add_words_option(parser, "all, up to 20 utterances a speaker")
    add_study_options(parser)


def run(options: argparse.Namespace) -> None:
    if options.run:
        result = read_result(options.run)
        if options.out and options.out.resolve() == options.run.resolve():
            raise InputError(f"--out {options.out} would overwrite the run. Name another folder.")
        options.corpus = options.corpus or result.get("manifest")
        options.dialects = options.dialects or result.get("dialects")
    from farm.experiments.audit import audit

    run_experiment(options, lambda study: audit(study, words=options.words, run=options.run))
