"""GMM supervectors: how far an utterance pulls the means of mixtures fitted to all dialects."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from farm.features.deltas import shifted_deltas
from farm.features.extractor import Extractor
from farm.features.silence import is_speech
from farm.features.spectral import CEPSTRA, Mfcc
from farm.models.examples import Examples, TrainingSet
from farm.models.mixtures.bank import MixtureBank, affordable, fit_cost
from farm.models.mixtures.mixture import Mixture
from farm.models.mixtures.start import feature_scale
from farm.models.model import Axes, Model, State
from farm.models.probe.portions import MOST_ROWS, portions
from farm.models.probe.ridge import apply_probe, fit_probes

RELEVANCE = 4  # frames' worth of trust that MAP adaptation puts in the background mean
UTTERANCE_FRAMES_PER_COMPONENT = 4  # with fewer, most of a supervector stays unadapted
_SAMPLE_PER_COMPONENT = 300
_ITERATIONS = 10
_FRAMES_KEPT = 1_000_000  # under 3 hours of speech, and about 200 MB


@dataclass(kw_only=True)
class Supervector(Model):
    """Three background mixtures, MAP adaptation of their means, and a ridge classifier.

    The mixtures have `components`, a half and a quarter of that, or fewer where utterances are
    short. Together they even out the accidents of any one way to divide the sounds.
    """

    name = "supervector"
    version = 2
    score_kind = "margin"
    has_winner = False
    space: ClassVar[Axes] = {"cepstra": (8, 12), "penalty": (0.1, 1.0)}

    components: int = 256
    cepstra: int = 8
    penalty: float = 1.0

    def __post_init__(self) -> None:
        self.require_counts(components=2048, cepstra=CEPSTRA)
        self.require("penalty", 0 < self.penalty < np.inf, "a number above 0")

    def extractors(self) -> tuple[Extractor, ...]:
        return (Mfcc(band=self.band),)

    def shared_work(self) -> Hashable:
        return (type(self), self.band, self.seed, self.components, self.cepstra)

    def cost(self, seconds: float) -> float:
        return 0.01 + fit_cost(100 * seconds, self.components, 4 * self.cepstra) / 4

    def learn(self, train: TrainingSet) -> State:
        def speech_and_background() -> tuple[_Speech, MixtureBank]:
            speech = self._speech(train, _FRAMES_KEPT)
            return speech, self._background(speech)

        key, parts = (
            self.shared_work(),
            portions(train.labels, train.speakers, train.groups, train.sources),
        )
        speech, background = train.remember(key, speech_and_background)

        def vectors(rows: np.ndarray) -> np.ndarray:
            make = partial(supervectors, background.mixtures, speech, rows)
            return make() if len(parts) > 1 else train.remember((key, "vectors"), make)

        # Many vectors are too large to keep, so one pass serves all the usual penalties.
        usual = tuple(self.space.get("penalty", ()))
        penalties = usual if len(parts) > 1 and self.penalty in usual else (self.penalty,)
        probes = train.remember((key, penalties), lambda: fit_probes(vectors, parts, penalties))
        return background.to_state("background_") | probes[self.penalty]

    def apply(self, examples: Examples) -> np.ndarray:
        mixtures = MixtureBank.from_state(self.state_, "background_").mixtures
        vectors = partial(supervectors, mixtures, self._speech(examples, keeps=0))
        rows = np.arange(len(examples))
        if len(rows) > MOST_ROWS:
            parts = np.split(rows, range(MOST_ROWS, len(rows), MOST_ROWS))
            return np.concatenate([apply_probe(self.state_, vectors(part)) for part in parts])
        key = (self.shared_work(), self.state_["background_means"].tobytes())
        return apply_probe(self.state_, examples.remember(key, lambda: vectors(rows)))

    def _speech(self, examples: Examples, keeps: int) -> "_Speech":
        return _Speech(examples.features[self.extractors()[0]], self.cepstra, keeps)

    def _background(self, speech: "_Speech") -> MixtureBank:
        scale, lengths = feature_scale(speech), speech.lengths()
        largest = min(self.components, int(np.median(lengths)) // UTTERANCE_FRAMES_PER_COMPONENT)
        sizes = [affordable(largest >> halvings, sum(lengths)) for halvings in range(3)]
        steps = [max(1, sum(lengths) // (size * _SAMPLE_PER_COMPONENT)) for size in sizes]
        samples = [
            [own[-start % step :: step].copy() for step in steps]
            for start, own in zip(np.cumsum(lengths) - lengths, speech, strict=True)
        ]
        mixtures = [
            Mixture(size, seed=self.seed + halvings, max_iterations=_ITERATIONS).fit(
                np.concatenate([own[halvings] for own in samples]), scale=scale
            )
            for halvings, size in enumerate(sizes)
        ]
        return MixtureBank(mixtures, scale)


class _Speech(Sequence[np.ndarray]):
    """Each utterance's speech frames, less their mean, which is mostly voice and microphone.

    Up to `keeps` frames are kept. The others are made again when they are read.
    """

    def __init__(self, utterances: Sequence[np.ndarray], cepstra: int, keeps: int) -> None:
        self._utterances, self._cepstra, self._room = utterances, cepstra, keeps
        self._kept: dict[int, np.ndarray] = {}
        self._is_speech: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._utterances)

    def __getitem__(self, row: Any) -> Any:
        if row in self._kept:
            return self._kept[row]
        cepstra, speech = self._utterances[row][:, : self._cepstra], self._mask(row)
        centred = cepstra - cepstra[speech].mean(axis=0)
        frames = shifted_deltas(centred, window=2, shift=3, blocks=3)[speech]
        if len(frames) <= self._room:
            self._kept[row], self._room = frames, self._room - len(frames)
        return frames

    def lengths(self) -> list[int]:
        return [int(self._mask(row).sum()) for row in range(len(self))]

    def _mask(self, row: int) -> np.ndarray:
        if row not in self._is_speech:
            levels = self._utterances[row][:, 0] / np.sqrt(CEPSTRA)  # the mel bands' mean
            self._is_speech[row] = is_speech(levels)
        return self._is_speech[row]


def supervectors(
    mixtures: Sequence[Mixture], utterances: Sequence[np.ndarray], rows: np.ndarray
) -> np.ndarray:
    """For each of these utterances: the MAP shift of every mean, scaled so that squared distances
    between vectors bound the divergence between their adapted mixtures."""
    parts = [np.empty((len(rows), *mixture.means_.shape), np.float32) for mixture in mixtures]
    for place, row in enumerate(rows.tolist()):
        frames = utterances[row]
        for mixture, shifts in zip(mixtures, parts, strict=True):
            found = mixture.statistics(frames)
            np.divide(found.deviations, found.counts[:, None] + RELEVANCE, out=shifts[place])
    for mixture, shifts in zip(mixtures, parts, strict=True):
        shifts *= np.sqrt(mixture.weights_[:, None] / mixture.variances_)
    return np.hstack([shifts.reshape(len(rows), -1) for shifts in parts])
