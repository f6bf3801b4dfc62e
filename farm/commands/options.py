"""The options that experiments share."""

import argparse
import os
from pathlib import Path

from farm.commands.corpus.options import add_reading_options, comma_list
from farm.models.registry import AUTO, MODELS


class UsualCorpus(str):
    """FARM_CORPUS, which unlike a typed --corpus gives way to that of a run being built on."""


def add_corpus_options(parser: argparse.ArgumentParser, out: str = "") -> None:
    """The corpus, and where the work is done. `out` is the help for a required --out."""
    parser.add_argument(
        "--corpus",
        metavar="MANIFEST",
        default=UsualCorpus(os.environ.get("FARM_CORPUS", "")) or None,
        help="default: $FARM_CORPUS, or else a synthetic demo corpus",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        required=bool(out),
        help=out or "folder for the results (default: a new one under results/)",
    )
    parser.add_argument("--job", metavar="FILE", type=Path, help="take options from a YAML file")
    add_reading_options(parser)
    parser.add_argument(
        "--workers",
        metavar="N",
        type=_whole_number,
        help="cores to use (default: all); 0 works in this process, without Ray",
    )


def add_study_options(parser: argparse.ArgumentParser, out: str = "") -> None:
    """The corpus and its folds."""
    add_corpus_options(parser, out)
    group = parser.add_argument_group("folds")
    group.add_argument(
        "--folds",
        metavar="OUTER,INNER",
        type=_fold_counts,
        help="default: 5,5, or what suits a small corpus",
    )
    group.add_argument(
        "--group-by",
        metavar="COLUMN",
        help="what folds keep apart (default: site if each dialect has three, else speaker)",
    )
    group.add_argument("--seed", metavar="N", type=_whole_number, help="default: 0")


def add_model_options(
    parser: argparse.ArgumentParser, default: str = "gmm", *, searches: bool = True
) -> None:
    parser.set_defaults(usual_model=default)
    parser.add_argument(
        "--model",
        type=_model_name,
        metavar="NAME",
        help=f"{AUTO} (the most accurate), {', '.join(MODELS)}, or your own as module:Class "
        f"(default: {default})",
    )
    parser.add_argument(
        "--features",
        metavar="FILE",
        help="vectors to classify, a row for each row of the manifest (.npy or .csv); or encoder "
        "or mfcc. For a scikit-learn --model, or else a linear classifier",
    )
    add_search_options(parser, searches=searches)


def add_search_options(parser: argparse.ArgumentParser, *, searches: bool = True) -> None:
    add_set_option(parser, "KEY=V1,V2", "the values to try for one of the model's settings")
    if searches:
        parser.add_argument(
            "--search",
            choices=["halving", "grid"],
            default="halving",
            help="drop poor settings early (halving, the default), or try all on every fold",
        )
    parser.add_argument(
        "--dry-run", action="store_true", help="estimate the fits, CPU hours and disk, and stop"
    )


def add_set_option(parser: argparse.ArgumentParser, form: str, meaning: str) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar=form,
        help=f"{meaning}; may be repeated",
    )


def add_copies_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--copies",
        action="store_true",
        help="also learn from altered copies, as `farm train` does, so as to ignore the room",
    )


def add_words_option(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--words", metavar="A,B", type=comma_list, help=f"default: {default}")


def add_place_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("maps")
    group.add_argument(
        "--places",
        metavar="TABLE",
        type=Path,
        help="latitude and longitude for each speaker or site (default: the manifest's)",
    )
    group.add_argument(
        "--outlines",
        metavar="GEOJSON",
        type=Path,
        help="areas and borders to draw (default: the world's coasts and countries)",
    )


def add_material_options(parser: argparse.ArgumentParser) -> None:
    add_words_option(parser, "all")
    parser.add_argument(
        "--speech", action="store_true", help="use a corpus's continuous speech, and not its words"
    )


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="the folder that `farm train` wrote")
    parser.add_argument(
        "--model",
        dest="own_class",
        metavar="MODULE:CLASS",
        help="the model's class, for a classifier that was trained with one of your own",
    )


def _model_name(text: str) -> str:
    if text not in (*MODELS, AUTO, "linear") and ":" not in text:
        known = ", ".join([AUTO, *MODELS])
        raise argparse.ArgumentTypeError(
            f"invalid choice: {text!r} (choose from {known}, or module:Class)"
        )
    return text


def _whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31 - 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to two billion")
    return int(text)


def _fold_counts(text: str) -> tuple[int, int]:
    counts = [count.strip() for count in text.split(",")]
    if len(counts) != 2 or not all(c.isdecimal() and 2 <= int(c) <= 1000 for c in counts):
        raise argparse.ArgumentTypeError(f"{text!r} is not two counts from 2 to 1000, such as 5,5")
    return int(counts[0]), int(counts[1])


def _setting(text: str) -> tuple[str, list[str]]:
    key, equals, values = text.partition("=")
    if not (equals and key.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form components=64,128")
    return key.strip().replace("-", "_"), comma_list(values)
