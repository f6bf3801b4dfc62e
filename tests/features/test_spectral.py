import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from farm.features.spectral import Mfcc, Mfsc, mel_filters, mfcc, mfsc


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, size).astype(np.float32)


@pytest.mark.parametrize(
    ("filters", "band", "length", "hop"),
    [(20, 8000, 400, 160), (40, 8000, 400, 160), (20, 4000, 320, 100)],
)
def test_matches_librosa(require, filters, band, length, hop):
    librosa = require("librosa")
    samples = noise(50_000) + np.sin(np.arange(50_000, dtype=np.float32) / 5)
    power = librosa.feature.melspectrogram(
        y=np.pad(samples, (512 - length) // 2),  # librosa centres the window in the transform
        sr=16_000,
        n_fft=512,
        win_length=length,
        hop_length=hop,
        window=np.hamming(length),
        center=False,
        n_mels=filters,
        fmax=band,
        htk=True,
        norm=None,
    )
    decibels = librosa.power_to_db(power / length, top_db=None)
    settings = {"filters": filters, "band": band, "length": length, "hop": hop}
    np.testing.assert_allclose(mfsc(samples, **settings), decibels.T, atol=2e-3)
    cepstra = librosa.feature.mfcc(S=decibels, n_mfcc=filters)
    np.testing.assert_allclose(mfcc(samples, **settings), cepstra.T, atol=2e-3)


def test_a_tone_peaks_in_the_filter_at_its_mel():
    spacing = 2595 * np.log10(1 + 8000 / 700) / 41
    hertz = 700 * (10 ** (25 * spacing / 2595) - 1)
    tone = np.sin(2 * np.pi * hertz / 16_000 * np.arange(8000))
    assert set(mfsc(tone).argmax(axis=1)) == {24}


def test_filters_stop_at_the_band():
    assert not mel_filters(20, 3600)[:, np.fft.rfftfreq(512, 1 / 16_000) >= 3600].any()


@pytest.mark.parametrize(("size", "frames"), [(399, 1), (400, 1), (559, 1), (560, 2), (16_000, 98)])
def test_digital_silence_of_any_length_is_finite(size, frames):
    for extractor, width in ((Mfcc(), 20), (Mfsc(), 40)):
        features = extractor.extract(np.zeros(size, np.float32))
        assert features.shape == (frames, width)
        assert features.dtype == np.float32
        assert np.isfinite(features).all()


def test_threads_and_memory_layout_change_no_bit():
    stereo = noise((70_000, 2))
    with threadpool_limits(1):
        alone = mfcc(stereo[:, 0].copy())
    with threadpool_limits(2):
        np.testing.assert_array_equal(mfcc(stereo[:, 0]), alone)
