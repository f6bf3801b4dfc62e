import numpy as np
import pytest

from farm.errors import InputError
from farm.models.encoder import Encoder
from farm.models.examples import TrainingSet


def speakers_with(signal_layer, seed, count=60):
    """Eight layers of noise, one of which knows the dialect."""
    dialects = np.arange(count) % 3
    features = np.random.default_rng(seed).normal(size=(count, 8, 50)).astype(np.float32)
    features[np.arange(count), signal_layer, dialects] += 8
    return TrainingSet(
        features={
            model.extractors()[0]: list(features)
            for model in (Encoder(), Encoder(precision="float32"))
        },
        dialects=dialects,
        speakers=np.arange(count),
        groups=np.arange(count) // 6,
        genders=np.full(count, ""),
        dialect_names=["a", "b", "c"],
    )


def accuracy(model, test):
    return (model.score(test).argmax(axis=1) == test.dialects).mean()


def test_the_layer_that_knows_the_dialect_gets_the_weight():
    model = Encoder().fit(speakers_with(5, seed=0))
    assert model.state_["layer_weights"][5] > 0.95
    assert accuracy(model, speakers_with(5, seed=1, count=300)) > 0.85


def test_exact_features_outside_the_chosen_depth_are_not_used():
    train, test = speakers_with(7, seed=0), speakers_with(7, seed=1, count=300)
    assert accuracy(Encoder(precision="float32", layers="late").fit(train), test) > 0.85
    assert accuracy(Encoder(precision="float32", layers="middle").fit(train), test) < 0.45


def test_sharing_work_between_settings_changes_no_score():
    shared, test = speakers_with(3, seed=0), speakers_with(3, seed=1)
    for model in Encoder.grid(Encoder.space):
        together = model.fit(shared).score(test)
        np.testing.assert_array_equal(together, model.fit(speakers_with(3, seed=0)).score(test))


@pytest.mark.parametrize(
    ("axis", "value"),
    [
        ("layers", "7"),
        ("precision", "int4"),
        ("penalty", "0"),
        ("penalty", "nan"),
        ("checkpoint", ""),
    ],
)
def test_a_bad_setting_is_named(axis, value):
    with pytest.raises(InputError, match=f"--set {axis}"):
        Encoder.grid({axis: [value]})


def test_a_folder_is_remembered_apart_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path)
    assert Encoder(checkpoint="mine").checkpoint == str(tmp_path / "mine")


def speakers_of(dialects, seed, copies):
    """Every dialect sets the first 40 units in its own way. Dialect 3 is dialect 0, and more."""
    patterns = np.random.default_rng(0).normal(size=(4, 40))
    patterns[3] += patterns[0]
    sources = np.arange(len(dialects)).repeat(copies)
    features = np.random.default_rng(seed).normal(size=(len(sources), 1, 400))
    features[:, 0, :40] += 2 * patterns[dialects[sources]]
    labels = {"dialects": dialects[sources], "speakers": sources, "groups": sources}
    return TrainingSet(
        features={Encoder().extractors()[0]: list(features.astype(np.float32))},
        genders=np.full(len(sources), ""),
        dialect_names="abc" if dialects.max() < 3 else "abcd",
        sources=sources,
        **labels,
    )


def test_a_stranger_whom_the_probe_takes_for_a_known_dialect_is_novel():
    taught, test = np.arange(60) % 3, speakers_of(np.arange(200) % 4, seed=1, copies=1)
    model, strangers = Encoder().fit(speakers_of(taught, seed=0, copies=3)), test.dialects == 3
    top, novelty = model.score(test).max(axis=1), model.novelty(test)
    assert np.mean(top[strangers] < np.quantile(top[~strangers], 0.05)) < 0.5
    assert novelty[strangers].min() > np.quantile(novelty[~strangers], 0.95)
    assert Encoder().fit(speakers_of(taught, seed=0, copies=1)).novelty(test) is None
