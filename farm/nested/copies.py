"""Altered rows for a setup: copies to learn from, and conditions to be tested in.

A copy in a borrowed room holds some of its lender's audio. So a speaker borrows only from those who
are tested in the same outer fold: both then train a fold or neither does, and one set of copies
serves all folds. Where an inner split parts them, `Setup.training_rows` leaves the copy out.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from farm.corpus.alterations.alteration import CONDITIONS, Kind, Sample
from farm.corpus.alterations.rows import altered, chances, excerpts, room_samples, with_rows
from farm.evaluation.folds import NEVER_TESTED
from farm.nested.setup import Setup

COPIED_SECONDS = 60.0  # of a longer utterance
EXCERPT_SECONDS = (3.0, 8.0)
LENGTHS = (3.0, 5.0, 10.0)  # seconds of the excerpts that are tested
CONDITION_SECONDS = 5.0
_SAMPLED = 300  # utterances that are tested in each condition, but one for every speaker


def with_copies(setup: Setup, words: Sequence[str]) -> Setup:
    """With copies of the utterances of these words, which its fits then learn from.

    Each has an unaltered twin with the very same speech. Where the speech differs too, a model
    puts the difference down to that, and goes on hearing the room.
    """
    chosen = setup.rows(words, np.flatnonzero(_pools(setup) != _given_test(setup)))
    rows, seconds = setup.corpus.utterances.iloc[chosen], setup.dataset.seconds[chosen]
    make, lenders = partial(altered, band=setup.corpus.band), _Lenders(setup, anyone=False)
    seed = setup.seed
    whole = excerpts(rows, COPIED_SECONDS, chances(rows, "place of copy", seed))
    tables = [make(whole[seconds > COPIED_SECONDS], Kind.PLAIN, seed=seed)]
    for turn in range(2):
        own = 2 * seed + turn
        tables.append(make(whole, Kind.MOVED_WITH_ECHO, seed=own, rooms=lenders.rooms(rows, turn)))
        lengths = np.interp(chances(rows, "length of excerpt", own), [0, 1], EXCERPT_SECONDS)
        short = excerpts(rows, lengths, chances(rows, "place of excerpt", own))
        cut = short[seconds > lengths]  # the others are whole, and need only one more copy
        tables.append(make(cut if turn else short, Kind.DEGRADED, seed=own))
        tables.append(make(cut, Kind.PLAIN, seed=own))
        if not turn:
            tables.append(make(cut, Kind.MOVED, seed=own, rooms=lenders.rooms(cut, 2)))
    return setup.with_corpus(with_rows(setup.corpus, tables))


def with_conditions(setup: Setup, words: Sequence[str]) -> Setup:
    """With short excerpts of some utterances, and with noise, echo and a telephone on them."""
    rows = setup.corpus.utterances.iloc[setup.rows(words)]
    rows = rows.iloc[np.argsort(chances(rows, "sample", setup.seed))]
    each = max(1, _SAMPLED // rows["speaker"].nunique())
    rows = rows[rows.groupby("speaker").cumcount() < each].sort_index()
    places, seconds = chances(rows, "place", setup.seed), rows["end"] - rows["start"]
    tables = [
        excerpts(rows[long], length, places[long]).assign(piece=length)
        for length in LENGTHS
        if (long := (seconds > length + 1e-3).to_numpy()).any()
    ]
    cut = excerpts(rows, CONDITION_SECONDS, places)
    tables += [altered(cut, kind, seed=setup.seed, band=setup.corpus.band) for kind in CONDITIONS]
    return setup.with_corpus(with_rows(setup.corpus, tables))


def with_swapped_rooms(setup: Setup, rows: np.ndarray) -> tuple[Setup, np.ndarray]:
    """With these utterances in the rooms of other dialects' speakers, and the new rows.

    Nothing may be learnt from them, since anyone may have lent a room.
    """
    parents, start = setup.corpus.utterances.iloc[rows], np.zeros(len(rows))
    rooms = _Lenders(setup, anyone=True).rooms(parents, 0)
    cut = excerpts(parents, COPIED_SECONDS, start)
    table = altered(cut, Kind.SWAPPED, seed=setup.seed, band=setup.corpus.band, rooms=rooms)
    first = len(setup.corpus.utterances)
    return setup.with_corpus(with_rows(setup.corpus, [table])), first + np.arange(len(rows))


class _Lenders:
    """Who lends whom a room. It depends on the folds, the dialects and the seed, not on audio."""

    def __init__(self, setup: Setup, *, anyone: bool) -> None:
        self._samples, self._seed = room_samples(setup.corpus), setup.seed
        self._names, self._dialects = setup.corpus.speakers.index, setup.speaker_dialects
        self._pools, self._anyone = _pools(setup), anyone
        heard = np.flatnonzero(self._names.isin(self._samples))
        self._members: dict[int | None, dict[int, list[int]]] = {}
        for speaker in heard.tolist():
            for pool in (self._pools[speaker], None):
                dialects = self._members.setdefault(pool, {})
                dialects.setdefault(self._dialects[speaker], []).append(speaker)

    def rooms(self, rows: pd.DataFrame, turn: int) -> list[tuple[Sample, Sample] | None]:
        """Each row's own room and a borrowed one. A speaker's turns go round the dialects."""
        pairs = {name: self._rooms(name, turn) for name in rows["speaker"].unique()}
        return [pairs[name] for name in rows["speaker"]]

    def _rooms(self, name: str, turn: int) -> tuple[Sample, Sample] | None:
        speaker = self._names.get_loc(name)
        random = np.random.default_rng([self._seed, speaker])
        for pool in [self._pools[speaker], *[None] * self._anyone]:
            members = self._members[pool]
            if others := sorted(set(members) - {self._dialects[speaker]}):
                lenders = members[others[(random.integers(len(others)) + turn) % len(others)]]
                lender = lenders[(random.integers(len(lenders)) + turn) % len(lenders)]
                return self._samples[name], self._samples[self._names[lender]]
        return None


def _pools(setup: Setup) -> np.ndarray:
    """Equal for speakers who are on the same side in every outer fold."""
    pools = setup.folds.numbers
    if setup.folds.given_split:
        pools[setup.folds.outer[0].outer.train] = NEVER_TESTED - 1  # apart from the dev speakers
    return pools


def _given_test(setup: Setup) -> int | None:
    """The pool of a given split's test speakers, who never train."""
    return setup.folds.outer[0].outer.number if setup.folds.given_split else None
