"""The manual's figures for harder audio: `python -m benchmarks.robustness [PART ...]`.

All are nested, on english-accents: each fold chooses, learns and sets its threshold on its own
training speakers, and its test speakers are then degraded by other means than the product's own.
With whisper-small each part takes up to 30 minutes of CPU.
FARM_HOME keeps the features and the fits.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from scipy import signal

import farm
from benchmarks import confounds
from benchmarks.harness import corpus_manifest
from farm.corpus.alterations.alteration import CONDITIONS
from farm.corpus.alterations.effects import by_telephone
from farm.corpus.alterations.rows import with_rows
from farm.corpus.audio import read_utterances
from farm.corpus.load import load_corpus
from farm.evaluation.folds import Fold, Split
from farm.evaluation.metrics import balanced_accuracy
from farm.evaluation.scores import ScoreTable, join
from farm.evaluation.typicality import DECLINED
from farm.nested.copies import with_conditions, with_copies
from farm.nested.procedure import Evaluation, cross_validate
from farm.nested.recipe import Recipe
from farm.nested.rules import decisions_on
from farm.nested.setup import SPEECH, Setup
from farm.runtime.fit import Fit
from farm.sampling import RATE

Degrade = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]  # samples, speaker's number
THREE = ("arabic", "french", "mandarin")


@cache
def real_noises() -> list[np.ndarray]:
    files = sorted(corpus_manifest("noises").parent.glob("*.ogg"))
    clips = (soundfile.read(file) for file in files)
    return [soxr.resample(soxr.resample(clip, rate, 8000), 8000, RATE) for clip, rate in clips]


def five_seconds(samples: np.ndarray, number: int, random: np.random.Generator) -> np.ndarray:
    return samples[random.integers(len(samples) - 5 * RATE) :][: 5 * RATE]


def real_noise(samples: np.ndarray, number: int, random: np.random.Generator) -> np.ndarray:
    noise = real_noises()[number % len(real_noises())]
    return confounds.mixed(samples, np.resize(noise, len(samples)), 10)


def echo(samples: np.ndarray, number: int, random: np.random.Generator) -> np.ndarray:
    return signal.fftconvolve(samples, confounds.response(0.6, 100 + number % 8))[: len(samples)]


def telephone(samples: np.ndarray, number: int, random: np.random.Generator) -> np.ndarray:
    return by_telephone(samples)


def written(study: Setup, name: str, degrade: Degrade, seconds: int = 600) -> Path:
    """The manifest of the degraded corpus, which is kept in FARM_HOME."""
    folder, rows = study.farm.home / "benchmark" / name, study.corpus.utterances
    if not (folder / "manifest.csv").is_file():
        folder.mkdir(parents=True, exist_ok=True)
        for number, speaker in enumerate(rows["speaker"]):
            (clip,) = read_utterances(rows.iloc[[number]])
            heard = degrade(clip[: seconds * RATE], number, np.random.default_rng(number))
            narrow = soxr.resample(heard, RATE, 8000)
            soundfile.write(folder / f"{speaker}.wav", narrow / (1.1 * abs(narrow).max()), 8000)
        table = rows[["speaker", "dialect"]].assign(path=rows["speaker"] + ".wav")
        table.to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def copied(study: Setup, copies: bool) -> Setup:
    return with_copies(study, [SPEECH]) if copies else study


def trained(setup: Setup, options: argparse.Namespace) -> Evaluation:
    """The nested part of `farm train`."""
    axes = {"checkpoint": [options.checkpoint]} if options.checkpoint else {}
    recipe = Recipe.speech(setup, options.model, axes)
    return cross_validate(setup, recipe.for_copies(setup) if setup.has_copies else recipe)


def without(setup: Setup, language: str) -> Setup:
    """The same folds and copies, less these speakers. No copy in their rooms is learnt from."""
    rows, speakers = setup.corpus.utterances, setup.corpus.speakers
    gone = np.flatnonzero(speakers["dialect"] == language)

    def less(split: Split) -> Split:
        return Split(split.number, np.setdiff1d(split.train, gone), np.setdiff1d(split.test, gone))

    folds = tuple(Fold(less(own.outer), tuple(map(less, own.inner))) for own in setup.folds.outer)
    corpus = replace(
        setup.corpus,
        utterances=rows[rows["dialect"] != language].reset_index(drop=True),
        speakers=speakers.replace({"dialect": {language: ""}}),
    )
    return Setup(corpus, replace(setup.folds, outer=folds), setup.farm, setup.seed)


def tested(
    evaluation: Evaluation, others: dict[str, pd.DataFrame], decline: float = DECLINED
) -> dict[str, tuple[ScoreTable, float]]:
    """Decisions on these rows, and the share declined. A fold scores its own test speakers' rows,
    and all those of strangers."""
    setup = evaluation.choice.setup
    rows, names = pd.concat(others.values(), ignore_index=True), setup.corpus.speakers.index
    sets = np.repeat(list(others), [len(own) for own in others.values()])
    strangers, first = ~rows["speaker"].isin(names), len(setup.corpus.utterances)
    folds = np.where(strangers, 0, setup.folds.numbers[names.get_indexer(rows["speaker"])])
    # A file of features holds one speaker's rows of one `piece`, so each row gets its own.
    rows = rows.assign(speaker=rows["speaker"].mask(strangers, names[0]), piece=-100.0 - rows.index)
    wider, tables, declined = setup.with_corpus(with_rows(setup.corpus, [rows])), [], []
    for fold, own in zip(setup.folds.outer, evaluation.folds, strict=True):
        scored = first + np.flatnonzero((folds <= 0) | (folds == own.number))
        taught = setup.training_rows(SPEECH, fold.outer.train)
        fits = [[Fit(system[SPEECH], taught, scored, own.number)] for system in own.systems]
        tables.append(own.rules.fused(wider.score(fits, "Testing")))
        declined.append(own.rules.typicality.of(decisions_on(wider, tables[-1])) < decline)
    order = np.argsort(np.concatenate([table.rows for table in tables]), kind="stable")
    table, refused = join(tables), np.concatenate(declined)[order]
    parts = {name: sets[table.rows - first] == name for name in others}
    return {name: (table.take(own), refused[own].mean()) for name, own in parts.items()}


def rows_of(manifest: Path) -> pd.DataFrame:
    return load_corpus(manifest).utterances


def conditions(study: farm.Study, options: argparse.Namespace) -> Iterator[str]:
    setup = with_conditions(copied(study, options.copies), [SPEECH])
    rows = setup.corpus.utterances[~np.isin(setup.kinds, CONDITIONS)]  # nothing is learnt from them
    corpus = replace(setup.corpus, utterances=rows.reset_index(drop=True))
    evaluation = trained(setup.with_corpus(corpus), options)
    mandarin = study.corpus.dialects.index("mandarin")

    def lines(others: dict[str, pd.DataFrame]) -> Iterator[str]:
        for name, (table, declined) in tested(evaluation, others, options.decline).items():
            false = np.sum(table.predicted[table.dialects != mandarin] == mandarin)
            right = table.correct.mean()  # the classes are of one size
            yield f"{name} | {right:.1%} | {declined:.1%} declined | {false} falsely mandarin"

    sentences = load_corpus(corpus_manifest("mandarin-sentences"), needs="speaker").utterances
    yield from lines({"clean": study.corpus.utterances, "mandarin-sentences": sentences})
    for degrade in (five_seconds, real_noise, echo, telephone):
        yield from lines({degrade.__name__: rows_of(written(study, degrade.__name__, degrade))})


def unknown(study: farm.Study, options: argparse.Namespace) -> Iterator[str]:
    """Each language is left out in turn."""
    rows, setup, shares = study.corpus.utterances, copied(study, options.copies), []
    for language in study.corpus.dialects:
        left_out = rows["dialect"] == language
        others = {"unknown": rows[left_out], "known": rows[~left_out]}
        found = tested(trained(without(setup, language), options), others, options.decline)
        shares.append([found[name][1] for name in others])
        yield "without {} | {:.1%} of it declined | {:.1%} of the others".format(
            language, *shares[-1]
        )
    yield "mean | {:.1%} | {:.1%}".format(*np.mean(shares, axis=0))


def rooms(study: farm.Study, options: argparse.Namespace) -> Iterator[str]:
    """The first 16 s of three accents, each in a room of its own."""
    three = farm.Study(study.corpus.source, None, study.farm, study.seed, dialects=THREE)
    own = three.dataset.labels.dialects
    other = (own + 1 + np.arange(len(own)) % 2) % 3

    def corpus(confound: Degrade, name: str, which: np.ndarray) -> Path:
        return written(three, name, lambda x, n, random: confound(x, which[n], random), 16)

    plain = farm.Study(corpus(lambda x, *_: x, "three", own), None, study.farm, study.seed)
    figure = balanced_accuracy(trained(copied(plain, options.copies), options).utterances.table)
    yield f"no confound | {figure:.1%}"
    for confound in confounds.CONFOUNDS:
        name = confound.__name__
        placed = farm.Study(corpus(confound, name, own), None, study.farm, study.seed)
        swapped = {"swapped": rows_of(corpus(confound, f"{name}-swapped", other))}
        evaluation = trained(copied(placed, options.copies), options)
        tables = evaluation.utterances.table, tested(evaluation, swapped)["swapped"][0]
        yield "{} | {:.1%} | {:.1%} swapped".format(name, *map(balanced_accuracy, tables))


def main() -> None:
    parts = {part.__name__: part for part in (conditions, rooms, unknown)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default="auto")
    parser.add_argument("--checkpoint")
    parser.add_argument("--copies", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--decline", type=float, default=DECLINED)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    manifest = corpus_manifest("english-accents")
    with farm.Study(manifest, seed=options.seed, workers=options.workers) as study:
        for part in options.parts:
            for line in parts[part](study, options):
                print(f"| {line} |", flush=True)


if __name__ == "__main__":
    main()
