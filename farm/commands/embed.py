"""`farm embed`."""

import argparse
import sys

from farm.commands.options import add_corpus_options, add_set_option
from farm.commands.running import open_study
from farm.errors import InputError
from farm.output import check_output


def add_options(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser, out="folder for vectors.npy, vectors.csv and rows.csv")
    add_set_option(parser, "KEY=VALUE", "an encoder setting, as in checkpoint=openai/whisper-base")


def run(options: argparse.Namespace) -> None:
    check_output(options.out, "embed")
    if several := [name for name, values in options.set if len(values) > 1]:
        raise InputError(f"--set {several[0]}: give one value, since nothing is searched here.")
    from farm.runtime.farm import Farm

    study = open_study(options, Farm(workers=options.workers))
    embeddings = study.embed(options.out, **{name: value for name, (value,) in options.set})
    for notice in study.read("path").notices:
        print(f"Note: {notice}", file=sys.stderr)
    print(
        "Wrote {:,} vectors of {:,} numbers to {}.".format(*embeddings.vectors.shape, options.out)
    )
