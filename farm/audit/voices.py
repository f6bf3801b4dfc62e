"""What the manifest cannot show: a second voice that recurs, and one person under two ids."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from farm.audit.confounds import sample_rows
from farm.corpus.labels import counted, listing
from farm.features.voices.diarisation import BELIEVED, LEAST_FRAMES, purity
from farm.features.voices.division import Division, divisions, whole
from farm.features.voices.frames import CEPSTRA, NUMBER, VoiceFrames
from farm.features.voices.roles import assign_roles, recurring_voices
from farm.features.voices.similarity import Comparison
from farm.files import digest
from farm.nested.setup import SPEECH, Setup
from farm.results.checks import Check, Status
from farm.runtime.store import Arrays, encode

VERSION = 2  # raise it when `_listen` finds something else, to outdate what is stored
_LEAST_SPEAKERS = 3  # in whose recordings a voice must recur
_MOST_FRAMES, _BLOCKS = 3000, 6  # of one speaker: about a minute and a half, in so many parts
_BATCH_SECONDS = 5 * 3600  # of speech whose frames are held at once
_NEIGHBOURS = 8
_STANDS_OUT = 0.5  # of the distance to the next neighbours
_LEAST_SPEECH = 180  # strong frames
_SURE_FRAMES = 120  # about seven words; with fewer, strangers are now and then taken for one
# Frames of the briefer speaker, and the `purity` below which two strangers did not fall.
_IN_SPEECH = (_LEAST_SPEECH, 350, 600), (-0.15, 0.0, 0.1)
_IN_WORDS = (LEAST_FRAMES, 150, 600), (-0.1, 0.02, 0.08)


def expect_voice_checks(setup: Setup, rows: np.ndarray) -> None:
    if not setup.corpus.synthetic:
        setup.expect(VoiceFrames(band=setup.corpus.band), _heard_rows(setup, rows))


def voice_checks(setup: Setup, rows: np.ndarray) -> list[Check]:
    if setup.corpus.synthetic:  # one synthesiser speaks for everybody
        return []
    rows, store = _heard_rows(setup, rows), setup.farm.fit_store
    table = setup.corpus.utterances.iloc[rows]
    labels = [table[name].tolist() for name in ("id", "speaker", "word")]
    key = digest("voices", VERSION, VoiceFrames(band=setup.corpus.band).key(), *labels)
    names = np.unique(table["speaker"])
    if (found := store.load(key)) is None:
        found = _listen(setup, table, names)
        store.save({key: encode(found)})
    voices = pd.Series(found["second_voices"], names)
    is_sure = bool((found["sizes"][found["pairs"]].min(axis=1) >= _SURE_FRAMES).any())
    return [
        _second_voice(setup, voices, bool((table["word"] == SPEECH).any())),
        _same_person(setup, names[found["pairs"]], int(found["compared"][0]), len(names), is_sure),
    ]


def _heard_rows(setup: Setup, rows: np.ndarray) -> np.ndarray:
    """A speaker's continuous speech, in the order spoken; for want of it, some of their words."""
    table = setup.corpus.utterances.iloc[np.unique(rows)]
    speech = table[table["word"] == SPEECH]
    # The experiment's own words may be too few to know a voice by.
    every = setup.corpus.utterances[setup.originals]
    every = every[(every["word"] != SPEECH) & every["speaker"].isin(table["speaker"])]
    words = every.index[~every["speaker"].isin(speech["speaker"])].to_numpy()
    in_order = speech.sort_values(["speaker", "checksum", "start"]).index.to_numpy()
    return np.r_[in_order, sample_rows(setup, words) if len(words) else words]


def _listen(setup: Setup, table: pd.DataFrame, names: np.ndarray) -> Arrays:
    """For each speaker, the number of the second voice or -1; and the pairs who sound alike."""
    options: dict[str, list[Division]] = {}
    needed = {}
    for name, frames, words in _speakers(setup, table):
        # A word is too short to hold a second voice.
        options[name] = divisions(frames) if words is None else [whole(frames)]
        needed[name] = _LEAST_SPEECH if words is None else LEAST_FRAMES
    roles = assign_roles([options[name] for name in names], names.tolist())
    second = np.full(len(names), -1)
    for number, group in enumerate(recurring_voices(roles)):
        is_clear = sum(roles[n].division.belief > BELIEVED for n in group) > 1
        second[group] = number if is_clear and len(group) >= _LEAST_SPEAKERS else -1

    sizes = [np.count_nonzero(own.division.labels == own.informant) for own in roles]
    heard = np.flatnonzero(np.array(sizes) >= [needed[name] for name in names])
    pairs = []
    if len(heard) > 2:
        comparison = Comparison([roles[n].division.voices[roles[n].informant] for n in heard])
        suspects = names[heard[_close_pairs(comparison, len(heard))]]
        place = {name: n for n, name in enumerate(names)}
        said = {}
        for name, frames, words in _speakers(setup, table, wanted=set(suspects.ravel())):
            own = roles[place[name]].division.labels == roles[place[name]].informant
            said[name] = frames[own], None if words is None else words[own]
        pairs = [(place[a], place[b]) for a, b in suspects if _one_voice(*said[a], *said[b])]
    return {
        "second_voices": second,
        "pairs": np.array(pairs, int).reshape(-1, 2),
        "sizes": np.array(sizes),
        "compared": np.array([len(heard) * (len(heard) > 2)]),
    }


def _speakers(
    setup: Setup, table: pd.DataFrame, wanted: set[str] | None = None
) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """Each speaker's name and strong frames and, for words, the code of each frame's word."""
    extractor = VoiceFrames(band=setup.corpus.band)
    setup.expect(extractor, table.index.to_numpy())
    batches = int((table["end"] - table["start"]).sum() // _BATCH_SECONDS) + 1
    for _, batch in table.groupby(pd.factorize(table["speaker"], sort=True)[0] % batches):
        parts = setup.features(extractor, batch.index.to_numpy())
        codes = setup.dataset.labels.words[batch.index]
        # What a word sounds like in everybody's mouth says nothing of the voice.
        means = pd.DataFrame([part[:, :CEPSTRA].mean(axis=0, dtype=np.float32) for part in parts])
        by_word = means.groupby(codes)
        shifts = (by_word.transform("mean") - means.mean()).where(
            by_word.transform("count") >= 5, 0
        )
        is_word = (batch["word"] != SPEECH).to_numpy()
        for name, own in batch.groupby("speaker").indices.items():
            if wanted is not None and name not in wanted:
                continue
            frames = np.concatenate([parts[n] for n in own], dtype=np.float32)
            rows = own.repeat([len(parts[n]) for n in own])
            frames[:, NUMBER] = frames[:, NUMBER].cumsum()
            if is_word[own[0]]:
                frames[:, :CEPSTRA] -= shifts.to_numpy()[rows]
            blocks = np.array_split(np.arange(len(frames)), _BLOCKS)
            kept = np.concatenate([block[: _MOST_FRAMES // _BLOCKS] for block in blocks])
            yield str(name), frames[kept], codes[rows[kept]] if is_word[own[0]] else None


def _close_pairs(comparison: Comparison, count: int) -> np.ndarray:
    """Pairs of voices that are much nearer to each other than to the next nearest."""
    everyone = np.arange(count)
    nearest, distances = comparison.nearest(
        everyone, everyone, everyone, min(_NEIGHBOURS, count - 1)
    )
    usual = distances[:, distances.shape[1] // 2 :].mean(axis=1)
    first, rank = np.nonzero(distances < _STANDS_OUT * np.sqrt(usual[:, None] * usual[nearest]))
    return np.unique(np.sort(np.column_stack([first, nearest[first, rank]]), axis=1), axis=0)


def _one_voice(
    one: np.ndarray, its_words: np.ndarray | None, other: np.ndarray, words: np.ndarray | None
) -> bool:
    frames = np.concatenate([one, other])
    frames[len(one) :, NUMBER] += one[-1, NUMBER] + _MOST_FRAMES
    both = None if its_words is None or words is None else np.r_[its_words, words]
    limits = _IN_SPEECH if both is None else _IN_WORDS
    limit = float(np.interp(min(len(one), len(other)), *limits))
    return purity(frames, np.arange(len(frames)) < len(one), both) < limit


def _second_voice(setup: Setup, voices: pd.Series, has_speech: bool) -> Check:
    name, title = "second_voice", "A second voice"
    if not has_speech:
        return Check(name, title, "passed", "Single words are too short to hold a second voice.")
    if (voices < 0).all():
        return Check(name, title, "passed", "No second voice recurs in several speakers' speech.")
    people = setup.corpus.speakers.loc[voices.index]
    rows, marked = [], []
    for number in np.unique(voices[voices >= 0]):
        has = voices == number
        own = people.loc[has, "dialect"]
        rows += [(len(np.unique(voices[voices.between(0, number)])), *item) for item in own.items()]
        if where := _concentration(people, has):
            marked.append(f"{counted(has.sum(), 'speaker')}, {where}")
    table = pd.DataFrame(rows, columns=["voice", "speaker", "dialect"])
    way_out = "Cut it out with `farm corpus segment AUDIO --out DIR`, and use its manifest."
    verdict = (
        f"A second voice, such as an interviewer's, recurs in the speech of {listing(marked, 4)}. "
        f"A classifier can score by hearing that voice, so do not trust the figure. {way_out}"
        if marked
        else f"A second voice recurs in the speech of {counted(len(table), 'speaker')}, in all "
        f"dialects alike. It cannot tell them apart, but it blurs them. {way_out}"
    )
    return Check(
        name,
        title,
        "flagged" if marked else "borderline",
        verdict,
        extras={"speakers": table.to_dict("records")},
        speakers={"Speakers with a recurring second voice": table},
    )


def _concentration(people: pd.DataFrame, has: pd.Series) -> str:
    """The dialect or site in which a voice is heard more than chance would have it, if any."""
    from scipy.stats import hypergeom  # slow to import, and most runs never come here

    for column in people.columns.intersection(["dialect", "site"]):
        values = people[column]
        counts, sizes = has.groupby(values).sum(), values.value_counts().sort_index()
        p = hypergeom.sf(counts - 1, len(people), sizes, has.sum())
        best = p.argmin()
        if p[best] * len(p) <= 0.05 or counts.iloc[best] == has.sum():
            share = "all" if counts.iloc[best] == has.sum() else counts.iloc[best]
            return f"{share} of the {column} {counts.index[best]}"
    return ""


def _same_person(
    setup: Setup, pairs: np.ndarray, compared: int, speakers: int, is_sure: bool
) -> Check:
    name, title = "same_person", "One person, two ids"
    if not compared:
        return Check(name, title, "not checked", "It needs five words or 6 s of speech a speaker.")
    groups = pd.Series(setup.folds.groups, setup.corpus.speakers.index)
    apart = [(str(a), str(b)) for a, b in pairs if groups[a] != groups[b]]
    if not apart:
        heard = f"{compared:,} of the {speakers:,}" if compared < speakers else f"the {speakers:,}"
        return Check(name, title, "passed", f"Of {heard} speakers, no two folds hold one voice.")
    table = pd.DataFrame(apart, columns=["speaker", "sounds_like"])
    verdict = (
        f"These ids sound like one person: {listing([' and '.join(pair) for pair in apart])}. "
        "That voice can be in both training and test, which flatters the figure. Listen to them, "
        "and give each person one id in the manifest."
    )
    if not is_sure:
        verdict = f"{verdict} They say so little that they may only sound alike."
    status: Status = "flagged" if is_sure else "borderline"
    extras = {"pairs": table.to_dict("records")}
    return Check(name, title, status, verdict, extras=extras, speakers={"One voice": table})
