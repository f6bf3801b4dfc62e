"""`farm corpus check`."""

import argparse
import os
from dataclasses import replace

from farm.commands.corpus.options import add_reading_options, reading_arguments
from farm.errors import InputError


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", nargs="?", help="default: FARM_CORPUS")
    parser.add_argument("--corpus", metavar="PATH", help="the same, as experiments spell it")
    parser.add_argument("--group-by", metavar="COLUMN", help="what folds are to keep apart")
    add_reading_options(parser)


def run(options: argparse.Namespace) -> None:
    manifest = options.manifest or options.corpus or os.environ.get("FARM_CORPUS")
    if not manifest:
        raise InputError("Name the manifest to check, as in `farm corpus check manifest.csv`.")

    from farm.corpus import summary
    from farm.corpus.checks import LENGTH_RULES
    from farm.corpus.findings import Problem, unsettled
    from farm.corpus.labels import counted
    from farm.corpus.load import examine_corpus, way_out
    from farm.evaluation.folds import make_folds
    from farm.reporting.items import Table
    from farm.reporting.text import aligned, printable

    arguments = reading_arguments(options)
    skip_bad = arguments.pop("skip_bad")
    corpus, problems = examine_corpus(manifest, needs=None, **arguments)
    notes = ["This corpus is synthetic."] * corpus.synthetic + list(corpus.notices)
    if len(corpus.speakers) and not corpus.dialects:
        notes.append(
            "There is no dialect column, so only `farm distances`, `farm locate` and `farm embed` "
            "can use this corpus. `--column dialect=NAME` takes the labels from another column."
        )
        corpus = replace(corpus, utterances=corpus.utterances.assign(dialect="(none)"))
    elif len(corpus.dialects) > 1:
        try:
            folds = make_folds(corpus.speakers, group_by=options.group_by)
            notes += [f"Folds will test on {folds.held_out}.", *folds.notes]
        except InputError as error:
            problems.append(Problem(str(error), skippable=False))

    rows = corpus.utterances
    has_words = (rows["word"] != "").any()
    for title, tabulate, applies in (
        ("By dialect", summary.by_dialect, len(rows)),
        ("Speakers who said every word at least n times", summary.complete_speakers, has_words),
        ("By word, with each dialect's utterances", summary.by_word, has_words),
        ("By site", summary.by_site, len(rows) and "site" in corpus.speakers),
    ):
        if applies:
            print(title, aligned(Table(title, tabulate(corpus))), "", sep="\n")

    lines = [f"Note: {note}" for note in notes]
    by_rule = corpus.left_out[corpus.left_out["reason"].isin(LENGTH_RULES)]
    lines += [f"Left out: row {r.row}: {r.path}: {r.reason}." for r in by_rule.itertuples()]
    lines += [f"Problem: {manifest}: {problem.text}" for problem in problems] or ["No problems."]
    print("\n".join(map(printable, lines)), flush=True)
    if open_problems := unsettled(problems, skip_bad):
        raise InputError(
            f"{counted(len(open_problems), 'problem')} in {manifest}. {way_out(open_problems)}"
        )
