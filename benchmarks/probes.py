"""`supervector` and `encoder`'s probe from 2,000 to 20,000 speakers, on generated features.

Each speaker has one utterance: 3 s of cepstra, or the 55 kB that the default encoder keeps. Four
fifths train, at both penalties of the default search, and the rest are scored. Each size has a
process of its own, whose peak memory includes the features.
"""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, apart, peak_gigabytes
from farm.models.examples import Examples, TrainingSet
from farm.models.registry import model_class

SIZES = (2_000, 20_000)
DIALECTS = 7
SHAPES = {"supervector": ((300, 20), np.float32), "encoder": ((6, 4608), np.float16)}


def generated(name: str, dialects: np.ndarray) -> list[np.ndarray]:
    """Noise, with a faint pattern for each dialect."""
    random, (shape, kind) = np.random.default_rng(0), SHAPES[name]
    patterns = 0.02 * random.standard_normal((DIALECTS, *shape), np.float32)
    if name == "supervector":  # it hears how frames are spread, and not their order
        patterns = 0.5 * np.sign(patterns) * random.random((DIALECTS, 1, shape[1]), np.float32)
    return [
        (random.standard_normal(shape, np.float32) + patterns[d]).astype(kind) for d in dialects
    ]


def fit_and_score(name: str, count: int) -> tuple[float, float]:
    """CPU seconds and accuracy."""
    kind, dialects, cut = model_class(name), np.arange(count) % DIALECTS, count * 4 // 5
    models = kind.grid({"penalty": kind.space["penalty"]})
    (extractor,), features = models[0].extractors(), generated(name, dialects)
    train = TrainingSet(
        features={extractor: features[:cut]},
        dialects=dialects[:cut],
        speakers=np.arange(cut),
        groups=np.arange(cut),
        genders=np.full(cut, ""),
        dialect_names=list(map(str, range(DIALECTS))),
    )
    test, start = Examples(features={extractor: features[cut:]}), time.process_time()
    scores = [model.fit(train).score(test) for model in models]
    return time.process_time() - start, float(np.mean(scores[-1].argmax(axis=1) == dialects[cut:]))


def in_this_process(name: str, count: int) -> tuple[float, float, float]:
    fit_and_score(name, 50)  # loads the compiled code
    return *fit_and_score(name, count), peak_gigabytes()


def measure() -> Iterator[Result]:
    for name in SHAPES:
        few, many = (apart(in_this_process, name, count) for count in SIZES)
        ratio = many[0] / few[0]
        text = (
            f"{ratio:.1f}× the time ({few[0]:.1f} s to {many[0]:.1f}), {few[2]:.2f} GB to "
            f"{many[2]:.2f}; accuracy {few[1]:.0%} to {many[1]:.0%} (generated features)"
        )
        work = f"`{name}` fits, 2,000 to 20,000 speakers"
        yield Result(work, text, "12× and 4 GB at most", ratio <= 12 and many[2] < 4)
