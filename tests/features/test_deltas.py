import numpy as np
import pytest

from farm.features.deltas import deltas, shifted_deltas


def frames(length, width=5):
    return np.random.default_rng(length).normal(size=(length, width)).astype(np.float32)


@pytest.mark.parametrize("window", [1, 3, 5])
@pytest.mark.parametrize("length", [1, 2, 40])
def test_deltas_match_librosa(require, window, length):
    cepstra = frames(length)
    expected = require("librosa").feature.delta(
        cepstra, width=2 * window + 1, axis=0, mode="nearest"
    )
    np.testing.assert_allclose(deltas(cepstra, window=window), expected, atol=1e-6)


def test_blocks_look_ahead_and_stop_at_the_last_delta():
    times = np.arange(30.0)[:, None]
    shifted = shifted_deltas(times**2, window=2, shift=6, blocks=3)
    np.testing.assert_allclose(shifted[5], [25, 10, 22, 34], rtol=1e-5)
    assert shifted[25, 2] == shifted[25, 3] == shifted[29, 1]


def test_joined_utterances_do_not_see_each_other():
    utterances = [frames(length) for length in (17, 1, 60, 3)]
    together = shifted_deltas(np.concatenate(utterances), lengths=[17, 1, 60, 3])
    np.testing.assert_array_equal(together, np.concatenate([shifted_deltas(u) for u in utterances]))


@pytest.mark.parametrize("settings", [{"lengths": [4, 7]}, {"lengths": [10, 0]}, {"window": 0}])
def test_impossible_requests_are_refused(settings):
    with pytest.raises(ValueError, match=r"lengths|window"):
        shifted_deltas(frames(10), **settings)
