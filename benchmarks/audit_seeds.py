"""How often audit and explore are right about ten seeds of the synthetic demo corpus.

The confounded corpus has no dialect in its speech, only in its equipment. A planted difference
is a word's F1, F2, duration or pitch peak whose targets differ between the dialects.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Result
from farm.corpus.load import load_corpus
from farm.corpus.synthetic import SIZES, Design, planted, write_corpus
from farm.evaluation.folds import make_folds
from farm.experiments.audit import audit
from farm.experiments.explore import explore
from farm.experiments.study import Study
from farm.runtime.farm import Farm

SEEDS = 10


def studies(**changes: bool) -> Iterator[tuple[Design, Study]]:
    for seed in range(SEEDS):
        design = replace(SIZES["demo"], seed=seed, **changes)
        with tempfile.TemporaryDirectory() as home, Farm(Path(home), workers=0) as farm:
            corpus = load_corpus(write_corpus(Path(home, "corpus"), design))
            yield design, Study(corpus, make_folds(corpus.speakers, seed=seed), farm, seed)


def flags(study: Study) -> list[str]:
    return [name for name, check in audit(study).details["checks"].items() if check["flagged"]]


def findings(study: Study) -> set[tuple[str, str]]:
    found = explore(study).details["findings"]
    return set(zip(found["word"], found["measure"], strict=True))


def tally(audits: list[list[str]]) -> str:
    names = Counter(name for raised in audits for name in raised)
    return f"{sum(map(bool, audits))} of {SEEDS}" + (f" {dict(names)}" if names else "")


def measure() -> Iterator[Result]:
    audits = [flags(study) for _, study in studies(null=True, confound=True)]
    caught = sum("non_speech" in raised for raised in audits)
    yield Result("Confounded corpora flagged", tally(audits), "at least 9", caught >= 9)

    nulls = [(flags(study), findings(study)) for _, study in studies(null=True)]
    audits = [raised for raised, _ in nulls]
    yield Result("Null corpora flagged", tally(audits), "at most 1", sum(map(bool, audits)) <= 1)
    yield Result("Null corpora with a finding", f"{sum(bool(f) for _, f in nulls)} of {SEEDS}")

    audits, hits, misses = [], Counter[str](), Counter[str]()
    for design, study in studies():
        audits.append(flags(study))
        found = findings(study)
        differs = planted(design).drop(columns="dialect").groupby("word").nunique().stack() > 1
        for word, name in differs.index[differs]:
            (hits if (word, name) in found else misses)[name] += 1
    yield Result("Corpora with dialects and no confound flagged", tally(audits))
    shares = [f"{name} {hits[name]} of {total}" for name, total in (hits + misses).items()]
    yield Result("Planted differences found", ", ".join(shares))
