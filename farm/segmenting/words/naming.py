"""Which word each candidate is.

Three speakers do not cover the dialects' ways to say a word, so the recordings teach each other:
a ridge classifier is trained on the present guesses for the other recordings, and guesses again.
Sounds that are no word of the list teach it what to refuse.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from farm.geography.alignment import unit

_SAMPLE, _DIMENSIONS = 2000, 768  # candidates from which the axes are found, and axes kept
_MOST_CANDIDATES, _FOR_EACH_WORD = 300, 8  # of one recording
_ROUNDS, _FOLDS, _PENALTY, _EXAMPLE_WEIGHT = 8, 16, 0.4, 3.0
# The score at which a word is as likely as not, and the score that one nat more takes.
_FIRST_EVEN, _FIRST_NAT = 0.17, 0.04  # by the examples alone
_EVEN, _NAT = 0.32, 0.1
_IN_TALK = 2.0  # nats against a sound that no pause parts from the next
_REPEATED = 0.35  # cosine above which two sounds of one recording are the same word
_LEAST_ROOM = 0.001  # no rival makes a candidate less likely than this factor does


@dataclass(frozen=True)
class Candidates:
    """One recording's, or one example speaker's."""

    vectors: Callable[[], np.ndarray]  # read when needed: a collection's would not fit in memory
    voices: np.ndarray  # whose each one is
    in_talk: np.ndarray  # whether it was cut out of a longer stretch


def word_probabilities(
    examples: Sequence[Candidates], words: np.ndarray, recordings: Sequence[Candidates]
) -> list[np.ndarray]:
    """For each recording, (candidates, words). `words` holds the examples' codes, in order."""
    project = _projection([*examples, *recordings])
    taught = np.concatenate([project(speaker) for speaker in examples])
    truth = np.eye(words.max() + 1, dtype=np.float32)[words]
    models = unit(truth.T @ taught)
    most = max(_MOST_CANDIDATES, _FOR_EACH_WORD * len(models))
    kept, rows, unlike, voices, handicaps = [], [], [], [], []
    for recording in recordings:
        vectors = project(recording)
        best = np.sort(np.argsort(-(vectors @ models.T).max(axis=1), kind="stable")[:most])
        kept.append(best)
        rows.append(vectors[best])
        unlike.append(rows[-1] @ rows[-1].T < _REPEATED)
        voices.append(recording.voices[best, None] == recording.voices[best])
        handicaps.append(_IN_TALK * recording.in_talk[best, None])
    guesses = [
        _guess((x @ models.T - _FIRST_EVEN) / _FIRST_NAT - handicap, apart, apart)
        for x, apart, handicap in zip(rows, unlike, handicaps, strict=True)
    ]

    folds = [range(n, len(rows), _FOLDS) for n in range(min(_FOLDS, len(rows)))]
    scatters = [sum(rows[n].T @ rows[n] for n in fold) for fold in folds]
    total = sum(scatters) + _EXAMPLE_WEIGHT * taught.T @ taught + _PENALTY * np.eye(len(taught.T))
    factors = [cho_factor(total - scatter) for scatter in scatters]
    for rounds_left in reversed(range(_ROUNDS)):
        usual = np.concatenate([truth, *guesses]).mean(axis=0)
        sums = [sum(rows[n].T @ (guesses[n] - usual) for n in fold) for fold in folds]
        everything = sum(sums) + _EXAMPLE_WEIGHT * taught.T @ (truth - usual)
        weights = [cho_solve(f, everything - own) for f, own in zip(factors, sums, strict=True)]
        scores = [x @ weights[n % _FOLDS] + usual for n, x in enumerate(rows)]
        # The less there is to learn from, the more a ridge shrinks its scores.
        believed = np.concatenate(guesses)
        typical = max(np.sum(np.concatenate(scores) * believed) / (believed.sum() + 1e-9), 0.25)
        for n, one_voice in enumerate(voices):
            # A voice that says few of the words is unlikely to say this one.
            shares = (one_voice @ guesses[n].sum(axis=1) + 0.5) / (one_voice.sum(axis=1) + 1)
            priors = np.log(shares / shares.max(initial=1e-9))[:, None] - handicaps[n]
            # Voices compete while we learn, or prompts that recur would be learnt as words.
            rivals = unlike[n] if rounds_left else unlike[n] & one_voice
            guesses[n] = _guess((scores[n] / typical - _EVEN) / _NAT + priors, unlike[n], rivals)
    found = [np.zeros((len(recording.voices), len(models))) for recording in recordings]
    for probabilities, best, guess in zip(found, kept, guesses, strict=True):
        probabilities[best] = guess
    return found


def _guess(log_odds: np.ndarray, unlike: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Probabilities, given that two rivals are seldom the same word.

    This is one-to-one assignment by belief propagation, with room for repeated and missing words.
    """
    odds = np.exp(np.minimum(log_odds, 20).astype(float))
    repeats = np.maximum((~unlike).sum(axis=1, keepdims=True), 1)
    rivals, room = rivals.astype(float), np.ones_like(odds)
    for _ in range(6):
        weighed = odds * room
        claims = odds / (1 + (weighed.sum(axis=1, keepdims=True) - weighed).clip(0))
        room = np.maximum(1 / (1 + rivals @ (claims / repeats)), _LEAST_ROOM)
    weighed = odds * room
    return (weighed / (1 + weighed.sum(axis=1, keepdims=True))).astype(np.float32)


def _projection(everyone: Sequence[Candidates]) -> Callable[[Candidates], np.ndarray]:
    """To rows of length about 1, without the speaker's mean, on the collection's main axes."""
    random = np.random.default_rng(0)
    share = _SAMPLE / sum(len(own.voices) for own in everyone)
    means = [own.vectors().mean(axis=0, dtype=np.float32) for own in everyone if len(own.voices)]
    centre = np.mean(means, axis=0)

    def centred(own: Candidates) -> np.ndarray:
        vectors = own.vectors() - centre
        return vectors - vectors.sum(axis=0) / (len(vectors) + 2)

    drawn = np.concatenate([centred(c)[random.random(len(c.voices)) < share] for c in everyone])
    spread = drawn.std(axis=0) + 1e-6
    drawn = unit(drawn / spread)
    variances, mixes = np.linalg.eigh((drawn @ drawn.T).astype(float))
    strong = np.flatnonzero(variances > 1e-4)[-_DIMENSIONS:]
    axes = drawn.T @ (mixes[:, strong] / np.sqrt(variances[strong])).astype(np.float32)
    return lambda own: unit(centred(own) / spread @ axes)
