"""`farm calibrate`."""

import argparse

from farm.commands.options import add_model_options, add_study_options, add_words_option
from farm.commands.running import check_settings, run_experiment


def add_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_words_option(parser, "the thesis's four, or else the four that most speakers said")
    add_study_options(parser)


def run(options: argparse.Namespace) -> None:
    check_settings(options)
    from farm.experiments.calibration import calibrate

    run_experiment(
        options,
        lambda study: calibrate(study, options.model, axes=dict(options.set), words=options.words),
    )
