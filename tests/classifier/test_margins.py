import json
import shutil

import numpy as np

import farm
from farm.classifier.folder import DESCRIPTION, checksum
from farm.classifier.margins import trimmed
from farm.corpus.audio import read_utterances


def padded(sound, seconds, seed=0):
    clip = np.pad(sound, round(16_000 * seconds))
    return (clip + np.random.default_rng(seed).normal(0, sound.std() / 100, len(clip))).astype("f")


def test_only_quiet_is_cut_and_only_from_a_clip_longer_than_any_in_training():
    tone = np.sin(np.arange(6400) / 5)
    assert len(trimmed(padded(tone, 0.2), 0.6, 0.8)) == 12_800
    np.testing.assert_array_equal(
        trimmed(padded(tone, 0.5), 0.6, 0.8), padded(tone, 0.5)[6400:-6400]
    )
    assert len(trimmed(padded(np.tile(tone, 3), 0.3), 0.6, 0.8)) == 19_200
    assert len(trimmed(np.zeros(20_000, "f"), 0.6, 0.8)) >= 9600


def test_quiet_around_a_word_hardly_moves_its_scores(study, trained, tmp_path):
    folder = trained("words")[0]
    classifier = farm.load(folder)
    word = classifier.words[0]
    clips = read_utterances(study.corpus.utterances.iloc[study.rows([word])])

    # Format 2 has no lengths, and must go on hearing a clip whole.
    older = shutil.copytree(folder, tmp_path / "older") / DESCRIPTION
    description = json.loads(older.read_bytes()) | {"format": 2}
    del description["word_seconds"]
    older.write_text(json.dumps(description | {"checksum": checksum(description)}))
    uncut = farm.load(older.parent)
    np.testing.assert_array_equal(uncut.score(clips, word), classifier.score(clips, word))

    def moved(own):
        tight, wide = (own.score([padded(clip, s) for clip in clips], word) for s in (0, 0.5))
        return (wide - tight).std(axis=1).mean()

    assert moved(classifier) < moved(uncut) / 2
