"""`farm predict`."""

import argparse
import sys
from pathlib import Path

from farm.commands.corpus.options import add_column_option, positive_integer
from farm.commands.options import add_model_argument
from farm.commands.running import load_model
from farm.errors import InputError

_MOST_REASONS = 5


def add_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "sources", metavar="AUDIO_OR_MANIFEST", nargs="+", help="a manifest needs only `path`"
    )
    parser.add_argument(
        "--by",
        choices=["utterance", "speaker"],
        default="utterance",
        help="answer for each utterance (default), or for all of a speaker's together",
    )
    parser.add_argument(
        "--word",
        help="the word said, where no manifest gives it (default: the one in the file's name)",
    )
    parser.add_argument(
        "--speaker", metavar="NAME", help="who speaks in the audio files (default: one each)"
    )
    parser.add_argument(
        "--decline",
        metavar="SHARE",
        type=float,
        help="give no dialect where `typicality` is below this; 0 always answers "
        "(default: as trained, usually 0.05)",
    )
    add_column_option(parser)
    parser.add_argument(
        "--channel", type=positive_integer, metavar="N", help="from 1 (default: the mean of all)"
    )
    parser.add_argument(
        "--skip-bad", action="store_true", help="give unreadable audio a reason, and go on"
    )
    parser.add_argument(
        "--out",
        dest="answers",  # the other commands' `out` is a folder
        metavar="FILE.csv",
        type=_csv_file,
        help="write the answers here, so that Excel shows every letter (default: print them)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it is there")


def run(options: argparse.Namespace) -> None:
    from farm.corpus.labels import counted
    from farm.tables import csv_text, write_csv

    if options.answers and options.answers.exists() and not options.overwrite:
        raise InputError(f"{options.answers} is there already. Name another, or pass --overwrite.")
    classifier = load_model(options)
    if options.decline is not None:
        if not hasattr(classifier, "declining"):
            raise InputError(f"{options.model} is a locator. Leave out --decline.")
        classifier = classifier.declining(options.decline)
    answers = classifier.predict(
        options.sources,
        by=options.by,
        word=options.word,
        speaker=options.speaker,
        columns=dict(options.column),
        channel=options.channel,
        skip_bad=options.skip_bad,
    )
    if options.answers:
        write_csv(options.answers, answers.round(6))
        print(f"Wrote {options.answers}: {counted(len(answers), options.by)}.")
    else:
        print(csv_text(answers.round(6)), end="", flush=True)
    reasons = answers["reason"][answers["reason"] != ""].value_counts()
    for reason, count in reasons.head(_MOST_REASONS).items():
        answer = "dialect" if "predicted" in answers else "place"
        print(f"No {answer} for {counted(count, 'row')}: {reason}.", file=sys.stderr)


def _csv_file(text: str) -> Path:
    if not text.lower().endswith(".csv") or "://" in text:
        raise argparse.ArgumentTypeError(f"{text!r} is not a file here whose name ends in .csv")
    return Path(text)
