"""`farm train`."""

import argparse
import sys

from farm.commands.options import (
    add_model_options,
    add_place_options,
    add_study_options,
    add_words_option,
)
from farm.commands.running import check_settings, model_arguments, run_experiment
from farm.errors import InputError
from farm.experiments.arguments import check_training


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        choices=["dialect", "location"],
        default="dialect",
        help="what to predict: the dialect (default), or the speaker's place on the map",
    )
    add_model_options(parser)
    add_words_option(parser, "those that half of each dialect's speakers said")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--ensemble", action="store_true", help="select the words, as `farm ensemble` does"
    )
    kind.add_argument(
        "--speech", action="store_true", help="use a corpus's continuous speech, and not its words"
    )
    kind.add_argument(
        "--fuse", action="store_true", help="fuse the feature streams, as `farm fuse` does"
    )
    parser.add_argument(
        "--copies",
        action=argparse.BooleanOptionalAction,
        help="also learn from copies in other rooms, cut short, in noise and by telephone "
        "(default: for auto and encoder)",
    )
    parser.add_argument(
        "--decline",
        metavar="SHARE",
        type=float,
        default=argparse.SUPPRESS,
        help="give no dialect to speech that is less typical than this share of the known "
        "dialects' speakers (default: 0.05; 0 always answers)",
    )
    add_place_options(parser)
    add_study_options(parser, out="folder for the classifier and its report")


def run(options: argparse.Namespace) -> None:
    check_training(
        **{name: getattr(options, name) for name in ("model", "words", "speech", "fuse", "target")}
    )
    if options.target == "location":
        if options.dry_run:
            raise InputError("--dry-run cannot estimate --target location. Leave it out.")
    elif not options.fuse:
        check_settings(options)
    else:
        from farm.models.multistream.systems import stream_candidates

        stream_candidates(dict(options.set))  # refuses a bad --set before the corpus is read
    names = ("ensemble", "speech", "fuse", "target", "places", "outlines", "copies", "decline")
    own = {name: getattr(options, name) for name in names if name in options}
    outcome = run_experiment(options, lambda study: study.train(**model_arguments(options), **own))
    if outcome:
        from farm.tracking.outbox import run_id

        saved = "Locator" if options.target == "location" else "Classifier"
        print(f"{saved}: {options.out}", file=sys.stderr)
        if logged := run_id(outcome.key):
            print(f"MLflow run id: {logged}")
