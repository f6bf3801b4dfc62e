"""`farm distances`."""

import argparse

from farm.commands.corpus.options import comma_list, positive_integer
from farm.commands.options import add_corpus_options, add_material_options, add_place_options
from farm.commands.running import run_experiment


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        choices=["speaker", "site"],
        default="speaker",
        help="compare speakers (default), or each site's speakers together",
    )
    parser.add_argument(
        "--clusters",
        metavar="N",
        type=positive_integer,
        help="default: the most, up to 8, that are well apart",
    )
    parser.add_argument(
        "--reference",
        metavar="NAME",
        help="also give everyone's distance from this speaker, site or dialect, or COLUMN=VALUE",
    )
    parser.add_argument(
        "--remove",
        metavar="COLUMN,...",
        type=comma_list,
        help="take out what goes with these columns, such as the microphone or the fieldworker",
    )
    parser.add_argument(
        "--checkpoint", metavar="NAME", help="the speech encoder (default: openai/whisper-small)"
    )
    add_place_options(parser)
    add_material_options(parser)
    add_corpus_options(parser)


def run(options: argparse.Namespace) -> None:
    names = ["by", "clusters", "reference", "remove", "checkpoint"]
    own = {
        name: getattr(options, name) for name in [*names, "places", "outlines", "words", "speech"]
    }
    run_experiment(options, lambda study: study.distances(**own))
