from dataclasses import replace

import numpy as np
import pytest

from farm.errors import InputError
from farm.features.deltas import shifted_deltas
from farm.features.spectral import Mfcc
from farm.models.examples import Examples, TrainingSet
from farm.models.gmm import Gmm
from farm.models.supervector import Supervector


def words(dialects, seed):
    """Two sounds in turn. Dialects differ in one cepstrum, both in its mean and between sounds."""
    random = np.random.default_rng(seed)
    said = []
    for dialect in dialects:
        second = np.arange(random.integers(30, 60))[:, None] > 20
        means = second * (5 * np.eye(20)[4] + 3 * np.eye(20)[1 + dialect])
        said.append(random.normal(means, 1).astype(np.float32))
    return said


def training_set(sizes=(20, 20, 3)):
    dialects = np.repeat(np.arange(len(sizes)), sizes)
    speakers = np.arange(len(dialects))
    return TrainingSet(
        features={Mfcc(): words(dialects, 0)},
        dialects=dialects,
        speakers=speakers,
        groups=speakers,
        genders=np.full(len(dialects), ""),
        dialect_names=["north", "south", "isle"],
    )


TRUTH = np.arange(30) % 3


def held_out():
    return Examples(features={Mfcc(): words(TRUTH, 1)})


MODELS = [Gmm(components=4), Gmm(components=2, cepstra=4, context="signatures"), Supervector()]


@pytest.mark.parametrize("model", MODELS, ids=["deltas", "signatures", "supervector"])
def test_learns_and_scores_each_utterance_from_its_state_alone(model):
    scores = model.fit(training_set((20, 20, 12))).score(held_out())
    assert (scores.argmax(axis=1) == TRUTH).mean() >= 0.9
    restored = replace(model)
    restored.state_ = {name: array.copy() for name, array in model.state_.items()}
    one = Examples(features={Mfcc(): words(TRUTH, 1)[7:8]})
    np.testing.assert_allclose(restored.score(one), scores[7:8], atol=1e-5)


def test_one_component_scores_the_normalised_frames_as_a_gaussian():
    train = training_set()
    frames = [shifted_deltas(word[:, :10]) for word in train.features[Mfcc()]]
    centre, scale = np.concatenate(frames).mean(axis=0), np.concatenate(frames).std(axis=0)
    north = (np.concatenate(frames[:20]) - centre) / scale
    word = (shifted_deltas(words(TRUTH, 1)[0][:, :10]) - centre) / scale
    squares = (word - north.mean(axis=0)) ** 2 / north.var(axis=0)
    expected = -0.5 * (squares + np.log(2 * np.pi * north.var(axis=0))).sum(axis=1).mean()
    assert Gmm(components=1).fit(train).score(held_out())[0, 0] == pytest.approx(expected, abs=1e-3)


def test_table_7_1_has_135_distinct_settings_with_the_winner_among_them():
    grid = Gmm.grid(Gmm.space)
    assert len(grid) == 135
    assert Gmm(components=64, cepstra=10, delta_window=3, delta_shift=6, delta_blocks=2) == Gmm()
    assert Gmm() in grid
    assert len({model.shared_work() for model in grid}) == 45


def test_a_small_dialect_gets_a_smaller_mixture_and_a_note():
    train = training_set()
    frames = sum(map(len, train.features[Mfcc()][40:]))
    model = Gmm(components=16).fit(train)
    assert model.state_["sizes"].tolist() == [16, 16, frames // 20]
    (note,) = model.notes_
    assert note.startswith("isle had too few frames")
    assert Gmm(components=32).fit(training_set((25, 25, 2))).notes_ == [note]


def test_sharing_work_changes_no_score_and_no_note():
    train, test = training_set(), held_out()
    axes = {"components": (4, 64, 128), "delta_blocks": (1, 2)}
    for model in [*Gmm.grid(axes), Gmm(seed=1), *Supervector.grid(Supervector.space)]:
        alone = replace(model).fit(training_set())
        np.testing.assert_array_equal(model.fit(train).score(test), alone.score(held_out()))
        assert model.notes_ == alone.notes_


@pytest.mark.parametrize(
    ("model", "setting", "value"),
    [
        (Gmm, "components", 0),
        (Gmm, "cepstra", 21),
        (Gmm, "delta_window", -1),
        (Gmm, "context", "delta"),
        (Supervector, "components", 0),
        (Supervector, "penalty", "nan"),
    ],
)
def test_a_bad_setting_is_named(model, setting, value):
    with pytest.raises(InputError, match=f"{setting}={value}"):
        model.grid({setting: [value]})
