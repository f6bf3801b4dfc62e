"""`farm ensemble`."""

import argparse
from pathlib import Path

from farm.commands.options import add_model_options, add_study_options, add_words_option
from farm.commands.running import build_on, check_settings, run_experiment
from farm.errors import InputError


def add_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_words_option(parser, "those that half of each dialect's speakers said")
    parser.add_argument(
        "--protocol",
        choices=["nested", "thesis"],
        default="nested",
        help="test every speaker once (default), or use the thesis's one fixed split",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--calibration",
        metavar="DIR",
        type=Path,
        help="take the folds, and each fold's settings, from a finished `farm calibrate`",
    )
    source.add_argument(
        "--tune-each-word", action="store_true", help="search the settings for each word by itself"
    )
    add_study_options(parser)


def run(options: argparse.Namespace) -> None:
    check_settings(options)
    if options.calibration and options.set:
        raise InputError("--calibration already gives the settings. Leave out --set.")
    if options.calibration:
        build_on(options, [options.calibration])
    from farm.experiments.ensemble import Settings, ensemble
    from farm.experiments.finished import FinishedRun

    calibration = FinishedRun(options.calibration) if options.calibration else None
    if calibration and calibration.model != options.model:
        raise InputError(
            f"{options.calibration} is a calibration of {calibration.model}, not of "
            f"{options.model}. Pass --model {calibration.model}."
        )
    settings = Settings(options.model, dict(options.set), calibration, options.tune_each_word)
    run_experiment(
        options,
        lambda study: ensemble(study, settings, words=options.words, protocol=options.protocol),
    )
